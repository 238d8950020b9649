"""Writes a run as one file, in any of the export formats."""

import json
from pathlib import Path

from milepost.disk import disk_errors
from milepost.engine.core import Engine
from milepost.reports import atif, bundle, page
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.whole import WholeRun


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
            target.write_text(page.html_report(whole.log, whole.blobs), encoding="utf-8", errors="replace")
    return whole.sentences()
