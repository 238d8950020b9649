"""Writes a run as one file, in any of the export formats."""

import json
from pathlib import Path

from milepost.engine.core import Engine
from milepost.reports import atif, bundle, clean, page


def export(engine: Engine, run: str, kind: str, target: Path) -> None:
    if kind == "bundle":
        bundle.export_bundle(engine, run, target)
        return
    log = list(clean.clean_events(engine.store, run))
    text = (
        page.html_report(log, engine.blobs) if kind == "html" else json.dumps(atif.trajectory(log), indent=1)
    )
    target.write_text(text, encoding="utf-8", errors="replace")
