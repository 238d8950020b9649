"""Databases that a run may ask. Queries run on the host, and only their rows reach the sandbox."""
