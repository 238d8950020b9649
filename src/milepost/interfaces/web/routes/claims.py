"""The figures of a receipt and the rows behind them, for the run page. Not part of the API."""

from fastapi import APIRouter, Depends, HTTPException, Response

from milepost.events import Figure, Json, RunStopped
from milepost.interfaces.web import receipts
from milepost.interfaces.web.access import TheSite, TheView, own_run
from milepost.interfaces.web.audience import View
from milepost.interfaces.web.routes.reading import Number
from milepost.messages import coded
from milepost.reports.figure_marks import in_sentences
from milepost.runs.rows import Table

router = APIRouter()
owners_router = APIRouter(prefix="/runs/{run}/figures/{seq}/{number}", dependencies=[Depends(own_run)])
"""Rows are an input's, so no share link reaches these."""
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@router.get("/figures/{seq}")
def list_figures(view: TheView, seq: Number, file: str) -> list[list[str | Json]]:
    """Each sentence, as its words and its figures."""
    traced = receipts.Traced.of(_stop(view, seq), file)
    return [
        [traced.listed(each) if isinstance(each, int) else each for each in sentence if each != ""]
        for sentence in in_sentences(traced.figures)
    ]


@router.get("/figures/{seq}/{number}")
def figure_source(view: TheView, seq: Number, number: Number) -> Json:
    return receipts.source(*figure_of(view, seq, number), with_rows=not view.shows()["visitor"])


def figure_of(view: View, seq: int, number: int) -> tuple[RunStopped, Figure]:
    stop = _stop(view, seq)
    if number >= len(stop.proof.figures):
        raise HTTPException(404, coded("request.no_figure"))
    return stop, stop.proof.figures[number]


def _stop(view: View, seq: int) -> RunStopped:
    if isinstance(event := view.event(seq), RunStopped):
        return event
    raise HTTPException(404, coded("request.no_receipt"))


@owners_router.get("/rows")
def show_rows(site: TheSite, view: TheView, seq: Number, number: Number) -> Table:
    return site.runs.rows.table(*figure_of(view, seq, number))


@owners_router.get("/rows.xlsx")
def download_rows(site: TheSite, view: TheView, seq: Number, number: Number) -> Response:
    workbook = site.runs.rows.workbook(*figure_of(view, seq, number))
    headers = {"Content-Disposition": 'attachment; filename="rows.xlsx"'}
    return Response(workbook, media_type=_WORKBOOK, headers=headers)
