"""How the engine works with a small model, embedded or behind a server. Start at strategy.py."""
