"""The toolbox: repositories that were set up once and are kept as tools."""

from milepost.toolbox.shelf import StoredTool, Toolbox

__all__ = ["StoredTool", "Toolbox"]
