"""What in a recipe's text is true only of the inputs that it was written on."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from milepost.features.recipes.code import parsed
from milepost.features.recipes.draft import is_bound_to_rows
from milepost.features.recipes.expectations import names_one
from milepost.features.recipes.format import TEMPLATE, Shape
from milepost.features.recipes.sandbox import Outcome
from milepost.guest.proof.prose import sentences
from milepost.guest.text.dates import DATES
from milepost.guest.text.numbers import index_of, values
from milepost.proof import file_roles, literals
from milepost.text import brief

_RANKS = re.compile(
    r"\b(?:lead(?:s|ing|er)?|led|top|best|worst|(?:high|low|larg|small|bigg|strong|weak|cheap|fast|slow|busi)e(?:st|r)"
    r"|most|least|first|second|ahead|behind|dominat\w+|outs\w+|winner|accounts? for)\b"
    r"|最[高低大小多少好差快慢]|领先|居[首第]|第[一二]|落后|垫底|[高低]于",
    re.I,
)
_FINDINGS = re.compile(
    r"\b(?:rose|fell|grew|dropped|declined|increased|decreased|improved|worsened|slowed|doubled|halved|surged"
    r"|(?:is|are|was|were|went|remain(?:s|ed)?) (?:\w+ly )?(?:up|down|flat|stable|steady|strong|weak|healthy|on track)"
    r"|an? (?:\w+ )?(?:strong|weak|good|bad|record|quiet) (?:month|week|quarter|year)"
    r"|no (?:\w+ )?(?:duplicates?|missing|errors?|gaps|outliers|anomalies) ?\w* (?:were|was|found)"
    r"|(?:there (?:are|were)|has|have|found) no (?:duplicat|missing|error|gap|outlier|repeat)\w*)\b"
    r"|\b(?:every|all) (?:\w+ ){1,3}(?:matched|reconciled?|agreed?|passed|(?:is|are|was|were) (?:valid|complete))\b"
    r"|\b(?:about|nearly|almost|roughly|over|under|than) (?:half|a third|a quarter|two.thirds|twice)\b"
    r"|[近约超逾过占达][一二两三四五六七八九]成|过半|[近约]一?半|翻[倍番]|(?:均|全部|都)已?(?:匹配|相符|核对|达标)"
    r"|(?:增长|下降|上升|下滑|回升|增加|减少)(?:了|明显|较|\0)|(?:有所|明显|大幅|略有|持续|稳步)(?:增|下|上|回|减)"
    r"|表现(?:良好|强劲|不佳|突出)|没有(?:重复|缺失|异常)|无(?:重复|缺失|异常)|与[^，。]*一致",
    re.I,
)
_WRITTEN_DATE = re.compile(r"\d{4}年\d\d?月\d\d?日|\b\d\d? [A-Z][a-z]+ 20\d\d|\b[A-Z][a-z]+ \d\d?, 20\d\d")


@dataclass(frozen=True)
class Facts:
    """What a text is held against."""

    goal: str
    shapes: Iterable[Shape]
    outcome: Outcome
    shown: str = ""
    """What the run's calls printed, which its model could copy from."""

    @property
    def row_counts(self) -> set[int]:
        return {n for shape in self.shapes for n in (shape.lines, *(t.rows for t in shape.tables)) if n >= 8}

    @property
    def labels(self) -> set[str]:
        columns = (column for shape in self.shapes for table in shape.tables for column in table.columns)
        cells = (
            c.strip() for text in self.outcome.texts.values() for c in re.findall(r"^\|([^|]+)", text, re.M)
        )
        return {
            label
            for label in (*(x for c in columns for x in c.labels), *cells)
            if len(label.strip("-: ")) > 1
        }


def row_numbers(code: str, facts: Facts) -> Iterator[str]:
    """Expressions that find the rows by number."""
    counts = facts.row_counts

    def is_near_the_end(number: object) -> bool:
        return isinstance(number, int) and any(
            number == count or (count - 2 <= number <= count + 15 and number % 10 and number > 12)
            for count in counts
        )

    for node in ast.walk(parsed(code)):
        if isinstance(node, ast.Call) and is_bound_to_rows(node):
            yield brief(ast.unparse(node))
        elif isinstance(node, ast.Slice | ast.keyword) or (
            isinstance(node, ast.Call) and re.search(r"(?:range|head|islice)$", ast.unparse(node.func))
        ):
            inner = [n.value for n in ast.iter_child_nodes(node) if isinstance(n, ast.Constant)]
            named = not isinstance(node, ast.keyword) or "row" in (node.arg or "")
            if named and any(map(is_near_the_end, inner)):
                yield brief(ast.unparse(node))
    for found in re.finditer(
        r"\b[A-Z]{1,2}\$?\d+:\$?[A-Z]{1,2}\$?(\d+)\b|\bNR ?<=? ?(\d+)|head -n? ?(\d+)", code
    ):
        if is_near_the_end(int(found[1] or found[2] or found[3])):
            yield found[0]


