"""Listing and starting runs."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from milepost.errors import UsageError
from milepost.web.access import Caller, TheSite
from milepost.web.choices import changes_for
from milepost.web.schemas import LARGEST, NewRun, RunDetail, RunRow
from milepost.web.site import Site

router = APIRouter(tags=["runs"])
_MOST_FILES = 200
_JSON = NewRun.model_json_schema()
_FILES = {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}}
_BODIES = {
    "application/json": {"schema": _JSON},
    "multipart/form-data": {"schema": _JSON | {"properties": _JSON["properties"] | _FILES}},
}


@router.get("/runs")
def list_runs(
    site: TheSite,
    caller: Caller,
    search: Annotated[str, Query(max_length=500)] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> list[RunRow]:
    """Your runs, newest first."""
    found = site.engine.store.runs(owner=caller.owner, search=search, limit=limit, offset=offset)
    return [site.details.row(summary) for summary in found]


@router.post("/runs", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def start_run(request: Request, site: TheSite, caller: Caller) -> RunDetail:
    """Start a run from JSON or, to hand in files, from a form. A zip is unpacked."""
    async with request.form(max_files=_MOST_FILES) as form:
        try:
            if form:
                fields = {name: value for name, value in form.items() if name != "files"}
                wanted = NewRun.model_validate({**fields, "checks": form.getlist("checks")})
            else:
                is_form = "form" in request.headers.get("content-type", "")
                wanted = NewRun.model_validate_json(b"{}" if is_form else await request.body())
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        run = await asyncio.to_thread(_create, site, wanted, form.getlist("files"), caller.owner)
    await site.driver.launch(run)
    return await asyncio.to_thread(site.details.of, run)


def _create(site: Site, wanted: NewRun, uploads: list[UploadFile | str], owner: str) -> str:
    changes = changes_for(wanted, site.settings())
    with tempfile.TemporaryDirectory(prefix="milepost-upload-") as staging:
        files = [_save(upload, Path(staging, str(number))) for number, upload in enumerate(uploads)]
        try:
            return site.engine.create(
                wanted.goal, files=files, checks=wanted.checks, changes=changes, owner=owner
            )
        except UsageError as error:
            message = str(error)
            for file in files:
                message = message.replace(str(file), file.name)
            raise UsageError(message) from None


def _save(upload: UploadFile | str, folder: Path) -> Path:
    if isinstance(upload, str):
        raise UsageError("`files` takes uploads, not paths. With curl, write: -F files=@NAME")
    name = (upload.filename or "").replace("\\", "/").rpartition("/")[2]
    if name in ("", ".", "..") or min(name) < " " or len(name.encode(errors="replace")) > 200:
        raise UsageError(f"{name[:60]!r} cannot be a file's name. Rename the file.")
    folder.mkdir()
    with (folder / name).open("wb") as target:
        shutil.copyfileobj(upload.file, target)
    return folder / name
