"""What text means: its encoding, numbers, dates, units, totals, HTML and names for loopback.

The host uses these too. So they import nothing else of this package, and no library until it is needed.
"""
