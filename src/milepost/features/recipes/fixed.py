"""What in a script is true only of the inputs that it was written on. Trials show what stays the same."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from milepost.events import Json
from milepost.features.recipes.code import parsed
from milepost.features.recipes.format import TEMPLATE, Recipe
from milepost.features.recipes.months import PERIOD
from milepost.features.recipes.programs import is_bound_to_rows
from milepost.features.recipes.sandbox import Outcome
from milepost.features.recipes.shapes import Column, Shape, Table
from milepost.guest.text.dates import DATES
from milepost.guest.text.numbers import index_of, values
from milepost.guest.text.prose import sentences
from milepost.proof import file_roles, literals
from milepost.proof.references import references_in
from milepost.text import brief

_DAY_COUNTS = {*range(18, 24), *range(26, 32), *range(61, 67), *range(89, 93)}
"""The days or working days of a month or a quarter."""
_DIGITS = re.compile(r"-?\d[\d.,]*")
_BESIDE = 4
"""So many characters beside a label tell which sentence the script types it in."""


def tables_in(shapes: Iterable[Shape]) -> Iterator[Table]:
    for shape in shapes:
        yield from (*shape.tables, *filter(None, [shape.fields]), *tables_in(shape.files.values()))


def row_numbers(code: str, tables: Sequence[Table]) -> Iterator[str]:
    """Expressions that find the end of the rows by its number."""
    ends = {
        n
        for t in tables
        if t.rows >= 8
        for n in range(t.rows - 2, t.rows + 16)
        if n == t.rows or (n % 10 and n > 12)
    }
    for node in ast.walk(parsed(code)):
        counts = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("range", "head", "islice"))
        counts |= isinstance(node, ast.Slice) or (isinstance(node, ast.keyword) and "row" in (node.arg or ""))
        inner = {each.value for each in ast.iter_child_nodes(node) if isinstance(each, ast.Constant)}
        if (counts and inner & ends) or (isinstance(node, ast.Call) and is_bound_to_rows(node)):
            yield brief(ast.unparse(node))
    for found in re.finditer(
        r"\b[A-Z]{1,2}\$?\d+:\$?[A-Z]{1,2}\$?(\d+)\b|\bNR ?<=? ?(\d+)|head -n? ?(\d+)", code
    ):
        if int(found[1] or found[2] or found[3]) in ends:
            yield found[0]


def typed_ranges(code: str, lengths: Collection[int], labels: Collection[int] = ()) -> Iterator[str]:
    """Ranges of cells that are as long as one of these tables, give or take its header or its total.

    Tables that share a sheet have no length of their own, so a formula's range is also held to counts of `labels`.
    """
    column = r"\$?(?:\b[A-Z]{1,2}|\{[^{}]+\})\$?"
    spans = [
        (found[0], int(found[1]), int(found[2]))
        for found in re.finditer(rf"{column}(\d+):{column}(\d+)\b", code)
    ]
    for call in (node for node in ast.walk(parsed(code)) if isinstance(node, ast.Call)):
        rows = {each.arg: getattr(each.value, "value", None) for each in call.keywords}
        if isinstance(first := rows.get("min_row", 1), int) and isinstance(last := rows.get("max_row"), int):
            spans.append((brief(ast.unparse(call)), first, last))
    for text, first, last in spans:
        rows_in = last - first + 1
        is_by_label = rows_in in labels and re.search(
            rf"=[^\n]*[A-Z]\((?:[^\n'\"]*[,!] ?)?{re.escape(text)}", code
        )
        if first < last and (is_by_label or any(abs(rows_in - length) <= 1 for length in lengths)):
            yield text


def one_label_less(tables: Sequence[Table], code: str) -> Iterator[Json]:
    """For each column that a table may have a row for each value of, one value that the code can do without."""
    for column in (column for table in tables for column in table.columns):
        free = [label for label in column.counts if not spells(code, label)]
        if column.type == "date" and len(column.days) > 1:
            yield {"column": column.name, "values": [column.commonest]}
        elif free and len(column.counts) > 1:
            yield {"column": column.name, "values": [min(free, key=column.counts.__getitem__)]}


def spells(code: str, label: str) -> bool:
    """A letter or two are in any program, unless in quotes."""
    forms = [label] if len(label.encode()) > 2 else [f"'{label}'", f'"{label}"']
    return any(form.casefold() in code.casefold() for form in forms)


def day_counts(code: str) -> dict[int, str]:
    """Numbers that could be a period's days, and by which the code multiplies or divides, each with its line."""
    nodes = list(ast.walk(parsed(code)))
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for text in (
        node.value for node in list(nodes) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ):
        nodes += [
            n
            for found in references_in(text)
            for n in ast.walk(parsed(found["expression"].partition(":")[0].strip()))
        ]
    scaled = (
        node
        for node in nodes
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv)
    )
    found = {}
    for node in scaled:
        for side, other in ((node.left, node.right), (node.right, node.left)):
            number = assigned.get(side.id) if isinstance(side, ast.Name) else side
            draws_a_rule = isinstance(other, ast.Constant) and isinstance(other.value, str)
            value = number.value if isinstance(number, ast.Constant) else None
            if isinstance(value, int | float) and value in _DAY_COUNTS and not draws_a_rule:
                found[int(value)] = (
                    f"{side.id} = {value}" if isinstance(side, ast.Name) else ast.unparse(node)
                )
    return found


