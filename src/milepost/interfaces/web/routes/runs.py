"""Listing and starting runs."""

from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from milepost.errors import UsageError
from milepost.events import Json, RunStarted, Verdict
from milepost.interfaces.web.access import Caller, TheSite
from milepost.interfaces.web.schemas import LARGEST, Body, NewRun
from milepost.interfaces.web.uploads import Uploads, bodies, with_files, with_uploads
from milepost.messages import coded, in_each_language, words_if_coded
from milepost.runs.status import RunDetail, RunRow, Status
from milepost.runs.titles import title_of

router = APIRouter(tags=["runs"])
_WORK = ("results", "files")


class Listed(RunRow):
    title: dict[str, str] | None = Field(
        description="In `en` and `zh`, for a run whose goal Milepost wrote, such as a recipe's."
    )
    accepts: bool = Field(description="It runs a recipe again, and accepts what was unusual in the files.")


class Imported(RunDetail):
    differences: list[Json] = Field(description="Each file that the export masked or lost, in `en` and `zh`.")


@router.get("/runs")
def list_runs(
    site: TheSite,
    caller: Caller,
    search: Annotated[str, Query(max_length=500)] = "",
    status: Status | None = None,
    verdict: Verdict | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> list[Listed]:
    """Your runs, newest first. `status=waiting` gives those that need you, and a `verdict` only finished ones.

    Each word of `search` must be in the goal, a message, an answer or a file's name.
    """
    rows = partial(site.runs.list, owner=caller.owner, search=search)
    found = [] if verdict else list(rows(status=status, limit=limit, offset=offset))
    # The store does not pick by verdict, so ever more of the newest are looked through.
    looked = offset + limit
    while verdict and status in (None, "done"):
        done = rows(status="done", limit=(looked := looked * 4))
        found = [row for row in done if row.verdict == verdict][offset : offset + limit]
        if len(found) == limit or len(done) < looked:
            break
    starts = (event for summary in found for event in site.runs.events(summary.id, upto=1))
    started = {start.run: start for start in starts if isinstance(start, RunStarted)}
    return [
        Listed(
            **vars(summary),
            forked_from=start.forked_from if (start := started.get(summary.id)) else None,
            title=words_if_coded(title_of(start, summary.goal)),
            accepts=bool(start and start.action and start.action.arguments.get("accept")),
        )
        for summary in found
    ]


@router.post("/runs", status_code=201, openapi_extra=bodies(NewRun))
async def start_run(request: Request, site: TheSite, caller: Caller) -> RunDetail:
    """Start a run from JSON or, to hand in files, from a form. A zip is unpacked."""

    def start(wanted: NewRun, files: list[Path]) -> RunDetail:
        changes = wanted.changes(site.settings())
        run = site.runs.start(
            wanted.goal, files=files, checks=wanted.checks, changes=changes, owner=caller.owner
        )
        return site.runs.detail(run)

    return await with_files(request, NewRun, start)


@router.post("/verifications", status_code=201, openapi_extra=bodies(NewRun, _WORK))
async def verify_work(request: Request, site: TheSite, caller: Caller) -> RunDetail:
    """Start a run that checks work made elsewhere. A form gives it as `results`, and its inputs as `files`."""

    def start(wanted: NewRun, uploads: Uploads) -> RunDetail:
        changes = wanted.changes(site.settings())
        run = site.runs.verify(
            wanted.goal,
            uploads["results"],
            files=uploads["files"],
            checks=wanted.checks,
            changes=changes,
            owner=caller.owner,
        )
        return site.runs.detail(run)

    return await with_uploads(request, NewRun, _WORK, start)


@router.post("/imports", status_code=201, openapi_extra=bodies(Body))
async def import_run(request: Request, site: TheSite, caller: Caller) -> Imported:
    """Add the run of an exported bundle, given as the form's one file."""

    def add(_: Body, files: list[Path]) -> Imported:
        if len(files) != 1:
            raise UsageError(coded("bundle.one"))
        differences = list(map(in_each_language, site.runs.upkeep.differences(files[0])))
        run = site.runs.upkeep.import_bundle(files[0], caller.owner)
        return Imported(**vars(site.runs.detail(run)), differences=differences)

    return await with_files(request, Body, add)
