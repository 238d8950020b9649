"""Code that runs inside the sandbox, as the package `milepost_guest`. It uses relative imports only.

Each folder is one subject. The modules beside this file are what they share.
"""

__all__ = ["edit_workbook", "read_cells", "read_table", "to_dates", "to_numbers", "write_report"]


def __getattr__(name: str) -> object:
    # Every worker imports this package, and most never read a table.
    if name == "read_table":
        from .tables import read_table

        return read_table
    if name == "read_cells":
        from .workbooks.frames import read_cells

        return read_cells
    if name in ("edit_workbook", "write_report"):
        from . import scripting

        return getattr(scripting, name)
    if name in __all__:
        from .tables import conversions

        return getattr(conversions, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
