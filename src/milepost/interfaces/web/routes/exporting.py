"""A run as one file. For its owner only, since a bundle holds the run's settings and prompts."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response
from starlette.background import BackgroundTask

from milepost.interfaces.web.access import TheRun, TheSite
from milepost.interfaces.web.files import attachment
from milepost.interfaces.web.routes.reading import INERT, Download
from milepost.reports import SUFFIXES

router = APIRouter(tags=["runs"])


@router.get("/export", response_class=Download)
def export_run(
    site: TheSite,
    run: TheRun,
    kind: Annotated[Literal["html", "bundle", "atif"], Query(alias="format")] = "html",
    inputs: Annotated[
        bool, Query(description="Add the inputs, and what the steps read and printed.")
    ] = False,
    leave_out: Annotated[tuple[str, ...], Query(description="Files or folders to keep back.")] = (),
    let_in: Annotated[tuple[str, ...], Query(description="Files to add that would be left out.")] = (),
) -> Response:
    """An HTML report, a bundle for `milepost import` or an ATIF trajectory, without inputs or secrets."""
    headers = attachment(f"milepost-{run}{SUFFIXES[kind]}") | INERT
    scratch = TemporaryDirectory(prefix="milepost-export-")
    target = Path(scratch.name, "export")
    site.runs.upkeep.export(run, kind, target, inputs=inputs, leave_out=leave_out, let_in=let_in)
    cleanup = BackgroundTask(scratch.cleanup)
    return FileResponse(target, headers=headers, media_type=Download.media_type, background=cleanup)
