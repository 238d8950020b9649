"""Requests that come as JSON or, with files, as a form."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Sequence
from itertools import chain
from operator import methodcaller
from pathlib import Path
from typing import TypeVar, get_origin

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from milepost.errors import UsageError
from milepost.events import Json
from milepost.interfaces.web.schemas import Body
from milepost.messages import coded, edited

Wanted = TypeVar("Wanted", bound=Body)
T = TypeVar("T")
Uploads = dict[str, list[Path]]
_MOST_FILES = 200
_UPLOADS = {"type": "array", "items": {"type": "string", "format": "binary"}}


def bodies(model: type[Body], names: Sequence[str] = ("files",)) -> Json:
    """Both forms, for a route's `openapi_extra`."""
    schema = model.model_json_schema()
    content = {
        "application/json": {"schema": schema},
        "multipart/form-data": {
            "schema": schema | {"properties": schema.get("properties", {}) | dict.fromkeys(names, _UPLOADS)}
        },
    }
    return {"requestBody": {"required": True, "content": content}}


async def with_files(request: Request, model: type[Wanted], act: Callable[[Wanted, list[Path]], T]) -> T:
    """Call `act`, on a thread, with the request's fields and its uploads as files."""
    return await with_uploads(request, model, ("files",), lambda wanted, files: act(wanted, files["files"]))


async def with_uploads(
    request: Request, model: type[Wanted], names: Sequence[str], act: Callable[[Wanted, Uploads], T]
) -> T:
    """The same, for a form with several fields of files."""
    async with request.form(max_files=_MOST_FILES) as form:
        try:
            if form:
                lists = [
                    name for name, field in model.model_fields.items() if get_origin(field.annotation) is list
                ]
                fields = {name: value for name, value in form.items() if name not in names}
                wanted = model.model_validate(
                    fields | {name: form.getlist(name) for name in lists if name in form}
                )
            else:
                is_form = "form" in request.headers.get("content-type", "")
                wanted = model.model_validate_json(b"{}" if is_form else await request.body())
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        uploads = {name: form.getlist(name) for name in names}
        return await asyncio.to_thread(_staged, uploads, lambda files: act(wanted, files))


def _staged(uploads: dict[str, list[UploadFile | str]], act: Callable[[Uploads], T]) -> T:
    """A refusal names the files as the user did, without this machine's folders."""
    with tempfile.TemporaryDirectory(prefix="milepost-upload-") as staging:
        files = {
            name: [_save(name, upload, Path(staging, f"{name}{n}")) for n, upload in enumerate(given)]
            for name, given in uploads.items()
        }
        try:
            return act(files)
        except UsageError as error:
            for file in chain(*files.values()):
                error.args = (edited(error, methodcaller("replace", str(file), file.name)),)
            raise


def _save(field: str, upload: UploadFile | str, folder: Path) -> Path:
    if isinstance(upload, str):
        raise UsageError(coded("request.not_an_upload", field=field))
    name = (upload.filename or "").replace("\\", "/").rpartition("/")[2]
    if name in ("", ".", "..") or min(name) < " " or len(name.encode(errors="replace")) > 200:
        raise UsageError(coded("file.name", name=repr(name[:60])))
    folder.mkdir()
    with (folder / name).open("wb") as target:
        shutil.copyfileobj(upload.file, target)
    return folder / name
