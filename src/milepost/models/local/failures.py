"""Failures that must be nameable without the `local` extra installed."""

from importlib.util import find_spec

from milepost.errors import MilepostError, UsageError


class DownloadRefused(MilepostError):
    """The hub could not be reached, or would not hand the model over."""


def require(*modules: str) -> None:
    """Refuses when a library of the `local` extra is missing."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise UsageError(
            f"The embedded model needs {', '.join(missing)}: run pip install 'milepost[local]', "
            "or choose another model with --model."
        )
