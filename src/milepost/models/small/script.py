"""Finding the script in a reply, and adding what a small model forgets. Code is parsed here, never run."""

import ast
import re
import textwrap
import warnings
from typing import NamedTuple

OPEN, CLOSE = "```python\n", "\n```"
_BLOCK = re.compile(r"```(\w*)[ \t]*\r?\n(.*?)(?:^[ \t]*```[ \t]*\r?$|\Z)", re.S | re.M)
_IMPORTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "stats": "from scipy import stats",
    "scipy": "import scipy.stats",
    "Path": "from pathlib import Path",
    "Counter": "from collections import Counter",
    **{name: f"import {name}" for name in ("csv", "json", "math", "os", "re", "statistics")},
}
_MOST_PRINTS = 6


def split_reply(text: str) -> tuple[str, str]:
    """The prose before the first block of Python, and its code; or all the text and no code."""
    for block in _BLOCK.finditer(text):
        code = textwrap.dedent(block[2]).strip()
        if block[1].lower() in ("python", "python3", "py") or (not block[1] and does_something(code)):
            return text[: block.start()].strip(), code
    return text.strip(), ""


def first_block(text: str) -> str:
    """In whatever language."""
    block = _BLOCK.search(text)
    return f"{block[2].rstrip()}\n" if block and block[2].strip() else ""


def is_python(code: str) -> bool:
    return bool(_parse(code).body)


def does_something(code: str) -> bool:
    """Tells unlabelled Python from a quoted result or from prose."""
    return bool(calls_in(code))


class Call(NamedTuple):
    name: str
    first: object
    """Its first argument, if that is written out."""
    is_bare: bool


def calls_in(code: str) -> list[Call]:
    return [
        Call(
            getattr(node.func, "attr", "") or getattr(node.func, "id", ""),
            node.args[0].value if node.args and isinstance(node.args[0], ast.Constant) else None,
            not node.args and not node.keywords,
        )
        for node in ast.walk(_parse(code))
        if isinstance(node, ast.Call)
    ]


def selected_in(code: str) -> list[str]:
    """The texts that it tests for with `==`."""
    tests = (n for n in ast.walk(_parse(code)) if isinstance(n, ast.Compare) and isinstance(n.ops[0], ast.Eq))
    sides = (test.comparators[0] for test in tests)
    return [side.value for side in sides if isinstance(side, ast.Constant) and isinstance(side.value, str)]


def opening_of(task: str) -> str:
    """The lines that load the data. Only a block at the very start counts, where no file's text can be."""
    return split_reply(task)[1] if task.startswith(OPEN) else ""


def completed(code: str, opening: str = "") -> str:
    """The script with the opening and the imports that it relies on, and a print if it has none."""
    if _unbound(code) & _bound(_parse(opening)) - _IMPORTS.keys():
        code = f"{opening}\n{code}"
    imports = [_IMPORTS[name] for name in sorted(_unbound(code) & _IMPORTS.keys())]
    return "\n".join([*imports, code, *_missing_prints(_parse(code), _bound(_parse(opening)))])


def _missing_prints(tree: ast.Module, loaded: set[str]) -> list[str]:
    """What was assigned and never used is what the script was for."""
    used = _used(tree)
    if "print" in used or not tree.body or not isinstance(tree.body[-1], ast.Assign):
        return []
    targets = (target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets)
    names = [name for target in targets for name in _stored(target) if name not in loaded | {"_"}]
    results = dict.fromkeys(name for name in names if name not in used or name == names[-1])
    return [f'print("{name}:", {name})' for name in list(results)[-_MOST_PRINTS:]]


def _parse(code: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _stored(tree: ast.AST) -> list[str]:
    return [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _used(tree: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _bound(tree: ast.AST) -> set[str]:
    names = set(_stored(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
    return names


def _unbound(code: str) -> set[str]:
    """Names that a statement reads before any has set them, as in `df = df.dropna()`."""
    bound: set[str] = set()
    unbound: set[str] = set()
    for statement in _parse(code).body:
        own = _bound(statement)
        unbound |= _used(statement) - bound - (set() if isinstance(statement, ast.Assign) else own)
        bound |= own
    return unbound
