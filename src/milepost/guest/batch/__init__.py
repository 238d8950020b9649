"""Listing many files or rows as items, and saving the table that was read from them."""
