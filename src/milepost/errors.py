"""Errors meant for people: each is one line with the cause and the fix."""


class MilepostError(Exception):
    """Something went wrong that the user can mend. Shown without a traceback."""

    exit_code = 1


class UsageError(MilepostError):
    """Wrong input, options or configuration."""

    exit_code = 2
