"""Many machines: Temporal queues the runs and watches the workers, and the log stays the only history."""
