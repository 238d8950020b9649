"""Things made from a finished log: diffs, reports, bundles and trajectories."""
