"""Failures that must be nameable without the `local` extra installed."""

from importlib.util import find_spec

from milepost.errors import MilepostError, MissingExtra


class DownloadRefused(MilepostError):
    """The hub could not be reached, or would not hand the model over."""


def require(*modules: str) -> None:
    """Refuses when a library of the `local` extra is missing."""
    if not all(map(find_spec, modules)):
        raise MissingExtra("The embedded model needs", "local")
