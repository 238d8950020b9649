"""Picks the calls that led to a run's result, by following its files and variables backwards."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from milepost.features.recipes import key_figures
from milepost.features.recipes.code import parsed, plain_python
from milepost.features.recipes.finished_run import FinishedRun, Step
from milepost.proof import file_roles

_APPENDS = (
    r">>|['\"]a['\"]|sed -i|tee -a|load_workbook|Document\(['\"]|Presentation\(['\"]|ExcelWriter\([^)]*mode"
)
_READS_ANY = r"\*\.\w|glob|listdir|iterdir"
_CHANGES = {
    "append",
    "extend",
    "insert",
    "update",
    "add",
    "pop",
    "remove",
    "sort",
    "setdefault",
    "execute",
    "sql",
}


def usable(source: FinishedRun) -> list[Step]:
    """The calls that can be made again. Of a Python cell that failed, the part that ran."""
    steps = []
    for step in source.steps:
        if step.call.kind in ("shown", "user") or step.arguments.get("background"):
            continue
        if step.call.ok:
            steps.append(step)
        elif step.call.name == "python" and (line := re.search(r"^Cell line (\d+)", step.call.output, re.M)):
            code = plain_python(step.code)
            ran = [s.end_lineno or 0 for s in parsed(code).body if (s.end_lineno or 0) < int(line[1])]
            if ran:
                steps.append(Step(step.call, {"code": "\n".join(code.split("\n")[: ran[-1]])}))
    return steps


def needed(source: FinishedRun, steps: list[Step], in_files: str, quoted: Iterable[str]) -> list[Step]:
    """`quoted` are the answer's figures. Those that are not `in_files` must be printed."""
    files, names, kept = set(source.deliverables), set[str](), list[Step]()
    unprinted = key_figures.missing(quoted, in_files)
    for step in reversed(steps):
        bound, changed, used = _names(step)
        prints = step.call.kind == "code" and step.call.ok and not _only_shows_a_file(step)
        still = key_figures.missing(unprinted, step.call.output) if prints else unprinted
        # A small number turns up by chance in what a dead end printed.
        tells = any(
            len(re.sub(r"\D", "", f)) > 2 or not source.deliverables for f in set(unprinted) - set(still)
        )
        if not (files & set(step.call.wrote) or tells):
            if not names & (bound | changed):
                continue
            if (imports := _imports(step, names)) is not None:
                kept.append(imports)
                names -= _names(imports)[0]
                continue
        kept.append(step)
        unprinted, names = still, (names - bound) | used
        adds_to = step.call.name == "edit_file" or re.search(_APPENDS, step.code)
        files -= set() if adds_to else set(step.call.wrote)
        files |= set(_read_by(step, steps[: steps.index(step)], source))
    if not kept and not source.deliverables:
        return [step for step in steps if step.call.kind == "code"]
    return kept[::-1]


def _only_shows_a_file(step: Step) -> bool:
    return bool(re.fullmatch(r"\s*(?:cat|head|tail|ls|less)\b[^|;&>]*", step.code))


def _read_by(step: Step, earlier: list[Step], source: FinishedRun) -> Iterator[str]:
    """The files of earlier calls that this one names, itself or through a program that it runs."""
    written = dict.fromkeys(path for other in earlier for path in other.call.wrote)
    text = step.code
    for _ in range(3):
        programs = [p for p in written if file_roles.is_source(p) and file_roles.named_in(text, p)]
        text = "\n".join([step.code, *map(source.text_of, programs)])
    for path in written:
        by_pattern = re.search(_READS_ANY, text) and file_roles.suffix(path) in text
        if path not in step.call.wrote and (file_roles.named_in(text, path) or by_pattern):
            yield path


def _names(step: Step) -> tuple[set[str], set[str], set[str]]:
    """Those that a cell gives a new value, those that it may change, and those that it takes as they were."""
    bound, changed, used = set[str](), set[str](), set[str]()
    for statement in parsed(plain_python(step.code)).body if step.call.name == "python" else ():
        nodes = list(ast.walk(statement))
        stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        loaded = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        local = {n.arg for n in nodes if isinstance(n, ast.arg)}
        for loop in (n for n in nodes if isinstance(n, ast.For | ast.comprehension)):
            local |= {n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)}
        added = {_root(n.target) for n in nodes if isinstance(n, ast.AugAssign)}
        used |= ((loaded - local) | added) - bound
        changed |= (stored - local) | added | set(_changed_in_place(statement))
        if isinstance(statement, ast.Import | ast.ImportFrom):
            bound |= {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.With):
            bound |= stored - local
    return bound, changed, used


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _root(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            method = node.func.attr
            in_place = any(keyword.arg == "inplace" for keyword in node.keywords)
            if in_place or method in _CHANGES or method.startswith(("add_", "set_", "create_")):
                yield _root(node.func)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _imports(step: Step, wanted: set[str]) -> Step | None:
    """A cell's imports alone, if they are all that later cells take from it."""
    body = parsed(plain_python(step.code)).body
    imports = [statement for statement in body if isinstance(statement, ast.Import | ast.ImportFrom)]
    rest = ast.unparse(ast.Module([statement for statement in body if statement not in imports], []))
    bound, changed, _ = _names(Step(step.call, {"code": rest or "pass"}))
    if wanted & (bound | changed):
        return None
    return Step(replace(step.call, wrote=()), {"code": "\n".join(map(ast.unparse, imports))})
