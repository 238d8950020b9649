"""Long-term memory and skills. Start at extension.py, then notes.py and skills.py."""
