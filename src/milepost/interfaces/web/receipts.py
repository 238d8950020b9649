"""A receipt as the page shows it. Sentences go with the result; a figure's source is fetched on a click."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from milepost.events import Figure, Json, RunStopped
from milepost.interfaces.web import files, markup
from milepost.interfaces.web.audience import View
from milepost.messages import LANGUAGES
from milepost.reports import figure_marks
from milepost.reports.receipt_text import Receipt, is_blank
from milepost.runs.rows import calculation_of, has_rows

# An HTML file's frame loads nothing, so this goes inside it: before its own policy, and after any doctype.
_IN_FRAME = """<style>
button[data-figure] { all: unset; cursor: pointer; text-decoration: underline dotted #11735f 2px; }
button[data-figure]:focus-visible { outline: 2px solid #11735f; }
button[data-figure].unchecked { color: #7a4f00; background: #ffe9b8; text-decoration: underline wavy 1px; }
button[data-figure].disputed { color: #b03028; background: #fde0dd; text-decoration: underline wavy 1px; }
button[data-figure]:is(.unchecked, .disputed)::after { content: "?"; font-size: .75em; font-weight: 700; }
button[data-figure][data-other]::after { content: " ≠ " attr(data-other); }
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
        return cls(stop.seq, figure_marks.of_file(stop.proof, file))

    def marked(self, text: str, render: Callable[[str], str]) -> str:
        return figure_marks.marked(text, self.figures, render, self._button)

    def marked_page(self, source: str) -> str:
        if not self.figures:
            return source
        page = figure_marks.marked_page(source, self.figures, self._button)
        head = page.find(">") + 1 if page.lstrip()[:9].lower() == "<!doctype" else 0
        return page[:head] + _IN_FRAME + page[head:]

    def listed(self, number: int) -> Json:
        figure = self.figures[number]
        standing = figure_marks.standing_of(figure)
        return {
            "id": f"{self.seq}/{number}",
            "text": figure.text,
            "standing": standing,
            "other": figure.other,
        }

    def counts(self) -> Json | None:
        return {"seq": self.seq} | figure_marks.tally(self.figures.values()) if self.figures else None

    def _button(self, number: int, text: str) -> str:
        looks = figure_marks.attributes(self.figures[number])
        return f'<button type="button" {looks} data-figure="{self.seq}/{number}">{text}</button>'


NOTHING = Traced(0, {})


def result(stop: RunStopped) -> Json:
    """The answer with its figures as buttons, and the receipt."""
    proof = stop.proof
    html = Traced.of(stop, "").marked(stop.answer, markup.markdown)
    if is_blank(proof):
        return {"html": html}
    by_file: dict[str, list[Figure]] = {}
    for figure in proof.figures:
        by_file.setdefault(figure.file, []).append(figure)
    receipt = {
        "wordings": {language: Receipt.of(proof, language).model_dump() for language in LANGUAGES},
        "kinds": [doubt.kind for doubt in proof.doubts],
        "has_figures": bool(proof.figures),
        "files": [
            {"path": path, "seq": stop.seq, "in_place": path.lower().endswith(figure_marks.SHOWN_IN_PLACE)}
            | figure_marks.tally(own)
            for path, own in sorted(by_file.items())
            if path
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


def source(stop: RunStopped, figure: Figure, *, with_rows: bool) -> Json:
    code = stop.proof.code.get(figure.code, "")
    calculation = calculation_of(stop, figure) if with_rows else None
    return figure.model_dump(include={"text", "before", "after", "origin", "other", "account"}) | {
        "standing": figure_marks.standing_of(figure),
        # A call's label means nothing to a reader.
        "where": "" if figure.origin == "code" else figure.where,
        "excerpt_html": figure.excerpt and f"<pre>{figure_marks.excerpt_html(figure)}</pre>",
        "code_html": code and markup.code(code, "python"),
        "input": calculation and calculation.model_dump(include={"file", "sheet"}),
        "has_rows": has_rows(calculation),
    }
