"""A program's statements, and the variables and columns that each one names."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OTHER_LIBRARIES = frozenset({"polars", "sqlite3", "pyarrow", "dask"})
"""They open files without Python's knowing."""
_IN_PLACE = frozenset({"insert", "update", "pop"})


@dataclass
class Statement:
    start: tuple[int, int]
    uses: set[str] = field(default_factory=set)
    sets: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    touches: set[str] = field(default_factory=set)
    """Objects that a call may have changed, unless they are tables or plain values."""
    only_column: str = ""
    words: set[str] = field(default_factory=set)
    """Its names, attributes and texts, among which are the columns that it uses."""
    later: set[str] = field(default_factory=set)
    """The variables that a function which it defines will use when called."""
    other_library: bool = False


class Program:
    def __init__(self, source: str) -> None:
        self.tree = ast.parse(source)
        self.inlined: set[str] = set()
        """Functions such as `main`, whose statements count as the program's own."""
        self.statements = [_read(node, certain) for node, certain in self._flat(self.tree.body, True)]

    def _flat(self, body: list[ast.stmt], certain: bool) -> Iterator[tuple[ast.stmt, bool]]:
        for node in body:
            if isinstance(node, ast.If) and "__name__" in words(node.test):
                yield from self._flat(node.body, certain)
            elif isinstance(node, ast.Try):
                yield from self._flat(node.body, certain)
                for handler in node.handlers:
                    yield from self._flat(handler.body, False)
                yield from self._flat(node.orelse + node.finalbody, certain)
            elif function := self._called(node):
                self.inlined.add(function.name)
                yield from self._flat(function.body, certain)
            else:
                yield node, certain and not isinstance(node, ast.If | ast.Match)

    def _called(self, node: ast.stmt) -> ast.FunctionDef | None:
        if not isinstance(node, ast.Expr | ast.Raise):
            return None
        call = node.value if isinstance(node, ast.Expr) else node.exc
        if isinstance(call, ast.Call) and len(call.args) == 1 and words(call.func) & {"exit", "SystemExit"}:
            call = call.args[0]
        if (
            isinstance(call, ast.Call)
            and isinstance(call.func, ast.Name)
            and not (call.args or call.keywords)
        ):
            for each in self.tree.body:
                if isinstance(each, ast.FunctionDef) and each.name == call.func.id:
                    return None if each.name in self.inlined else each
        return None

    def conditions(self) -> dict[tuple[int | None, ...], str]:
        """The comparisons that select rows, by the lines and columns of the code that applies each."""
        found: dict[tuple[int | None, ...], str] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Subscript):
                test = (
                    node.slice.elts[0]
                    if isinstance(node.slice, ast.Tuple) and node.slice.elts
                    else node.slice
                )
                if any(isinstance(each, ast.Compare) for each in ast.walk(test)):
                    found[node.lineno, node.end_lineno, node.col_offset, node.end_col_offset] = _plain(
                        test, _root(node)
                    )
        return found

    def derivations(self) -> Iterator[tuple[str, set[str]]]:
        """Each column, variable or function that is defined, with the words of its definition."""
        nodes = [node for node in ast.walk(self.tree) if isinstance(node, ast.stmt | ast.Call)]
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
            if isinstance(node, ast.FunctionDef):
                yield node.name, words(node) - {node.name}
            elif isinstance(node, ast.Assign | ast.AugAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    whole = isinstance(getattr(target, "slice", None), ast.Constant | None)
                    if name := target.id if isinstance(target, ast.Name) else _column(target):
                        yield name, words(node.value if whole and isinstance(node, ast.Assign) else node)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                for keyword in node.keywords:
                    if node.func.attr == "assign" and keyword.arg:
                        yield keyword.arg, words(keyword.value)
                    elif node.func.attr == "rename" and isinstance(names := keyword.value, ast.Dict):
                        for old, new in zip(names.keys, names.values, strict=True):
                            yield from ((name, words(old or new)) for name in words(new))


def words(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.add(node.value)
    return found


def _plain(test: ast.expr, table: str) -> str:
    """With `status` for `df["status"]`, where `df` is the table."""
    text = ast.unparse(test)
    for node in ast.walk(test):
        if (name := _column(node)) and ast.unparse(node) == f"{table}[{name!r}]":
            text = text.replace(ast.unparse(node), name)
    return text


def _read(node: ast.stmt, certain: bool) -> Statement:
    statement = Statement((node.lineno, node.col_offset), words=words(node))
    _visit(node, statement, frozenset())
    if isinstance(node, _DEFINITIONS) or isinstance(getattr(node, "value", None), ast.Lambda):
        statement.later, statement.uses = statement.uses, set()
        statement.changes, statement.touches = set(), set()
    if isinstance(node, ast.Assign | ast.AugAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        statement.only_column = _column(targets[0]) if len(targets) == 1 else ""
    if not certain:
        statement.changes, statement.sets = statement.changes | statement.sets, set()
    return statement


def _visit(node: ast.AST, statement: Statement, local: frozenset[str]) -> None:
    """In the order of execution, so that a variable which is set before it is used is not one of `uses`."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        if node.id not in local and not isinstance(node.ctx, ast.Load):
            statement.sets.add(node.id)
        elif node.id not in local and node.id not in statement.sets:
            statement.uses.add(node.id)
    elif isinstance(node, (*_DEFINITIONS, ast.Lambda, *_COMPREHENSIONS)):
        if isinstance(node, _DEFINITIONS) and node.name not in local:
            statement.sets.add(node.name)
        local |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        local |= {e.id for e in ast.walk(node) if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store)}
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            if (getattr(node, "module", None) or alias.name).partition(".")[0] in _OTHER_LIBRARIES:
                statement.other_library = True
                statement.sets.add(alias.asname or alias.name.partition(".")[0])
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
        children.reverse()
    elif isinstance(node, ast.AugAssign) and (name := _root(node.target)) not in statement.sets:
        statement.uses.add(name)
    elif isinstance(node, ast.For):
        children = [node.iter, node.target, *node.body, *node.orelse]
    elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
        statement.changes.add(_root(node))
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        if isinstance(call.func, ast.Attribute):
            in_place = call.func.attr in _IN_PLACE or any(each.arg == "inplace" for each in call.keywords)
            (statement.changes if in_place else statement.touches).add(_root(call.func))
        if _root(call.func) not in ("print", "display"):
            statement.touches.update(each.id for each in call.args if isinstance(each, ast.Name))
    for child in children:
        _visit(child, statement, local)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _column(target: ast.AST) -> str:
    """The name in `df["name"]` or `df.loc[rows, "name"]`."""
    if not isinstance(target, ast.Subscript):
        return ""
    key = target.slice.elts[-1] if isinstance(target.slice, ast.Tuple) and target.slice.elts else target.slice
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""
