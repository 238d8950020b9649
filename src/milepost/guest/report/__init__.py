"""Turning Markdown with tables and images into a report that stands alone."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path

from ..answers import Answer, Refusal, answering
from ..documents import fonts
from ..listing import human_size
from ..paths import existing, locate, replace_file
from ..text.encoding import detect_file
from .citations import FetchedPage, cite
from .content import Figure, Report, Table, Verbatim, is_chinese, plain
from .parser import parse

_WRITERS = {
    ".docx": "word",
    ".pdf": "pdf",
    ".pptx": "slides",
    ".html": "page",
    ".htm": "page",
    ".xlsx": "sheets",
}
_TEMPLATES = {
    ".docx": (".docx", ".pdf"),
    ".dotx": (".docx", ".pdf"),
    ".pptx": (".pptx",),
    ".potx": (".pptx",),
}
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST = 2_000_000


@answering
def write(
    path: str,
    markdown: str | None,
    source: str | None,
    sources: list[dict[str, str]],
    template: str | None = None,
    also: list[str] | None = None,
) -> Answer:
    first = locate(path)
    if first.suffix.lower() not in (*_WRITERS, ".md"):
        raise Refusal(
            "`path` must end in .docx, .pdf, .pptx, .html, .xlsx or .md. It names the report to write."
        )
    if bool(markdown) == bool(source):
        raise Refusal("Give either `markdown` (the text) or `source` (the path of a Markdown file).")
    targets = list(dict.fromkeys([first, *(first.with_suffix(f".{suffix}") for suffix in also or ())]))
    text = _UNWRITABLE.sub("", markdown or _read(str(source)))
    if len(text) > _LONGEST:
        raise Refusal(
            f"A report holds at most {_LONGEST:,} characters. Split it, or write the data with python."
        )
    report = parse(text, [*([existing(source).parent] if source else []), first.parent, Path()])
    cite(
        report,
        [FetchedPage(each["address"], each["date"], _UNWRITABLE.sub("", each["text"])) for each in sources],
    )
    if any(isinstance(block, Verbatim) and block.kind == "dashboard" for block in report.blocks) and any(
        target.suffix.lower() not in (".html", ".htm") for target in targets
    ):
        raise Refusal("A dashboard block is only for .html. In other formats, use chart and kpi blocks.")
    model, suited = _template(template, targets)
    made = {
        target: _with_sources(text, [each["address"] for each in sources]).encode()
        if target.suffix.lower() == ".md"
        else _rendered(report, target.suffix.lower(), model if target.suffix.lower() in suited else None)
        for target in targets
    }
    first.parent.mkdir(parents=True, exist_ok=True)
    for target, data in made.items():
        replace_file(target, data)
    counts = {
        "tables": sum(isinstance(block, Table) for block in report.blocks),
        "figures": sum(isinstance(block, Figure) for block in report.blocks),
        "footnotes": len(report.notes),
    }
    files = ", ".join(f"{target} ({human_size(len(data))})" for target, data in made.items())
    holds = "".join(f"; {kind}: {count}" for kind, count in counts.items() if count)
    warnings = [*report.warnings, *_font_warnings(report, targets)]
    return {
        "text": "\n".join(
            [f"Wrote {files}{holds}.", *(f"Warning: {each}" for each in dict.fromkeys(warnings))]
        )
    }


def _rendered(report: Report, suffix: str, template: bytes | None) -> bytes:
    if suffix == ".pdf" and template:
        from ..documents.office import converted

        return converted(_rendered(report, ".docx", template), ".docx", "pdf")
    writer = import_module(f"{__name__}.{_WRITERS[suffix]}")
    return bytes(writer.render(report, template) if template else writer.render(report))


def _template(path: str | None, targets: list[Path]) -> tuple[bytes | None, tuple[str, ...]]:
    """Its bytes, and the formats that it suits."""
    if not path:
        return None, ()
    file = existing(path)
    suited = _TEMPLATES.get(file.suffix.lower(), ())
    if not file.is_file() or not any(target.suffix.lower() in suited for target in targets):
        raise Refusal("`template` must be a docx or dotx for a .docx or .pdf, or a pptx or potx for a .pptx.")
    if any(target.resolve() == file.resolve() for target in targets):
        raise Refusal("The report would replace its template. Give it another `path`.")
    return file.read_bytes(), suited


def _read(source: str) -> str:
    file = existing(source)
    encoding = detect_file(file) if file.is_file() else None
    if encoding is None:
        raise Refusal(f"{source} is not a text file. Give the path of a Markdown file.")
    with encoding.open(file) as stream:
        return stream.read()


def _with_sources(text: str, sources: list[str]) -> str:
    if not sources:
        return text
    heading = "## 已获取的来源" if is_chinese(text) else "## Sources fetched"
    # A report written over its own source already has the list.
    text = re.sub(rf"\n{heading}\n\n(\d+\. <\S+>\n)+\s*$", "", text)
    safe = (re.sub(r"[\x00-\x20<>]", lambda odd: f"%{ord(odd[0]):02X}", address) for address in sources)
    return f"{text.rstrip()}\n\n{heading}\n\n" + "".join(
        f"{n}. <{address}>\n" for n, address in enumerate(safe, 1)
    )


def _font_warnings(report: Report, targets: list[Path]) -> list[str]:
    """Only a PDF and a picture are drawn here. The other formats use their reader's fonts."""
    figures = any(isinstance(block, Figure) for block in report.blocks)
    if not figures and not any(target.suffix.lower() == ".pdf" for target in targets):
        return []
    missing = fonts.missing("".join(map(plain, report.texts())))
    return [f"{fonts.complaint(missing)} That holds for a PDF and for pictures of charts."] if missing else []