def typed_figures(name: str, text: str, facts: Facts, still_there: Iterable[Outcome]) -> Iterator[str]:
    """Numbers that the text states and that altered inputs did not move, or that were copied from output."""
    stated = _stated(name, text) - {value for value, _ in values(facts.goal)}
    bounds = re.findall(
        r"[<>]=? ?([\d._]+)|(?:head|nlargest|nsmallest|most_common)\((\d+)|bins ?= ?(\[.*?\])", text
    )
    stated -= {
        value for value, _ in values(" ; ".join(map("".join, bounds)).replace(",", " ; ").replace("_", ""))
    }
    typed, others = index_of(stated), [{figure.text for figure in other.figures} for other in still_there]
    for figure in facts.outcome.figures:
        minor = figure.numeral.value in (0, 1, 100) and figure.file == ""
        if typed.holds(figure.numeral.readings[:1]) and not minor and all(figure.text in o for o in others):
            yield figure.text
    shown = {value for value, _ in values(facts.shown)}
    yield from (
        f"{value:.15g}"
        for value in stated & shown
        if len(f"{value:.15g}".replace(".", "").strip("0")) > 3 and not 1900 <= value <= 2100
    )


def held_values(check: str, facts: Facts) -> Iterator[str]:
    """Results of this run that a check compares with."""
    numbers = {value for value, _ in values(check)} - {value for value, _ in values(facts.goal)}
    held = index_of(numbers)
    for figure in facts.outcome.figures:
        if figure.numeral.precision > 2 and held.holds([(figure.numeral.value, 0.0)]):  # type: ignore[list-item]
            yield figure.text
    compared = re.findall(r"(?:==|-eq) *(\d+)\b", check)
    yield from (number for number in compared if int(number) in facts.row_counts)


def typed_sentences(name: str, text: str, facts: Facts) -> Iterator[str]:
    """Findings and dates that reach the reader whatever the inputs hold."""
    written, labels = " ".join(" ".join(facts.outcome.texts.values()).replace("*", "").split()), facts.labels
    # Values that the script does not choose by have no place in a sentence that is the same every time.
    subjects = [
        label
        for shape in facts.shapes
        for table in shape.tables
        for column in table.columns
        if not names_one(text, column.labels)
        for label in column.labels
        if len(label) > 2 - (not label.isascii()) and label.casefold() not in facts.goal.casefold()
    ]
    for prose in _prose(name, text):
        for line in prose.split("\n"):
            for sentence in (line[start:end] for start, end in sentences(line)):
                parts = [" ".join(p.replace("*", "").split()).strip("#-| ") for p in sentence.split("\0")]
                if not all(part in written for part in parts) or sentence.lstrip().startswith("|"):
                    continue
                ranks = _RANKS.search(sentence) and any(_holds(sentence, label) for label in labels)
                heading = sentence.lstrip().startswith("#") or (
                    "\0" in sentence and sentence.rstrip("\0 ")[-1:] in ":："
                )
                date = DATES.search(sentence) or _WRITTEN_DATE.search(sentence)
                dated = (
                    date
                    and re.search(r"\d{4}\D+\d+\D+\d|\d\D+\w+\D+\d{4}", date[0])
                    and date[0] not in facts.goal
                )
                whole = "\0" not in sentence and sentence.rstrip().endswith((".", "。"))
                remark = whole and any(_holds(sentence, label) for label in subjects)
                if ranks or dated or remark or (_FINDINGS.search(sentence) and not heading):
                    yield brief(sentence.replace("\0", "…"), 160)


def _holds(sentence: str, label: str) -> bool:
    is_a_word = _RANKS.fullmatch(label)
    return not is_a_word and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(label)}(?![A-Za-z0-9])", sentence))


def _stated(name: str, text: str) -> set[float]:
    if name == TEMPLATE:
        return literals.stated(repr(text), ".py")
    found = literals.stated(text, file_roles.suffix(name))
    for node in ast.walk(parsed(text)) if name.endswith(".py") else ():
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "figure" and len(node.args) > 1:
            found |= literals.stated(ast.unparse(node.args[1]), ".py")
    return found


def _prose(name: str, text: str) -> Iterator[str]:
    """Each text that is written without a condition, with a NUL for what is filled in."""
    if not name.endswith(".py"):
        quoted = file_roles.is_source(name)
        for part in re.findall(r"\"([^\"]*)\"|'([^']*)'", text) if quoted else [(text,)]:
            yield re.sub(r"\{[^{}\n]*\}|\$\w+|\$\([^)]*\)", "\0", "".join(part))
        return
    pending: list[ast.AST] = [parsed(text)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(part.value) if isinstance(part, ast.Constant) else "\0" for part in node.values)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "sh" and node.args:
            command = "".join(_prose("command.py", ast.unparse(node.args[0])))
            yield from (*_prose("command.sh", command), command)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield re.sub(r"\{[^{}\n]*\}|%[-\d.,]*[sdf]", "\0", node.value)
        elif (
            not isinstance(node, ast.If | ast.IfExp | ast.Assert | ast.Raise)
            or "__main__" in ast.unparse(node)[:40]
        ):
            pending += ast.iter_child_nodes(node)
