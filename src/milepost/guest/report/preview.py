"""The charts and formulas of a Markdown file, for the web app and the HTML export."""

from __future__ import annotations

import base64
import json
from pathlib import Path

from ..answers import Answer, answering
from ..documents import chart_pictures
from . import chart_block, latex


@answering
def drawn(path: str) -> Answer:
    """The file lists each one's kind and source. A chart is given as a PNG in Base64, and a formula as MathML."""
    return {"drawn": [_drawn(*each) for each in json.loads(Path(path).read_bytes())]}


def _drawn(kind: str, source: str) -> str:
    try:
        if kind == "chart":
            return base64.b64encode(chart_pictures.picture(chart_block.chart(source))).decode()
        return latex.mathml(source, kind)
    except Exception:  # Whatever is wrong with one, the page shows its source and draws the others.
        return ""
