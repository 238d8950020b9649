"""The outer loop, the inner loop and their guards."""