def typed_by_row(recipe: Recipe, tables: Sequence[Table]) -> Iterator[tuple[Column, bool]]:
    """Each key whose rows the recipe spells out, and whether those rows have free text that was judged."""
    texts = [_literals(text) if name.endswith(".py") else [text] for name, text in recipe.work.items()]
    lists = [
        len(node.elts)
        for name, text in recipe.work.items()
        for node in ast.walk(parsed(text))
        if isinstance(node, ast.List | ast.Tuple)
    ]
    typed = {word for each in texts for text in each for word in re.findall(r"[\w-]+", text)}
    for table in tables:
        judged = any(column.prose for column in table.columns)
        for column in table.columns:
            named, is_a_number = len(typed.intersection(column.keys)), column.type == "number"
            enough = max(6, table.rows / 4 if table.rows < 80 else 20) if is_a_number else 3
            if column.identifies and (
                named >= enough or (judged and table.rows >= 8 and table.rows in lists)
            ):
                yield column, judged


def _literals(code: str) -> list[str]:
    """Its texts, and the numbers that it lists."""
    nodes = list(ast.walk(parsed(code)))
    listed = [
        e
        for n in nodes
        if isinstance(n, ast.List | ast.Tuple | ast.Set | ast.Dict)
        for e in ast.iter_child_nodes(n)
    ]
    found = [str(n.value) for n in listed if isinstance(n, ast.Constant)]
    return [*found, *(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))]


def typed_figures(recipe: Recipe, base: Outcome, others: Sequence[Outcome], shown: str) -> Iterator[str]:
    """Numbers that the text states and that other inputs did not move, or that were copied from output."""
    goal, steering, stated = {value for value, _ in values(recipe.manifest.goal)}, set[float](), set[float]()
    for name, text in recipe.work.items():
        for found in reversed(references_in(text)):
            text = text[: found.start()] + text[found.end() :]
        stated |= (
            literals.stated(repr(text), ".py")
            if name == TEMPLATE
            else literals.stated(text, file_roles.suffix(name))
        )
        for node in ast.walk(parsed(text)):
            chooses = isinstance(node, ast.Compare | ast.Slice | ast.Call | ast.List | ast.BinOp)
            steering |= {
                e.value
                for e in ast.iter_child_nodes(node)
                if chooses and isinstance(e, ast.Constant) and isinstance(e.value, int | float)
            }
    typed, still = index_of(stated - goal), [{figure.text for figure in other.figures} for other in others]
    for figure in base.figures:
        is_a_choice = figure.numeral.value in (0, 100, *steering) and figure.numeral.precision <= 2
        if (
            typed.holds(figure.numeral.readings[:1])
            and not is_a_choice
            and all(figure.text in each for each in still)
        ):
            yield figure.text
    for value in (stated - goal) & {value for value, _ in values(shown)}:
        if len(f"{value:.15g}".replace(".", "").strip("0")) > 3 and not 1900 <= value <= 2100:
            yield f"{value:.15g}"


def held_values(check: str, goal: str, base: Outcome, tables: Sequence[Table]) -> Iterator[str]:
    """Results of this run that a check compares with."""
    held = {value for value, _ in values(check)} - {value for value, _ in values(goal)}
    yield from (f.text for f in base.figures if f.numeral.precision > 2 and f.numeral.value in held)
    yield from (str(table.rows) for table in tables if table.rows >= 8 and table.rows in held)


