"""The tools that a model can call, one family a file."""
