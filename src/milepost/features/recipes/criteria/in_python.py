"""The criteria of a Python program, read from its syntax tree. A name stands for all that is ever given to it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator

from milepost.features.recipes.code import parsed
from milepost.features.recipes.criteria.criterion import Criterion, expression, names, piece
from milepost.features.recipes.criteria.in_queries import in_query
from milepost.guest.kernel.expressions import split
from milepost.proof.references import references_in

UNKNOWN = "_unknown_"
"""Stands for what is filled in when the program runs."""
_PIECES = {"find": "{}", "count": "{}", "contains_any": "{}"}
_PIECES |= {"startswith": "^{}", "starts_with": "^{}", "endswith": "{}$", "ends_with": "{}$"}
_REGULAR = dict.fromkeys(["contains", "search", "findall", "finditer", "extract", "extractall"], "{}")
_REGULAR |= {"match": "^{}", "fullmatch": "^{}$"}
_WHOLE = {"isin", "is_in", "eq", "ne"}
_QUERIES = {"query", "eval", "sql", "execute", "read_sql", "read_sql_query"}
_COMMANDS = {"sh", "system", "run", "check_output", "getoutput", "popen"}
_FOLDING = {"lower", "upper", "casefold", "title", "capitalize", "to_lowercase", "to_uppercase"}
_PASSING = {"compile", "escape", "join", "list", "tuple", "set", "frozenset", "sorted", "map", "dedent"}
_KEEPING = {"keys", "values", "items", "strip", "format", *_FOLDING}


class PythonReader:
    def __init__(self, code: str, in_shell: Callable[[str], Iterator[Criterion]]) -> None:
        self._in_shell, self._nodes = in_shell, list(ast.walk(parsed(code)))
        for text in [node.value for node in self._nodes if isinstance(node, ast.Constant)]:
            for found in references_in(text) if isinstance(text, str) else ():
                self._nodes += ast.walk(parsed(split(found["expression"].strip())[0]))
        self._functions = {node.name: node for node in self._nodes if isinstance(node, ast.FunctionDef)}
        self._uses_sqlite = any(isinstance(n, ast.alias) and n.name == "sqlite3" for n in self._nodes)
        self._given: defaultdict[str, list[ast.expr]] = defaultdict(list)
        # A loop is unpacked once it is known what it goes through.
        for node in sorted(self._nodes, key=lambda node: isinstance(node, ast.For | ast.comprehension)):
            self._follow(node)

    def criteria(self) -> Iterator[Criterion]:
        for node in self._nodes:
            # A whole statement is known for SQL by itself, however it reaches the database.
            if isinstance(text := _spelt(node), str) and {"select", "from"} <= names(text.split()):
                yield from in_query(text, like_in_any_case=self._uses_sqlite)
            match node:
                case ast.Constant(value=str() | int() as value) if not isinstance(value, bool):
                    yield Criterion(str(value), is_a_number=isinstance(value, int))
                case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                    yield from self._whole(right, left)
                    yield from self._whole(left, right)
                case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
                    yield from self._whole(right, left)
                    if "columns" not in (about := self._about(right)) and not self._constants(right):
                        yield from (piece(text, about, bool(about & _FOLDING)) for text in self._texts(left))
                case ast.Call():
                    yield from self._in_call(node)

    def _follow(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._give(target, value)
            case ast.AnnAssign(target, value=ast.expr() as value) | ast.NamedExpr(target, value):
                self._give(target, value)
            case ast.For(target, rows) | ast.comprehension(target, rows):
                for value in self._items(rows):
                    self._give(target, value)
            case ast.Call(ast.Name(name), arguments) if name in self._functions:
                self._pass(self._functions[name], arguments)
            case ast.Call(ast.Attribute(rows, "apply" | "map"), [ast.Lambda() as function, *_]):
                self._pass(function, [rows])
            case ast.Call(ast.Attribute(rows, "apply" | "map"), [ast.Name(name), *_]) if (
                name in self._functions
            ):
                self._pass(self._functions[name], [rows])
            case ast.Call(ast.Attribute(attr="assign"), keywords=keywords):
                for keyword in keywords:
                    self._given[keyword.arg or ""].append(keyword.value)

    def _pass(self, function: ast.FunctionDef | ast.Lambda, arguments: list[ast.expr]) -> None:
        for parameter, value in zip(function.args.args, arguments, strict=False):
            self._given[parameter.arg].append(value)

    def _give(self, target: ast.expr, value: ast.expr) -> None:
        match target:
            case ast.Name(name) | ast.Subscript(slice=ast.Constant(str(name))):
                self._given[name].append(value)
            case ast.Tuple(targets):
                paired = isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(targets)
                for at, each in enumerate(targets):
                    self._give(each, value.elts[at] if paired else value)  # type: ignore[attr-defined]

    def _items(self, rows: ast.expr) -> list[ast.expr]:
        """What a loop gets, if that is spelt out. Otherwise what it goes through."""
        method = _called(rows) if isinstance(rows, ast.Call) else ""
        held = rows.func.value if method in ("items", "values") and _is_a_method(rows) else rows  # type: ignore[attr-defined]
        found: list[ast.expr] = []
        for each in self._given.get(held.id, []) if isinstance(held, ast.Name) else [held]:
            if isinstance(each, ast.Dict):
                pairs = [(key, value) for key, value in zip(each.keys, each.values, strict=True) if key]
                found += [ast.Tuple([*p]) if method == "items" else p[method == "values"] for p in pairs]
            elif isinstance(each, ast.List | ast.Tuple):
                found += each.elts
        return found or [rows]

    def _reached(self, start: ast.expr, onward: Callable[[ast.AST], list[ast.expr]]) -> Iterator[ast.expr]:
        pending, seen = [start], set[ast.expr]()
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                pending += self._given.get(_name_of(node), []) + onward(node)

    def _constants(self, node: ast.expr) -> list[str | int]:
        found = map(_spelt, self._reached(node, _holders))
        return [each for each in found if each is not None]

    def _texts(self, node: ast.expr) -> list[str]:
        return [each for each in self._constants(node) if isinstance(each, str)]

    def _about(self, node: ast.expr) -> frozenset[str]:
        return names(filter(None, map(_name_of, self._reached(node, _receivers))))

    def _whole(self, values: ast.expr, subject: ast.expr) -> Iterator[Criterion]:
        about = self._about(subject)
        for value in self._constants(values):
            yield Criterion(str(value), about, "", bool(about & _FOLDING), isinstance(value, int))

    def _in_call(self, call: ast.Call) -> Iterator[Criterion]:
        name, given = _called(call), [*call.args, *(keyword.value for keyword in call.keywords)]
        if name in _QUERIES:
            for text in (text for each in given for text in self._texts(each)):
                yield from in_query(text, like_in_any_case=self._uses_sqlite)
        elif name in _COMMANDS and given:
            yield from (each for text in self._texts(given[0]) for each in self._in_shell(text))
        elif isinstance(call.func, ast.Attribute) and given:
            if name in _WHOLE:
                yield from self._whole(given[0], call.func.value)
            elif name in _PIECES or name in _REGULAR:
                yield from self._in_search(call, call.func.value, given)

    def _in_search(self, call: ast.Call, receiver: ast.expr, given: list[ast.expr]) -> Iterator[Criterion]:
        if _name_of(receiver) == "re":
            sought, subject = given[0], given[1 if given[1:] else 0]
        elif "compile" in self._about(receiver):
            sought, subject = receiver, given[0]
        else:
            sought, subject = given[0], receiver
        if "columns" in (about := self._about(subject)):
            return
        calls = [call, *(each for each in self._reached(sought, _holders) if isinstance(each, ast.Call))]
        options = {ast.unparse(keyword) for keyword in call.keywords}
        flags = {node.attr for each in calls for node in ast.walk(each) if isinstance(node, ast.Attribute)}
        any_case = bool(about & _FOLDING or flags & {"I", "IGNORECASE"} or "case=False" in options)
        name = _called(call)
        is_plain = name in _PIECES or "escape" in flags or bool(options & {"regex=False", "literal=True"})
        form = (_PIECES | _REGULAR)[name]
        for text in self._texts(sought):
            yield from (
                [piece(text, about, any_case, form)] if is_plain else expression(text, about, any_case, form)
            )


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _is_a_method(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)


def _name_of(node: ast.expr) -> str:
    """Of a variable, an attribute or a column."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(
            slice=ast.Constant(str(name)) | ast.Tuple([_, ast.Constant(str(name))])
        ) | ast.Call(ast.Attribute(attr="get" | "col"), [ast.Constant(str(name)), *_]):
            return name
    return ""


