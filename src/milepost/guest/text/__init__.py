"""What text means: its encoding, numbers, dates, units, and the words for a total.

The host uses these too. So they import nothing else of this package, and no library until it is needed.
"""
