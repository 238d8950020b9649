"""The figures of a receipt, for the run page. Not part of the API."""

from fastapi import APIRouter, HTTPException

from milepost.events import Figure, Json, RunStopped
from milepost.interfaces.web import receipts
from milepost.interfaces.web.access import TheView
from milepost.interfaces.web.audience import View
from milepost.interfaces.web.routes.reading import Number
from milepost.reports.figure_marks import standing_of

router = APIRouter()


@router.get("/figures/{seq}")
def list_figures(view: TheView, seq: Number, file: str) -> list[Json]:
    return [
        {"id": f"{seq}/{number}", "text": figure.text, "standing": standing_of(figure), "other": figure.other}
        for number, figure in receipts.Traced.of(_stop(view, seq), file).figures.items()
    ]


@router.get("/figures/{seq}/{number}")
def figure_source(view: TheView, seq: Number, number: Number) -> Json:
    return receipts.source(*figure_of(view, seq, number), with_rows=not view.shows()["visitor"])


def figure_of(view: View, seq: int, number: int) -> tuple[RunStopped, Figure]:
    stop = _stop(view, seq)
    if number >= len(stop.proof.figures):
        raise HTTPException(404, "That receipt has no such figure. Count from 0.")
    return stop, stop.proof.figures[number]


def _stop(view: View, seq: int) -> RunStopped:
    if isinstance(event := view.event(seq), RunStopped):
        return event
    raise HTTPException(404, "That event has no receipt. Give the seq of a run_stopped.")
