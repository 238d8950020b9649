"""What only a run's owner may do with it."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import StreamingResponse

from milepost.events import InputAnswered
from milepost.interfaces.web.access import After, Caller, TheRun, TheSite
from milepost.interfaces.web.addresses import as_reached
from milepost.interfaces.web.event_stream import stream
from milepost.interfaces.web.schemas import Answer, Fork, Guidance, NewShare, Options, PlanEdit, Share
from milepost.interfaces.web.uploads import bodies, with_files
from milepost.messages import coded
from milepost.runs.accounts import credential_id
from milepost.runs.erasing import Traces
from milepost.runs.status import RunDetail

router = APIRouter(tags=["runs"])
_FRAME = {"type": "object", "properties": {name: {"type": "string"} for name in ("id", "event", "data")}}
_STREAM = {"content": {"text/event-stream": {"schema": _FRAME}}}


@router.get("/events", response_class=StreamingResponse, responses={200: _STREAM})
async def follow_events(
    site: TheSite,
    caller: Caller,
    run: TheRun,
    after: After,
    follow: Annotated[bool, Query(description="Stay open until the run stops.")] = True,
) -> StreamingResponse:
    """The log as server-sent events, each with its `seq` as id. `delta` and `status` events have no id."""
    return stream(
        site, caller, run, after, lambda event: event.model_dump_json(), "stop" if follow else "now"
    )


@router.post("/messages", status_code=204, openapi_extra=bodies(Guidance))
async def send_message(request: Request, site: TheSite, run: TheRun) -> None:
    """Steer the next step, or follow up on a run that has stopped. A form can carry files."""

    def send(body: Guidance, files: list[Path]) -> None:
        if body.text is None and not files:
            raise HTTPException(422, coded("text.empty.message"))
        site.runs.send(run, body.text or "", files, body.changes(site.settings()))

    await with_files(request, Guidance, send)


@router.post("/answers", status_code=204, openapi_extra=bodies(Answer))
async def answer_request(request: Request, site: TheSite, run: TheRun) -> None:
    """Answer a question, or decide an approval or a plan review. A form can carry files."""
    await with_files(
        request, Answer, lambda body, files: site.runs.answer(run, InputAnswered(**vars(body)), files)
    )


@router.put("/plan", status_code=204)
def edit_plan(site: TheSite, run: TheRun, body: PlanEdit) -> None:
    """Replace the milestones that have not been started, and carry on."""
    site.runs.edit_plan(run, body.milestones)


@router.post("/stop", status_code=204)
def stop_run(site: TheSite, run: TheRun) -> None:
    """Stop the run where it is. It can be resumed."""
    site.runs.stop(run)


@router.post("/resume", status_code=204)
def resume_run(site: TheSite, run: TheRun, body: Options | None = None) -> None:
    """Carry on, with new limits or another model if given."""
    if not site.runs.resume(run, body.changes(site.settings()) if body else {}):
        raise HTTPException(409, coded("run.going"))


@router.post("/forks", status_code=201, openapi_extra=bodies(Fork))
async def fork_run(request: Request, site: TheSite, run: TheRun) -> RunDetail:
    """Start a new run from the conversation and files as they were after event `at`."""

    def fork(body: Fork, files: list[Path]) -> RunDetail:
        changes = body.changes(site.settings())
        return site.runs.detail(site.runs.fork(run, body.at, changes, message=body.message, files=files))

    return await with_files(request, Fork, fork)


@router.delete("", status_code=204)
def delete_run(
    site: TheSite,
    caller: Caller,
    run: TheRun,
    copy: Annotated[list[str], Query(description="`KIND:ID` of each of its `copies` to delete too.")] = [],  # noqa: B006
) -> None:
    """Delete a stopped run with its files, links and what it remembered. A folder worked on in place stays."""
    copies = site.runs.eraser(caller.owner).traces(run).copies if copy else []
    site.runs.delete(run, [each for each in copies if f"{each.kind}:{each.id}" in copy])


@router.get("/traces")
def list_traces(site: TheSite, caller: Caller, run: TheRun) -> Traces:
    """What deleting the run would take from memory, and what else holds a copy of it."""
    return site.runs.eraser(caller.owner).traces(run)


@router.delete("/preapproval", status_code=204)
def ask_again(site: TheSite, run: TheRun) -> None:
    """Take back the `next_calls` of an earlier yes."""
    site.runs.ask_again(run)


@router.get("/shares")
def list_shares(site: TheSite, run: TheRun) -> list[Share]:
    return [Share.of(s) for s in site.accounts.shares(run)]


@router.post("/shares", status_code=201)
def share_run(
    request: Request, site: TheSite, caller: Caller, run: TheRun, body: NewShare | None = None
) -> dict[str, str]:
    """A read-only `url`, shown only now, and the `id` to revoke it by. By default it shows the result alone."""
    wanted = body or NewShare()
    if wanted.leave_out or wanted.let_in:
        site.runs.files.departure(run, wanted.audience()).check_paths()
    seconds = wanted.days and wanted.days * 86_400
    secret = site.accounts.issue("share", caller.account, run, seconds, **wanted.model_dump(exclude={"days"}))
    return {"id": credential_id(secret), "url": f"{as_reached(request, site.server)}/s/{secret}"}


@router.delete("/shares/{share}", status_code=204)
def revoke_share(site: TheSite, caller: Caller, run: TheRun, share: str) -> None:
    for found in site.accounts.credentials(caller.account, "share"):
        if (found.id, found.label) == (share, run):
            site.accounts.revoke(found)
            return
    raise HTTPException(404, coded("share.unknown"))
