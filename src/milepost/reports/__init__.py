"""Things made from a finished log: diffs, reports, bundles and trajectories."""

SUFFIXES = {"html": ".html", "bundle": ".zip", "atif": ".json"}
"""The export formats, and the ending of each one's file."""
