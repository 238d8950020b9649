"""The embedded model: llama.cpp in this process, with no key and no server."""

from milepost.models.local.choice import describe_default
from milepost.models.local.model import open_local

__all__ = ["describe_default", "open_local"]
