"""Writes a run as one file. The HTML one needs nothing else and runs no script."""

import json
import posixpath
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2

from milepost import secrets
from milepost.disk import disk_errors
from milepost.engine.core import Engine
from milepost.engine.state import RunState
from milepost.events import Json, MilestoneFinished, Worded
from milepost.guest.documents import inventory
from milepost.messages import Coded, explain, in_terminal, say, templates
from milepost.proof import file_roles
from milepost.proof.receipt import language_of
from milepost.reports import atif, bundle
from milepost.reports.diffs import file_diff
from milepost.reports.downloads import Downloads
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.whole import WholeRun
from milepost.reports.pictures import Pictures
from milepost.reports.previews import Previews
from milepost.reports.receipt_text import is_blank, labels
from milepost.reports.receipts import Receipts
from milepost.reports.report_blocks import Draw, Drawing
from milepost.store.trees import Change, Entry

_LARGEST_PICTURE = 5 * 2**20
_MOST_FILES = 200
_LONGEST_DIFF = 50_000
_MOST_CHARTS = 100


def html_report(whole: WholeRun, downloads: Downloads, draw: Draw) -> str:
    """A first pass finds what is to be drawn, so that one sandbox does it all, and from text that may leave."""
    found: dict[Drawing, None] = {}

    def find(drawings: tuple[Drawing, ...]) -> list[str]:
        found.update(dict.fromkeys(drawings))
        return []

    page = _page(whole, downloads, find)
    if not found:
        return page
    charts = [each for each in found if each[0] == "chart"]
    wanted = (*charts[:_MOST_CHARTS], *(each for each in found if each[0] != "chart"))
    drawn = dict(zip(wanted, draw(wanted), strict=False))
    return _page(whole, downloads, lambda drawings: [drawn.get(each, "") for each in drawings])


def _page(whole: WholeRun, downloads: Downloads, draw: Draw) -> str:
    def describe(change: Change) -> Json:
        if change.new and change.new.digest in pictures.in_documents:
            return {}
        is_small = change.new and change.new.size <= _LARGEST_PICTURE
        if is_small and (picture := pictures.of_file(change.path, change.new)):
            is_named = any(change.path in stop.answer for stop in stops)
            return {"picture": picture, "is_aside": file_roles.is_glance(change.path) and not is_named}
        document = documents[change.path]
        diff = file_diff(blobs, change, language)
        diff = diff[:_LONGEST_DIFF] + f"\n{say('diff.rest', language)}" * (len(diff) > _LONGEST_DIFF)
        is_new = change.kind == "added" and (document or change.path.lower().endswith(inventory.SUFFIXES))
        return {"document": document, "diff": "" if is_new else diff}

    def download(path: str, entry: Entry) -> Json:
        # Of this type, a browser saves it and never opens it as a page.
        address = pictures.stored(entry.digest, "application/octet-stream")
        path = secrets.redact_json(path)
        return {"path": path, "name": posixpath.basename(path), "size": entry.size, "address": address}

    def worded(event: Worded) -> str:
        """In Chinese it is put as on a page, since whoever gets an export has no terminal to follow advice in."""
        return event.said if language == "en" else explain(event.said, language).text

    log, blobs, pictures = whole.log, whole.blobs, Pictures(whole)
    receipts = Receipts(log, blobs, pictures, draw)
    state = RunState.of(log)
    proof = state.stopped and state.stopped.proof
    language = proof.language if proof and not is_blank(proof) else language_of(state.started.goal)
    zone = state.settings.get("timezone")
    changes = downloads.changes
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"labels": labels, "embed": pictures.stored, "receipts": receipts}
    environment.filters["worded"] = worded
    template = environment.get_template("page.html")
    # Answers and documents come before the files, since a picture that stands in one is not shown again.
    stops = [turn.result for turn in reversed(state.turns) if turn.result]
    results = {stop.seq: receipts.describe(stop, ()) for stop in stops if stop.seq not in whole.replaced}
    documents = {c.path: receipts.document(c.path, c.new) for c in changes[:_MOST_FILES]}
    files = [
        {"path": secrets.redact_json(c.path), "kind": c.kind, **describe(c)} for c in changes[:_MOST_FILES]
    ]
    # These are folded away, so a picture in one has not been seen.
    results |= {s.seq: receipts.describe(s, whole.replaced[s.seq]) for s in stops if s.seq in whole.replaced}
    return template.render(
        state=state,
        language=language,
        day=datetime.fromisoformat(state.started.time).astimezone(ZoneInfo(zone) if zone else None).date(),
        alterations=[
            secrets.redact(in_terminal(each, language), by_shape=True)
            for each in (*whole.alterations(), *downloads.sentences())
        ],
        milestone_words=templates("milestone", language),
        log=log,
        results=results,
        replaced=whole.replaced,
        replaced_milestones=_replaced_milestones(whole, state),
        unshared=whole.unshared,
        downloads=[download(*each) for each in downloads.held.items()],
        files=files,
        more=len(changes) - len(files),
    )


def _replaced_milestones(whole: WholeRun, state: RunState) -> set[str]:
    """Their summaries repeat the answers that have been replaced."""
    spans = [(t.begins, t.result.seq) for t in state.turns if t.result and t.result.seq in whole.replaced]
    ends = {event.milestone: event.seq for event in whole.log if isinstance(event, MilestoneFinished)}
    return {name for name, seq in ends.items() if any(first <= seq <= last for first, last in spans)}


def export(
    engine: Engine,
    run: str,
    kind: str,
    target: Path,
    *,
    inputs: bool = False,
    leave_out: tuple[str, ...] = (),
    let_in: tuple[str, ...] = (),
) -> list[Coded]:
    """Returns sentences on what was altered or left out."""
    log = list(engine.store.events(run))
    audience = Audience(history=True, inputs=inputs, leave_out=leave_out, let_in=let_in)
    departure = Departure(engine, run, audience)
    departure.check_paths()
    whole = WholeRun(departure, log)
    with disk_errors(f"write the export in {target.parent}"):
        if kind == "bundle":
            bundle.export_bundle(whole, target)
        elif kind == "atif":
            target.write_text(
                json.dumps(atif.trajectory(whole.log, whole.replaced), indent=1), encoding="utf-8"
            )
        else:
            downloads, draw = Downloads(whole), Previews(whole.blobs, engine.settings.sandbox).drawings
            target.write_text(html_report(whole, downloads, draw), encoding="utf-8", errors="replace")
            return [*whole.sentences(), *downloads.sentences()]
    return whole.sentences()
