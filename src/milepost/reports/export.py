"""Writes a run as one file. The HTML one needs nothing else and runs no script."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import jinja2

from milepost import secrets
from milepost.disk import disk_errors
from milepost.engine.changes import net_changes
from milepost.engine.core import Engine
from milepost.engine.state import RunState
from milepost.events import Event, Json
from milepost.messages import templates
from milepost.proof.receipt import language_of
from milepost.reports import atif, bundle
from milepost.reports.diffs import file_diff
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.whole import WholeRun
from milepost.reports.receipt_text import is_blank, labels
from milepost.reports.receipts import Receipts
from milepost.store.base import Blobs, Damaged
from milepost.store.trees import Change

_PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif"}
_LARGEST_PICTURE = 5 * 2**20
_MOST_FILES = 200
_LONGEST_DIFF = 50_000


def html_report(log: Sequence[Event], blobs: Blobs) -> str:
    """Both have been through the filter for what leaves."""

    def embed(digest: str, media_type: str) -> str:
        with suppress(Damaged):
            return f"data:{media_type};base64,{base64.b64encode(blobs.get(digest)).decode()}"
        return ""

    def describe(change: Change) -> Json:
        media_type = _PICTURES.get(PurePosixPath(change.path).suffix.lower())
        if media_type and change.new and change.new.digest and change.new.size <= _LARGEST_PICTURE:
            return {"picture": embed(change.new.digest, media_type)}
        document = receipts.document(change.path, change.new)
        diff = file_diff(blobs, change)
        diff = diff[:_LONGEST_DIFF] + "\n… The rest is left out." * (len(diff) > _LONGEST_DIFF)
        return {"document": document, "diff": "" if document and change.kind == "added" else diff}

    receipts = Receipts(log, blobs)
    state = RunState.of(log)
    changes = net_changes(blobs, state)
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"labels": labels, "embed": embed, "receipts": receipts}
    template = environment.get_template("page.html")
    files = [
        {"path": secrets.redact_json(c.path), "kind": c.kind, **describe(c)} for c in changes[:_MOST_FILES]
    ]
    proof = state.stopped and state.stopped.proof
    language = proof.language if proof and not is_blank(proof) else language_of(state.started.goal)
    return template.render(
        state=state,
        language=language,
        milestone_words=templates("milestone", language),
        log=log,
        files=files,
        more=len(changes) - len(files),
    )


def export(
    engine: Engine,
    run: str,
    kind: str,
    target: Path,
    *,
    inputs: bool = False,
    leave_out: tuple[str, ...] = (),
    let_in: tuple[str, ...] = (),
) -> list[str]:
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
            target.write_text(json.dumps(atif.trajectory(whole.log), indent=1), encoding="utf-8")
        else:
            target.write_text(html_report(whole.log, whole.blobs), encoding="utf-8", errors="replace")
    return whole.sentences()
