"""The numbers that a piece of code states, as opposed to those that only steer it, like the 2 in round(x, 2)."""

from __future__ import annotations

import ast
import re
import warnings
from contextlib import suppress

from milepost.guest.text.numbers import numerals, values
from milepost.guest.text.prose import figures
from milepost.proof import file_roles

_FORMAT = r"%[-+ 0#]*\d*(?:\.\d+)?[dfgse](?![a-z])|\{[^{}\n]*\}(?<!\d\})|\\[0-9]+|\$\d\b(?![.,]\d)"
_HERE_DOCUMENT = r"<<-? *['\"]?(\w+)['\"]?[^\n]*\n(?P<body>.*?)\n\s*\1\b"
_INLINE_PYTHON = r"python3? +-c +(['\"])(?P<body>(?:\\.|(?!\1).)*)\1"


def stated(code: str, suffix: str) -> set[float]:
    """`suffix` names the language, as a file's would."""
    if not re.search(r"\d", code):
        return set()
    if suffix == ".py" and (tree := _parsed(code)):
        return _in_python(tree)
    if suffix in (".sh", ".bash"):
        return _in_shell(code)
    if suffix in file_roles.SOURCES:
        quoted = re.findall(r"\"[^\"\n]*\"|'[^'\n]*'", code)
        return _precise(code) | _in_string("\n".join(quoted))
    return {value for value, _ in values(code)}


def variables(code: str) -> tuple[dict[str, str], set[str]]:
    """The statements that give each name its value, and the names that are used as an earlier call left them."""
    assigned: dict[str, str] = {}
    used: set[str] = set()
    for statement in (_parsed(code) or ast.Module([], [])).body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        used |= {node.id for node in names if isinstance(node.ctx, ast.Load)} - assigned.keys()
        given = [node.id for node in names if isinstance(node.ctx, ast.Store)]
        given += [statement.name] if isinstance(statement, ast.FunctionDef) else []
        if isinstance(statement, ast.Assign | ast.AugAssign) and not given:
            given = [node.id for node in names[:1]]
        source = (
            ast.unparse(statement.value if isinstance(statement, ast.Assign) else statement) if given else ""
        )
        for name in given:
            assigned[name] = f"{assigned.get(name, '')}\n{source}"
    return assigned, used


def _parsed(code: str) -> ast.Module | None:
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(re.sub(r"^```\w*$", "", code, flags=re.M))
    return None


def _in_python(tree: ast.Module) -> set[float]:
    found: set[float] = set()
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, shown = pending.pop()
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                found |= _in_string(node.value)
            elif type(node.value) in (int, float):
                found |= (
                    {value for value, _ in values(repr(node.value))} if shown else _precise(repr(node.value))
                )
        elif isinstance(node, ast.FormattedValue):
            pending.append((node.value, True))
        elif not isinstance(node, ast.Compare | ast.Assert):
            called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
            shows = isinstance(node, ast.Assign | ast.Expr | ast.Return | ast.Dict) or called in (
                "print",
                "str",
            )
            passes_on = shown and isinstance(node, ast.List | ast.Tuple | ast.UnaryOp)
            pending += [(child, shows or passes_on) for child in ast.iter_child_nodes(node)]
    return found


def _in_shell(code: str) -> set[float]:
    found: set[float] = set()
    for pattern in (_HERE_DOCUMENT, _INLINE_PYTHON):
        for match in re.finditer(pattern, code, re.S):
            body = match["body"].replace('\\"', '"')
            tree = _parsed(body) if re.search(r"\w\(", body) else None
            found |= _in_python(tree) if tree else stated(body, "")
        code = re.sub(pattern, "", code, flags=re.S)
    printed = re.findall(r"\b(?:echo|printf|print)\b((?:\"[^\"]*\"|'[^']*'|[^|;&>\n\"'])*)", code)
    assigned = re.findall(r"(?:^|[\s;])\w+=(\d+)\b", code)
    replaced = re.findall(r"\bs/[^/]*/([^/]*)/", code)
    said = re.sub(r"\$\([^()]*\)+", " ", "\n".join([*printed, *assigned, *replaced]))
    return found | _precise(code) | _in_string(said.replace("\\n", "\n"))


def _in_string(text: str) -> set[float]:
    if not re.search(r"\d", text):
        return set()
    text = re.sub(_FORMAT, " ", text)
    found = {reading.value for figure in figures(text) for reading in figure.numeral.readings}
    cells = {value for value, _ in values(text)} if re.search(r"\w,\d", text) else set()
    return found | cells | _precise(text)


def _precise(text: str) -> set[float]:
    """Nobody steers code with a number of three significant digits and then computes the same by chance."""
    return {
        reading.value for numeral in numerals(text) if numeral.precision > 2 for reading in numeral.readings
    }
