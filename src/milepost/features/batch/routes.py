"""What the review page reads and changes. Passages are the inputs', so no share link reaches these."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, Path
from pydantic import BaseModel

from milepost.events import Json
from milepost.features.batch.applying import apply
from milepost.features.batch.cabinet import Cabinet, file_of
from milepost.features.batch.review import SHEET, Review, tables_of
from milepost.features.batch.shape import Shape
from milepost.interfaces.web.access import Caller, TheRun, TheSite, own_run

ui = APIRouter(prefix="/runs/{run}/tables", dependencies=[Depends(own_run)])
Position = Annotated[int, Path(ge=0, le=10**9)]


class Decision(BaseModel):
    number: int
    changes: dict[str, str | float | bool | None] = {}


@contextmanager
def _review(caller: Caller, run: str, table: str) -> Iterator[Review]:
    with Cabinet(caller.owner, run) as cabinet:
        yield Review(cabinet, run, table)


@ui.get("")
def list_tables(caller: Caller, run: TheRun) -> list[Json]:
    if not file_of(caller.owner).exists():
        return []
    with Cabinet(caller.owner) as cabinet:
        tables = tables_of(cabinet, run)
    return [
        {name: table[name] for name in ("id", "path", "rows", "doubtful", "unapplied")}
        | {"sheet": SHEET}
        | {
            "columns": [
                {"name": f.name, "type": f.type, "choices": f.choices} for f in Shape(table["schema"]).fields
            ]
        }
        for table in tables
    ]


@ui.get("/{table}/sheets/{number}")
def show_sheet(caller: Caller, run: TheRun, table: str, number: Position) -> list[Json]:
    with _review(caller, run, table) as review:
        return [row | {"pages": None} for row in review.sheet(number)]


@ui.get("/{table}/rows/{position}/pages")
def show_pages(caller: Caller, run: TheRun, table: str, position: Position) -> list[str]:
    with _review(caller, run, table) as review:
        return review.pages(review.row(position))


@ui.put("/{table}/rows/{position}", status_code=204)
def decide(caller: Caller, run: TheRun, table: str, position: Position, decision: Decision) -> None:
    with _review(caller, run, table) as review:
        review.decide(position, decision.number, decision.changes)


@ui.post("/{table}/apply")
def apply_decisions(site: TheSite, caller: Caller, run: TheRun, table: str) -> Json:
    with _review(caller, run, table) as review:
        return {"run": apply(site.runs, run, review.about["path"])}
