"""Chat apps and e-mail, a file for each. Start at base.py."""
