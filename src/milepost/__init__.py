"""Milepost: planned, sandboxed, checked work from a goal and files."""
