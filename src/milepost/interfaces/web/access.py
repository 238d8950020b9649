"""Dependencies that say who is calling and which run they may see."""

from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Query, Request

from milepost.interfaces.web.audience import View, VisitorsView
from milepost.interfaces.web.schemas import LARGEST, Shown
from milepost.interfaces.web.site import Site
from milepost.messages import coded
from milepost.reports.leaving.departure import Audience
from milepost.runs.accounts import Credential
from milepost.runs.service import UnknownRun


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> Credential:
    caller: Credential = request.state.caller
    return caller


async def _run(request: Request) -> str:
    return (await _view(request)).run


async def _view(request: Request) -> View:
    view: View = request.state.view
    return view


async def _after(
    after: Annotated[int, Query(ge=0, le=LARGEST, description="Start after this event.")] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=LARGEST)] = 0,
) -> int:
    return max(after, last_event_id)


TheSite = Annotated[Site, Depends(_site)]
Caller = Annotated[Credential, Depends(_caller)]
TheRun = Annotated[str, Depends(_run)]
"""The run that `own_run` or `shared_run` has let through."""
TheView = Annotated[View, Depends(_view)]
"""For routes that a share link reaches too, which must read the run through this."""
After = Annotated[int, Depends(_after)]
At = Annotated[int | None, Query(ge=1, le=LARGEST, description="As it was after this event.")]


def own_run(run: str, request: Request, site: TheSite, caller: Caller) -> None:
    """Someone else's run looks exactly like one that does not exist."""
    with suppress(UnknownRun):
        if site.runs.summary(run).owner == caller.owner:
            request.state.view = View(site.runs, run)
            return
    raise HTTPException(404, coded("run.unknown.on_web"))


def previewed_run(run: str, shows: str, request: Request, site: TheSite, caller: Caller) -> None:
    """The caller's own run, as a link would give it. `shows` is the link's choices, as JSON in hexadecimal."""
    own_run(run, request, site, caller)
    try:
        choices = Shown.model_validate_json(bytes.fromhex(shows))
    except ValueError:
        raise HTTPException(404, coded("share.no_preview")) from None
    request.state.view = VisitorsView(site.runs, run, choices.audience())


def shared_run(token: str, request: Request, site: TheSite) -> None:
    if (share := site.accounts.find("share", token)) is None:
        raise HTTPException(404, coded("share.gone"))
    request.state.caller = share
    audience = Audience(
        share.history, share.inputs, leave_out=tuple(share.leave_out), let_in=tuple(share.let_in)
    )
    request.state.view = VisitorsView(site.runs, share.label, audience)


def in_person(caller: Caller) -> Credential:
    """A leaked token must not be able to outlive its own revocation."""
    if caller.kind != "session":
        raise HTTPException(403, coded("account.browser_only"))
    return caller


def the_owner(caller: Caller) -> None:
    if in_person(caller).owner:
        raise HTTPException(403, coded("account.owner_only"))
