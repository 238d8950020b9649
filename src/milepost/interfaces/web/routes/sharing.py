"""A run as one file, and what the dialogs for sharing and exporting show of it.

For its owner only, since a bundle holds the run's settings and prompts.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response
from starlette.background import BackgroundTask

from milepost.events import Json
from milepost.interfaces.web.access import TheRun, TheSite
from milepost.interfaces.web.files import attachment, shown_path
from milepost.interfaces.web.routes.reading import INERT, Download
from milepost.interfaces.web.schemas import Shown
from milepost.messages import in_each_language
from milepost.reports import SUFFIXES
from milepost.reports.downloads import Downloads
from milepost.reports.leaving.departure import Audience
from milepost.reports.leaving.whole import WholeRun

api = APIRouter(tags=["runs"])
router = APIRouter()


@api.get("/export", response_class=Download)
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


@router.post("/alterations")
def what_an_export_would_alter(site: TheSite, run: TheRun, body: Shown) -> list[Json]:
    """An export holds earlier versions too, and files that were removed since."""
    whole = WholeRun(site.runs.files.departure(run, body.audience()), site.runs.events(run))
    return list(map(in_each_language, [*whole.alterations(), *Downloads(whole).sentences()]))


@router.post("/leaving")
def what_would_leave(site: TheSite, run: TheRun, body: Shown) -> list[Json]:
    """A file's `mark` says what it is even when it leaves."""
    stored = site.runs.files
    entries = stored.listing(run)
    chosen, strict = stored.departure(run, body.audience()), stored.departure(run, Audience())
    rows = []
    for path, entry in entries.items():
        if entry.kind != "folder":
            leaving, why = chosen.file(path, entry)
            mark = strict.file(path, entry).why if why in (None, "chosen") else why
            is_copy = mark == "input" and not strict.is_input(path)
            is_masked = bool(leaving and leaving.digest != entry.digest)
            rows.append(
                {
                    "path": shown_path(path),
                    "leaves": bool(leaving),
                    "mark": "copy" if is_copy else mark,
                    "masked": is_masked,
                }
            )
    return rows
