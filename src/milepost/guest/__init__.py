"""Code that runs inside the sandbox, as the package `milepost_guest`. It uses relative imports only.

Each folder is one subject. The modules beside this file are what they share.
"""

__all__ = ["read_table", "to_dates", "to_numbers"]


def __getattr__(name: str) -> object:
    # Every worker imports this package, and most never read a table.
    if name == "read_table":
        from .tables import read_table

        return read_table
    if name in __all__:
        from .tables import conversions

        return getattr(conversions, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
