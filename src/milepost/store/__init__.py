"""What Milepost keeps: event logs, blobs, workspace snapshots and input files."""
