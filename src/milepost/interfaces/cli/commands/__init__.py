"""The commands, by subject, as main.py lists them. A module is imported only when one of its commands runs."""