def periods(recipe: Recipe, outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Dates that its code holds, and periods that the result names wherever the inputs are moved to.

    `recipe` has its blanks still open.
    """
    typed = "\n".join(recipe.work.values())
    yield from (found[0] for found in DATES.finditer(typed) if ":" not in found[0])
    named = [set(PERIOD.findall("\n".join([*each.texts.values(), *each.digests]))) for each in outcomes]
    staying = sorted(each for each in set.intersection(*named) if each in typed)
    # A table with a line for every month or quarter names them all each time.
    yield from staying if len(staying) < 4 else ()


def remarks(
    recipe: Recipe, tables: Sequence[Table], said: str, real: Outcome, trials: Sequence[Outcome]
) -> Iterator[str]:
    """Sentences that single out one label of the data, whichever label has the rows. `said` is what was asked.

    They are quoted from the `real` outcome, since the figures of the `trials` are of shortened or altered inputs.
    """
    typed, as_given = without_marks("\n".join(recipe.work.values())), dict(_sentences(real))
    every, *others = (dict(_sentences(outcome)) for outcome in trials)
    for column in (c for table in tables for c in table.columns if c.type == "text" and not c.prose):
        labels = [label for label in column.counts if len(label.encode()) > 2]
        holding = [(label, key) for key in every for label in labels if _holds(key, label)]
        forms = Counter(key.replace(label, "") for label, key in holding)
        for label, key in holding:
            is_in_a_list = forms[key.replace(label, "")] > 1
            stays = label in typed and all(key in other for other in others)
            if stays and not is_in_a_list and label.casefold() not in said.casefold():
                rest = [every[other] for own, other in holding if own == label and other != key]
                if _may_be_typed(label, every[key], rest, typed):
                    yield brief(without_marks(as_given.get(key) or _DIGITS.sub("…", every[key])), 160)


def _may_be_typed(label: str, sentence: str, others: Sequence[str], typed: str) -> bool:
    """Not if each place where the script has the label is part of another sentence."""

    def places(text: str) -> set[int]:
        before, _, after = without_marks(text).partition(label)
        sides = ((before[-_BESIDE:], ""), ("", after[:_BESIDE]))
        return {
            found.start() + len(left)
            for left, right in sides
            if len((left + right).strip()) > 1
            for found in re.finditer(re.escape(left + label + right), typed)
        }

    every = {found.start() for found in re.finditer(re.escape(label), typed)}
    return bool(places(sentence) or every.difference(*map(places, others)))


def without_marks(text: str) -> str:
    """Without Markdown's emphasis, which a receipt would show as it is."""
    return re.sub(r"\*\*|`", "", text)


def unchanging(outcomes: Collection[Outcome], texts: Iterable[str]) -> list[str]:
    """Whole sentences with nothing computed in them, not even whether to say them."""
    template = "\n".join(map(_unconditional, texts))
    first, *others = (dict(_sentences(outcome)) for outcome in outcomes)
    whole = (
        text for key, text in first.items() if text.endswith((".", "。")) and all(key in o for o in others)
    )
    return [brief(without_marks(text), 160) for text in whole if text in template]


def _unconditional(text: str) -> str:
    """Without the texts that a program, or a reference, gives in only one of its branches."""
    chosen = [
        each.value
        for node in ast.walk(parsed(text))
        if isinstance(node, ast.IfExp | ast.If) and "__name__" not in ast.unparse(node.test)
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]
    for part in (*(found[0] for found in references_in(text)), *chosen):
        text = text.replace(part.strip(), "", 1) if re.search(r"\w[.。](?!\w)|。", part) else text
    return text


def _sentences(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Each without its digits, and as it is."""
    for line in "\n".join(outcome.texts.values()).split("\n"):
        for start, end in () if line.lstrip().startswith("|") else sentences(line):
            if text := line[start:end].strip("#*- "):
                yield _DIGITS.sub("", text), text


def _holds(sentence: str, label: str) -> bool:
    return label in sentence and bool(
        re.search(rf"(?<![A-Za-z0-9]){re.escape(label)}(?![A-Za-z0-9])", sentence)
    )
