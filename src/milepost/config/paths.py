"""Where Milepost keeps things."""

import os
from pathlib import Path


def home() -> Path:
    """Everything stored: config, logs, workspaces, memory, tools."""
    if chosen := os.environ.get("MILEPOST_HOME"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("milepost", appauthor=False)


def cache() -> Path:
    """What can be downloaded or built again: model weights and the sandbox's base environment."""
    if chosen := os.environ.get("MILEPOST_CACHE"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("milepost", appauthor=False)
