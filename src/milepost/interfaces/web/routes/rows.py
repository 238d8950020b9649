"""The rows behind a figure, for the run page. They are an input's, so no share link reaches these routes."""

from fastapi import APIRouter, Depends, Response

from milepost.interfaces.web.access import TheSite, TheView, own_run
from milepost.interfaces.web.routes.claims import figure_of
from milepost.interfaces.web.routes.reading import Number
from milepost.runs.rows import Table

router = APIRouter(prefix="/runs/{run}/figures/{seq}/{number}", dependencies=[Depends(own_run)])
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@router.get("/rows")
def show_rows(site: TheSite, view: TheView, seq: Number, number: Number) -> Table:
    return site.runs.rows.table(*figure_of(view, seq, number))


@router.get("/rows.xlsx")
def download_rows(site: TheSite, view: TheView, seq: Number, number: Number) -> Response:
    workbook = site.runs.rows.workbook(*figure_of(view, seq, number))
    headers = {"Content-Disposition": 'attachment; filename="rows.xlsx"'}
    return Response(workbook, media_type=_WORKBOOK, headers=headers)
