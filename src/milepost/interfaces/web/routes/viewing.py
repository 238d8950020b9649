"""What the run page reads: rendered events, previews and diffs. Not part of the API."""

import json
import time
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, HTTPException
from fastapi.responses import RedirectResponse, Response, StreamingResponse

from milepost.errors import UsageError
from milepost.events import Event, Json, RunStarted, RunStopped
from milepost.interfaces.web import files, frames, markup, previews, receipts, results
from milepost.interfaces.web.access import After, At, Caller, TheSite, TheView
from milepost.interfaces.web.audience import View
from milepost.interfaces.web.entries import call_html, delta, entry
from milepost.interfaces.web.event_stream import stream
from milepost.interfaces.web.routes.reading import INERT, Number, download_file
from milepost.messages import coded, in_each_language, message_of, words_if_coded
from milepost.reports.figure_marks import PAGES
from milepost.reports.pictures import IMAGES

router = APIRouter()
_PAGE = 120
_FIRST_PAGE = 30
_MOST_DIFFS = 30
_DEAD_ENDS = ("run.step_failed", "run.no_ideas")
_FRAMED = "frame-ancestors 'self'"


@router.get("/overview")
def overview(view: TheView, at: At = None) -> Json:
    detail = view.detail(at)
    shown = {
        asked.request: call_html(asked.name, asked.arguments)
        if asked.kind == "approval"
        else markup.markdown(asked.text)
        for asked in detail.pending
    }
    words = {
        asked.request: in_each_language(asked.said)
        for asked in detail.pending
        if asked.kind == "approval" or asked.code
    }
    is_owner = not view.shows()["visitor"]
    turns = (detail if is_owner else view.runs.detail(view.run, detail.seq)).turns
    stops = [turn.seq for turn in turns]
    more = {
        "first_result": min(stops, default=None),
        "standing": results.standing(view.runs, view.run, stops, detail.seq),
        "is_dead_end": is_owner and detail.status in ("failed", "stuck") and _is_dead_end(view),
        "pending_html": shown,
        "pending_words": words,
        "words": in_each_language(detail.said),
        "title": words_if_coded(view.title(detail.goal)),
        "shows": view.shows(),
        "subject": _subject(view) if detail.action else None,
    }
    # This is fetched after every event, and a receipt may hold thousands of figures.
    return detail.model_dump(exclude={"proof", "turns"}) | more | {"now": time.time()}


def _is_dead_end(view: View) -> bool:
    """Whether a resume would be refused, whatever is mended in the settings."""
    try:
        view.runs.engine.check_can_go_on(view.run)
    except UsageError as error:
        return in_each_language(message_of(error))["code"] in _DEAD_ENDS
    return False


def _subject(view: View) -> str | None:
    """What a fixed step was done to, such as the recipe that it saved or ran."""
    started = view.event(1)
    return (
        started.action.arguments.get("name") if isinstance(started, RunStarted) and started.action else None
    )


@router.get("/entries")
def latest_entries(site: TheSite, view: TheView, at: At = None, more: bool = False) -> list[Json]:
    """The events up to `at`. A long run gives only enough to fill a screen, until `more` is asked for."""
    last = site.runs.summary(view.run).last_seq
    upto = min(view.moment(at) or last, last)
    count = _PAGE if more or upto <= _PAGE else _FIRST_PAGE
    return [_entry(view, event) for event in site.runs.events(view.run, after=upto - count, upto=upto)]


@router.get("/turns")
def earlier_turns(site: TheSite, view: TheView, at: At = None) -> list[Json]:
    """Each turn's message and result, which stay on the page however many steps have come since."""
    turns = site.runs.detail(view.run, view.moment(at)).turns
    asked = view.shows()["history"]
    return [
        shown | {"message": view.text(turn.message) if number and asked else ""}
        for number, turn in enumerate(turns)
        for stop in site.runs.events(view.run, after=turn.seq - 1, upto=turn.seq)
        if (shown := _entry(view, stop))["type"] != "hidden"
    ]


@router.get("/stream")
async def follow_entries(site: TheSite, caller: Caller, view: TheView, after: After) -> StreamingResponse:
    def encode(event: Event) -> str:
        return json.dumps(_entry(view, event))

    # A reply in progress may be quoting memory, and cannot be checked until it is whole.
    return stream(site, caller, view.run, after, encode, "never", None if view.shows()["visitor"] else delta)


def _entry(view: View, event: Event) -> Json:
    if not (shown := view.shown(event)):
        return {"seq": event.seq, "type": "hidden"}
    if isinstance(event, RunStopped) and isinstance(shown, RunStopped):
        return entry(shown) | {"unshared": view.unshared(event, shown)}
    return entry(shown)


@router.get("/changes/{seq}")
def snapshot_changes(view: TheView, seq: Number, language: str = "en") -> list[Json]:
    return [
        {
            "path": files.shown_path(change.path),
            "kind": change.kind,
            "html": previews.diff(view.contents(), change, language) if number < _MOST_DIFFS else "",
            "skipped": number >= _MOST_DIFFS,
        }
        for number, change in enumerate(view.changes(seq)[:100])
    ]


@router.get("/preview/{path:path}")
def preview(view: TheView, path: str, at: At = None, pages: bool = False) -> Json:
    stored = files.stored_file(view.listing(at), path)
    traced = receipts.traced_in(view, path, at)
    shown = previews.preview(view.contents(), path, stored, traced, as_pages=pages)
    return shown | {"figures": traced.counts()}


def _drawn(view: View, path: str, at: int | None, part: str) -> bytes:
    digest, ending = files.stored_file(view.listing(at), path).digest, previews.suffix(path)
    if ending not in previews.DRAWN or not (drawn := view.contents().previews.part(digest, ending, part)):
        raise HTTPException(404, coded("file.unknown"))
    return drawn


@router.get("/inline/{path:path}")
def inline(
    site: TheSite,
    caller: Caller,
    view: TheView,
    path: str,
    at: At = None,
    page: int | None = None,
    sec_fetch_dest: Annotated[str, Header()] = "",
) -> Response:
    if page is not None:
        return Response(_drawn(view, path, at, str(page)), media_type="image/jpeg", headers=INERT)
    stored, entries, ending = view.contents(), view.listing(at), previews.suffix(path)
    content = files.chunks(stored, files.stored_file(entries, path).digest)
    if ending in IMAGES:
        return StreamingResponse(content, media_type=IMAGES[ending], headers=INERT)
    if ending in previews.OFFICE:
        content = iter([_drawn(view, path, at, "pdf")])
    if ending in previews.DRAWN:
        # Browsers refuse to show a PDF in a sandbox. Their viewers are isolated from the page in any case.
        return StreamingResponse(
            content, media_type="application/pdf", headers={"Content-Security-Policy": _FRAMED}
        )
    if ending in PAGES and sec_fetch_dest != "document":
        token = site.passes.give(frames.Pass(caller, view, at))
        return RedirectResponse(f"{frames.PREFIX}{token}/{quote(path)}")
    return download_file(view, path, at)