def _spelt(node: ast.AST) -> str | int | None:
    match node:
        case ast.Constant(value=str() | int() as value) if not isinstance(value, bool):
            return value
        case ast.JoinedStr(parts):
            return "".join(str(each.value) if isinstance(each, ast.Constant) else UNKNOWN for each in parts)
    return None


def _holders(node: ast.AST) -> list[ast.expr]:
    """The expressions whose constants may end up in this one's value."""
    match node:
        case ast.List(inner) | ast.Tuple(inner) | ast.Set(inner):
            return inner
        case ast.Dict(keys):
            return [key for key in keys if key]
        case ast.BinOp(left, ast.Add() | ast.Mod(), right) | ast.IfExp(_, left, right):
            return [left, right]
        case ast.ListComp(each) | ast.GeneratorExp(each) | ast.SetComp(each) | ast.Starred(each):
            return [each]
        case ast.Call(args=[_, *_] as arguments) if _called(node) in _PASSING:
            return [arguments[0 if _called(node) == "compile" else -1]]
        case ast.Call(ast.Attribute(held, method)) if method in _KEEPING:
            return [held]
    return []


def _receivers(node: ast.AST) -> list[ast.expr]:
    """What this expression's value is taken from, without the conditions that pick its rows."""
    match node:
        case ast.Attribute(held) | ast.Subscript(held) | ast.Call(ast.Attribute() as held):
            return [held]
        case ast.Call(args=inner) | ast.BoolOp(values=inner):
            return inner
        case ast.BinOp(left, _, right):
            return [left, right]
    return []
