"""A run as one file. For its owner only, since a bundle holds the run's settings and prompts."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, Response
from starlette.background import BackgroundTask

from milepost.web.access import TheRun, TheSite
from milepost.web.files import attachment
from milepost.web.routes.reading import INERT, Download

router = APIRouter(tags=["runs"])
_SUFFIXES = {"html": ".html", "bundle": ".zip", "atif": ".json"}


@router.get("/export", response_class=Download)
def export_run(
    site: TheSite,
    run: TheRun,
    kind: Annotated[Literal["html", "bundle", "atif"], Query(alias="format")] = "html",
) -> Response:
    """An HTML report, a bundle for `milepost import` or an ATIF trajectory, with secrets removed."""
    from milepost.reports import atif, bundle, clean, page

    headers = attachment(f"milepost-{run}{_SUFFIXES[kind]}") | INERT
    if kind == "bundle":
        scratch = TemporaryDirectory(prefix="milepost-export-")
        bundle.export_bundle(site.engine, run, target := Path(scratch.name, "bundle"))
        return FileResponse(
            target,
            headers=headers,
            media_type=Download.media_type,
            background=BackgroundTask(scratch.cleanup),
        )
    log = list(clean.clean_events(site.engine.store, run))
    text = (
        page.html_report(log, site.engine.blobs)
        if kind == "html"
        else json.dumps(atif.trajectory(log), indent=1)
    )
    return Response(text.encode(errors="replace"), headers=headers, media_type=Download.media_type)
