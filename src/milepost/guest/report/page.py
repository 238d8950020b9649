"""A report as one HTML file that loads nothing else."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from html import escape

from ..documents import chart_pictures
from ..documents.design import BAD, GOOD, INK, LINK, MUTED, NAVY, RULE, TINT, TONES
from . import dashboard, dashboard_block, latex
from .content import (
    Block,
    Figure,
    Heading,
    Image,
    Paragraph,
    Report,
    Span,
    Table,
    Text,
    Tiles,
    Verbatim,
    plain,
)
from .parser import image_from

_STYLE = f"""
body {{ max-width: 54rem; margin: 3rem auto; padding: 0 1rem; color: #{INK}; background: #fff;
  font: 16px/1.7 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
  overflow-wrap: break-word; }}
header {{ border-bottom: 2px solid #{NAVY}; margin-bottom: 1.5rem; padding-bottom: .6rem; }}
header > * {{ margin: .3rem 0; }}
h1, h2, h3, h4, th, b {{ color: #{NAVY}; line-height: 1.3; break-after: avoid; }}
h2 {{ margin-top: 2.2rem; font-size: 1.4rem; }}
a {{ color: #{LINK}; text-decoration: none; overflow-wrap: anywhere; }}
sup {{ line-height: 0; margin-left: .15em; }}
img {{ max-width: 100%; }}
figure {{ margin: 1.5rem 0; overflow-x: auto; }}
figure:has(> img) {{ text-align: center; break-inside: avoid; }}
header p, figcaption, blockquote, footer {{ color: #{MUTED}; }}
figcaption, footer {{ font-size: .875rem; margin: .4rem 0; }}
footer {{ margin-top: 2.5rem; border-top: 1px solid #{RULE}; }}
table {{ width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .93rem; }}
th, td {{ border-bottom: 1px solid #{RULE}; padding: .45rem .7rem; }}
th, tbody tr:last-child td {{ border-color: #{NAVY}; }}
tr {{ break-inside: avoid; }}
th, pre {{ background: #{TINT}; }}
pre {{ padding: .8rem; overflow-x: auto; }}
blockquote {{ margin-left: 0; padding-left: 1rem; border-left: 3px solid #{RULE}; }}
hr {{ border: 0; border-top: 1px solid #{RULE}; }}
nav a {{ display: block; }} nav .level2 {{ margin-left: 1.5rem; }}
.good {{ color: #{GOOD}; }} .bad {{ color: #{BAD}; }}
.tiles {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .8rem; margin: 1rem 0; }}
.tile {{ margin: 0; padding: .8rem 1rem; background: #{TINT}; border-radius: 6px; font-size: .875rem; }}
.tile > * {{ display: block; }} .tile b {{ font-size: clamp(1.3rem, 3vw, 2rem); }}
body:has(.panels) {{ max-width: 78rem; margin-top: 1.5rem; }}
.panels {{ display: flex; flex-wrap: wrap; gap: .8rem; margin-bottom: 1rem; }}
.panels figure {{ flex: 1 1 26rem; min-width: 0; margin: 0; padding: .8rem; border: 1px solid #{RULE};
  border-radius: 6px; break-inside: avoid; }}
.panels h3 {{ margin: 0; font-size: 1rem; }}
.filters {{ display: flex; flex-wrap: wrap; gap: .8rem; align-items: end; font-size: .875rem; }}
.filters label {{ display: grid; flex: 1 1 6rem; max-width: 14rem; color: #{MUTED}; }}
select, button {{ min-width: 0; height: 2.5rem; padding: 0 .6rem; font: inherit; color: #{INK}; background: #fff;
  border: 1px solid #{RULE}; border-radius: 6px; }}
button:disabled {{ opacity: .45; }} summary, button:enabled {{ cursor: pointer; }}
details figure {{ max-height: 30rem; margin: .5rem 0; }}
details th {{ position: sticky; top: 0; text-align: left; white-space: nowrap; }} details .n {{ text-align: right; }}
@page {{ size: A4; margin: 22mm; @bottom-right {{ content: counter(page); color: #{MUTED}; }} }}
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render(report: Report) -> bytes:
    body = "\n".join(_body(report))
    live = any(isinstance(block, Verbatim) and block.kind == "dashboard" for block in report.blocks)
    scripts = dashboard.scripts() if live else []
    body += "".join(f"\n<script>{script}</script>" for script in scripts)
    policy = _POLICY + dashboard.policy(scripts) * live
    return (
        f'<!doctype html>\n<html lang="{"zh" if report.chinese else "en"}">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(report.name)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n{body}\n</body>\n</html>\n"
    ).encode()


def _body(report: Report) -> Iterator[str]:
    if report.title:
        subtitle = f"<p>{_text(report.subtitle)}</p>" if report.subtitle else ""
        yield f"<header><h1>{_text(report.title)}</h1>{subtitle}</header>"
    if contents := report.contents:
        links = (
            f'<a class="level{h.level}" href="#{h.anchor}">{escape(plain(h.text))}</a>\n' for h in contents
        )
        yield f"<nav><h2>{report.word('contents')}</h2>\n{''.join(links)}</nav>"
    lists: list[str] = []
    for block in report.blocks:
        yield from _nesting(lists, block if isinstance(block, Paragraph) else Paragraph([]))
        yield _block(block, report)
    yield from _nesting(lists, Paragraph([]))
    if report.notes:
        notes = (f'<li id="note{number}">{_text(note)}</li>' for number, note in enumerate(report.notes, 1))
        yield from ("<footer><ol>", *notes, "</ol></footer>")


def _nesting(lists: list[str], paragraph: Paragraph) -> Iterator[str]:
    """Close and open lists, until the paragraph stands in its own."""
    tag, starts = "ul" if paragraph.bullet else "ol", paragraph.starts_item
    while len(lists) > paragraph.depth or (starts and len(lists) == paragraph.depth and lists[-1] != tag):
        yield f"</li></{lists.pop()}>"
    if starts and len(lists) == paragraph.depth:
        yield "</li><li>"
    while starts and len(lists) < paragraph.depth:
        lists.append(tag)
        yield "<ul><li>" if paragraph.bullet else f'<ol start="{paragraph.number}"><li>'


def _block(block: Block, report: Report) -> str:
    caption = ""
    if isinstance(block, Table | Figure) and block.number:
        caption = f"<figcaption><b>{report.label(block)}</b>&ensp;{_text(block.caption)}</figcaption>"
    match block:
        case Heading(level, text, anchor):
            return f'<h{min(level + 1, 6)} id="{anchor}">{_text(text)}</h{min(level + 1, 6)}>'
        case Paragraph(text, quoted=quoted):
            tag = "blockquote" if quoted else "span" if block.starts_item else "p"
            return f"<{tag}>{_text(text)}</{tag}>"
        case Tiles(rows):
            tiles = (
                dashboard.tile(
                    plain(name), plain(figure), plain(change), "".join(change[0].marks) if change else ""
                )
                for name, figure, change, *_ in zip(*rows, [list[Span]()] * len(rows[0]), strict=True)
            )
            return f'{caption}<div class="tiles">{"".join(tiles)}</div>'
        case Verbatim("dashboard", source):
            return dashboard.section(dashboard_block.specification(source, chinese=report.chinese))
        case Table([head, *rows], sides):
            body = "\n".join(_row("td", row, sides) for row in rows)
            table = f"<table><thead>{_row('th', head, sides)}</thead>\n<tbody>{body}</tbody></table>"
            return f"<figure>{caption}{table}</figure>"
        case Figure(content, text):
            image = content if isinstance(content, Image) else image_from(chart_pictures.picture(content))
            return f"<figure>{_image(image, plain(text))}{caption}</figure>"
        case Verbatim("math", source):
            return latex.mathml(source, "block")
        case Verbatim("code", source):
            return f"<pre><code>{escape(source)}</code></pre>"
        case Verbatim("rule"):
            return "<hr>"
    return ""


def _row(tag: str, cells: list[Text], sides: list[str]) -> str:
    pairs = zip(cells, sides, strict=True)
    return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{_text(c)}</{tag}>' for c, s in pairs) + "</tr>"


def _image(image: Image, alt: str) -> str:
    return f'<img src="data:{image.media_type};base64,{base64.b64encode(image.data).decode()}" alt="{escape(alt)}">'


def _text(text: Text) -> str:
    return "".join(map(_span, text))


def _span(span: Span) -> str:
    if span.note:
        return f'<sup><a href="#note{span.note}">{span.note}</a></sup>'
    if span.image:
        return _image(span.image, span.text)
    if "math" in span.marks:
        return latex.mathml(span.text)
    shown = escape(span.text).replace("\n", "<br>")
    for mark in sorted(span.marks):
        shown = f'<span class="{mark}">{shown}</span>' if mark in TONES else f"<{mark}>{shown}</{mark}>"
    return f'<a href="{escape(span.link)}">{shown}</a>' if span.link else shown
