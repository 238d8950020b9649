"""Arithmetic that should hold in every row: what the schema declares, and what nearly all rows bear out."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from milepost.features.batch.cells import Reading, Row
from milepost.features.batch.shape import Shape
from milepost.tools.base import WrongArguments

_ROUNDING = 0.0101
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Eq: lambda a, b: a == b if isinstance(a, str) else abs(a - b) <= _ROUNDING,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_NODES = (ast.Compare, ast.BinOp, ast.Call, ast.Name, ast.Load, ast.Constant, *_OPERATORS)
_FEWEST, _MOST_TRIED, _MOST_COLUMNS = 5, 200, 12
_USUAL = 0.8


@dataclass(frozen=True)
class Rule:
    text: str
    declared: bool
    tree: ast.expr
    names: dict[str, str]
    """The column behind each name in the tree."""
    each_line: bool

    def outcomes(self, reading: Reading) -> Iterator[tuple[bool, Row]]:
        """Whether it holds, with the cells that it is about, for each row that has them all."""
        for row in [reading.head | line for line in reading.lines] if self.each_line else [reading.head]:
            try:
                holds = bool(self._value(self.tree, row, reading))
            except (TypeError, ZeroDivisionError, KeyError):
                continue
            yield holds, {name: row[name] for name in self.names.values() if name in row}

    def holds(self, reading: Reading) -> bool:
        return all(holds for holds, _ in self.outcomes(reading))

    def _value(self, node: ast.expr, row: Row, reading: Reading) -> Any:
        match node:
            case ast.Name(id=name) if (value := row[self.names[name]].value) is not None:
                return value
            case ast.Constant(value=int() | float() as value):
                return value
            case ast.Call(args=[inner]) if reading.lines:
                return sum(self._value(inner, row | line, reading) for line in reading.lines)
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](
                    self._value(left, row, reading) + 0, self._value(right, row, reading) + 0
                )
            case ast.Compare(left, ops, others):
                values = [self._value(each, row, reading) for each in (left, *others)]
                return all(_OPERATORS[type(op)](*values[at : at + 2]) for at, op in enumerate(ops))
        raise TypeError


def parsed(text: str, shape: Shape, *, declared: bool = True) -> Rule:
    """A column's name may hold any character, so each is replaced by a plain one first."""
    columns = {each.name: each for each in shape.fields}
    spellings = {".".join((*shape.lines, *each.path)): each.name for each in shape.of_lines}
    spellings |= {name: name for name in columns}
    names: dict[str, str] = {}

    def plain(match: re.Match[str]) -> str:
        names[name := f"_{len(names)}"] = spellings[match[0]]
        return name

    any_name = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    code = re.sub(r"(?<![=<>!])=(?!=)", "==", re.sub(rf"(?<!\w)(?:{any_name})(?![\w(])", plain, text))
    try:
        tree = ast.parse(code.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        tree = ast.Tuple([])
    nodes = list(ast.walk(tree))
    sums = [node for node in nodes if isinstance(node, ast.Call)]
    used = [node for node in nodes if isinstance(node, ast.Name) and all(node is not s.func for s in sums)]
    if not (
        isinstance(tree, ast.Compare)
        and all(isinstance(node, _NODES) for node in nodes)
        and all(ast.unparse(each.func) == "sum" and len(each.args) == 1 for each in sums)
        and all(node.id in names for node in used)
    ):
        raise WrongArguments(
            f"The rule {text!r} cannot be read. Write a comparison with + - * / and sum(), such as "
            f"net + vat = total, of these fields: {', '.join(columns)}."
        )
    summed = {node for each in sums for node in ast.walk(each)}
    return Rule(
        text, declared, tree, names, any(columns[names[n.id]].in_lines for n in used if n not in summed)
    )


def borne_out(shape: Shape, readings: Sequence[Reading], declared: Sequence[Rule]) -> list[Rule]:
    """Sums and products that hold in most rows, and not merely by a 0 or a 1."""
    numeric = [each for each in shape.fields if each.type in ("number", "integer") and not each.judged]
    head, lines = (
        [each.name for each in numeric if each.in_lines == where][:_MOST_COLUMNS] for where in (False, True)
    )
    texts = [f"sum({part}) = {whole}" for part in lines for whole in head] + [
        f"{one} {sign} {other} = {result}"
        for names in (head, lines)
        for one, other in combinations(names, 2)
        for result in names
        for sign in "+*"
        if result not in (one, other)
    ]
    found, tried = [], readings[:: max(1, len(readings) // _MOST_TRIED)]
    covered = [set(rule.names.values()) for rule in declared]
    for rule in (parsed(text, shape, declared=False) for text in texts):
        outcomes = [outcome for reading in tried for outcome in rule.outcomes(reading)]
        telling = [holds for holds, row in outcomes if all(cell.value not in (0, 1) for cell in row.values())]
        if (
            len(telling) >= _FEWEST
            and sum(telling) >= _USUAL * len(telling)
            and set(rule.names.values()) not in covered
        ):
            found.append(rule)
    return found
