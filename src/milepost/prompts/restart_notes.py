"""What a model is told when its run is resumed. None of them asks anything new."""

RESTARTED = (
    "The run was stopped and resumed. Files and installed packages survived; "
    "Python variables and background jobs did not. The cell `%rerun NAME ...` brings variables back, and an "
    "assignment under that line replaces the earlier one."
)
MOVED = "The run was moved to a new sandbox. Files survived; installed packages, variables and jobs did not."
KEPT = "Files, installed packages and Python variables are as you left them. Background jobs have ended."
ALL = RESTARTED, MOVED, KEPT
