"""What both a run's owner and the holder of a share link may read."""

import posixpath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path
from fastapi.responses import Response, StreamingResponse

from milepost.events import ToolFinished
from milepost.interfaces.web import files
from milepost.interfaces.web.access import At, TheSite, TheView
from milepost.interfaces.web.audience import View
from milepost.interfaces.web.schemas import LARGEST, FileRow
from milepost.messages import coded
from milepost.runs.status import RunDetail

router = APIRouter(tags=["runs"])
Number = Annotated[int, Path(ge=0, le=LARGEST)]
INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}
"""Even opened by itself, a response with this runs nothing and is not part of the app's origin."""


class Download(StreamingResponse):
    media_type = "application/octet-stream"


@router.get("")
def get_run(view: TheView, at: At = None) -> RunDetail:
    """The run's status, plan, proofs, open requests and bill."""
    return view.detail(at)


@router.get("/files")
def list_files(view: TheView, at: At = None) -> list[FileRow]:
    return [
        FileRow(path=path, kind=entry.kind, size=entry.size, stored=files.is_stored(entry))
        for path, entry in view.listing(at).items()
    ]


@router.get("/files/{path:path}", response_class=Download)
def download_file(view: TheView, path: str, at: At = None) -> Response:
    entry = files.stored_file(view.listing(at), path)
    headers = files.attachment(posixpath.basename(path)) | INERT | {"Content-Length": str(entry.size)}
    return Download(files.chunks(view.contents(), entry.digest), headers=headers)


@router.get("/archive", response_class=Download)
def download_all(site: TheSite, view: TheView, at: At = None) -> Response:
    """The workspace as a zip."""
    content = files.zipped(
        view.contents(), view.listing(at), site.runs.files.dates(view.run, view.moment(at))
    )
    return Download(content, headers=files.attachment(f"{view.run}.zip"))


@router.get("/events/{seq}/output", response_class=Download)
def download_output(view: TheView, seq: Number) -> Response:
    """The whole output of a `tool_finished` event, which the log may hold only in part."""
    result = _result(view, seq)
    content = files.chunks(view.contents(), result.blob) if result.blob else iter([result.output.encode()])
    return Download(content, headers=files.attachment(f"{result.call}.txt") | INERT)


@router.get(
    "/events/{seq}/images/{number}", response_class=Response, responses={200: {"content": {"image/*": {}}}}
)
def get_image(view: TheView, seq: Number, number: Number) -> Response:
    """A picture of a `tool_finished` event, counted from 0."""
    for image in _result(view, seq).images[number : number + 1]:
        known = image.media_type in ("image/jpeg", "image/gif", "image/webp", "image/svg+xml")
        media_type = image.media_type if known else "image/png"
        return Response(view.contents().read(image.blob), media_type=media_type, headers=INERT)
    raise HTTPException(404, coded("request.no_picture"))


def _result(view: View, seq: int) -> ToolFinished:
    if isinstance(event := view.event(seq), ToolFinished):
        return event
    raise HTTPException(404, coded("request.no_result"))
