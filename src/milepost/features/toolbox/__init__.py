"""Repositories that were set up once and are kept as tools. Start at extension.py, then tools.py and setup.py."""
