"""A receipt as the page shows it. Sentences go with the result; a figure's source is fetched on a click."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from milepost.events import Figure, Json, RunStopped
from milepost.interfaces.web import files, markup
from milepost.interfaces.web.audience import View
from milepost.reports import figures
from milepost.reports.receipts import LABELS, is_blank, wording

# An HTML file's frame loads nothing, so this goes inside it: before its own policy, and after any doctype.
_IN_FRAME = """<style>
button[data-figure] { all: unset; cursor: pointer; text-decoration: underline dotted #11735f 2px; }
button[data-figure]:focus-visible { outline: 2px solid #11735f; }
button[data-figure].untraced { color: #7a4f00; background: #ffe9b8; text-decoration: underline wavy 1px; }
button[data-figure].untraced::after { content: "?"; font-size: .7em; font-weight: 700; vertical-align: super; }
</style><script>
addEventListener("click", (event) => {
  const figure = event.target.closest?.("button[data-figure]")?.dataset.figure;
  if (figure) event.preventDefault(), parent.postMessage({ figure }, "*");
}, true);
</script>"""


@dataclass(frozen=True)
class Traced:
    """The figures of one file, or of the answer, in the receipt of one stop."""

    seq: int
    figures: dict[int, Figure]

    @classmethod
    def of(cls, stop: RunStopped, file: str) -> Traced:
        return cls(stop.seq, figures.of_file(stop.proof, file))

    def marked(self, text: str, render: Callable[[str], str]) -> str:
        return figures.marked(text, self.figures, render, self._button)

    def marked_page(self, source: str) -> str:
        if not self.figures:
            return source
        page = figures.marked_page(source, self.figures, self._button)
        head = page.find(">") + 1 if page.lstrip()[:9].lower() == "<!doctype" else 0
        return page[:head] + _IN_FRAME + page[head:]

    def counts(self) -> Json | None:
        untraced = sum(figure.origin == "none" for figure in self.figures.values())
        return {"seq": self.seq, "count": len(self.figures), "untraced": untraced} if self.figures else None

    def _button(self, number: int, text: str) -> str:
        kind = "fig untraced" if self.figures[number].origin == "none" else "fig"
        return f'<button type="button" class="{kind}" data-figure="{self.seq}/{number}">{text}</button>'


NOTHING = Traced(0, {})


def result(stop: RunStopped) -> Json:
    """The answer with its figures as buttons, and the receipt."""
    proof = stop.proof
    html = Traced.of(stop, "").marked(stop.answer, markup.markdown)
    if is_blank(proof):
        return {"html": html}
    counts = Counter(figure.file for figure in proof.figures if figure.file)
    untraced = Counter(figure.file for figure in proof.figures if figure.origin == "none")
    receipt = {
        "wordings": {language: wording(proof, language).model_dump() for language in LABELS},
        "has_figures": bool(proof.figures),
        "files": [
            {"path": path, "seq": stop.seq, "count": count, "untraced": untraced[path]}
            | {"in_place": path.lower().endswith(figures.SHOWN_IN_PLACE)}
            for path, count in sorted(counts.items())
        ],
    }
    return {"html": html, "receipt": receipt}


def traced_in(view: View, path: str, at: int | None) -> Traced:
    """From the latest receipt that has the file, unless the file has changed since."""
    runs, run, at = view.runs, view.run, view.moment(at)
    for stored in reversed(runs.results(run)):
        stop = view.shown(stored) if at is None or stored.seq <= at else None
        if isinstance(stop, RunStopped) and (traced := Traced.of(stop, path)).figures:
            then, now = (files.listing(runs.files, run, seq).get(path) for seq in (stop.seq, at))
            return traced if then and now and then.digest == now.digest else NOTHING
    return NOTHING


def source(stop: RunStopped, number: int) -> Json:
    figure = stop.proof.figures[number]
    code = stop.proof.code.get(figure.code, "")
    return figure.model_dump(include={"text", "file", "origin", "where"}) | {
        "excerpt_html": figure.excerpt and f"<pre>{figures.excerpt_html(figure)}</pre>",
        "code_html": code and markup.code(code, "python"),
    }
