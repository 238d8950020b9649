"""Tasks that start by the clock: when each is due, where it is kept, and how it becomes a run."""
