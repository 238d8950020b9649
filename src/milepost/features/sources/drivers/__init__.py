"""The kinds of database, by the scheme of their addresses. A feature adds others in its source_kinds.py."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from milepost import plugins

if TYPE_CHECKING:
    from milepost.features.sources.drivers.base import Driver

OURS = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
    "duckdb": "duckdb",
}
"""Each one's module, which is also the name of its extra."""
FILES = ("sqlite", "duckdb")


def schemes() -> list[str]:
    return [*OURS, *_others()]


def driver_for(scheme: str) -> type[Driver]:
    return import_module(f"{__name__}.{OURS[scheme]}").driver if scheme in OURS else _others()[scheme]


def _others() -> dict[str, type[Driver]]:
    return {name: kind for each in plugins.modules("source_kinds") for name, kind in each.kinds.items()}
