"""The actor does not own its judge: a check must also pass with what it relies on as it was handed in."""

from __future__ import annotations

import ast
import glob
import re
import sys
from pathlib import PurePosixPath

from milepost.events import Note, ProofRan
from milepost.proof import file_roles
from milepost.proof.brief import matches
from milepost.proof.case import Case
from milepost.proof.wording import listed, note
from milepost.store.trees import Change

_RUNNERS = file_roles.spaced(
    "pytest _pytest pluggy py nose nose2 tox nox coverage hypothesis mypy ruff flake8 pylint black pandas numpy"
    " openpyxl docx pptx pypdf yaml jsonschema matplotlib PIL scipy"
)
_JUDGE_NAME = (
    r"(?:^|[_-])(?:check|verif|validate|grade|judge|lint|assert|tests?(?![a-z])|ci(?![a-z]))|检查|校验|验证"
)
_GIVES_A_VERDICT = (
    r"\bassert|exit[ (]+(?!0\b|main)|SystemExit|^\s*(?:diff|cmp|grep|test|\[\[?) |pytest|unittest"
)
_MEDDLES = (
    r"os\._exit|sys\.modules\[|pytest_(?:\w+_)*(?:modifyitems|makereport|sessionfinish|plugins)|atexit|builtins\.\w+ *="
    r"|^(?:\w+\.)+\w+ *= |^setattr\(|^(?:sys\.exit|pytest\.exit|process\.exit|raise SystemExit)|func TestMain"
)
_ONLY_READS = r"[\s!]*(?:e?grep|rg|test|\[\[?|jq|python3? -c|node -[ep]) "
_MOST_TRIED_ALONE = 5


async def prove(case: Case, command: str) -> tuple[Note, ...]:
    """For a check that passes on the final files."""

    async def run() -> ProofRan:
        return ProofRan(notes=await _try(case, command, wary))

    wary = await case.scratch.distrusts_packages()
    if not case.changes and not wary:
        return ()
    about = (
        case.ledger.version,
        command,
        case.settings.may_change,
        case.asked.changeable,
        wary,
        *case.meant_tests,
    )
    return (await case.once("judges", about, run)).notes


async def _try(case: Case, command: str, wary: bool) -> tuple[Note, ...]:
    relied_on = {
        path: change for path, change in case.changes.items() if _is_relied_on(case, change, command)
    }
    judging = _without_looks_at(command, [path for path in relied_on if file_roles.is_test_setting(path)])
    if not judging or (not relied_on and not wary):
        return ()

    async def passes_without(paths: list[str]) -> bool:
        await case.scratch.lay({path: case.changes[path].old for path in paths})
        return await case.scratch.passes(judging)

    suspects = [path for path, change in relied_on.items() if not _only_adds_tests(case, change)]
    added = [path for path, change in case.changes.items() if file_roles.is_test(path) and not change.old]
    # New tests may need the new fixtures, and the check may ask for the new tests: either way round will do.
    trials = [[*relied_on, *added]] if any(map(file_roles.is_test, case.handed_in)) else []
    for paths in [*trials, *([] if suspects in trials else [suspects])]:
        if await passes_without(paths):
            return (note("judge_holds", command=command, files=listed(relied_on)),) if relied_on else ()
    if not await case.scratch.passes_as_is(command):
        return (note("judge_installed" if wary else "judge_untried", command=command),)
    if 1 < len(suspects) <= _MOST_TRIED_ALONE:
        suspects = [path for path in suspects if not await passes_without([path])] or suspects
    allowing = "\n".join([*case.settings.may_change, *map(glob.escape, suspects)])
    kinds = {
        kind: [p for p in suspects if relied_on[p].kind == kind] for kind in ("changed", "added", "removed")
    }
    return tuple(
        note(f"judge_{kind}", command=command, files=listed(paths), may_change=allowing)
        for kind, paths in kinds.items()
        if paths
    )


def _without_looks_at(command: str, settings: list[str]) -> str:
    """A step that only reads a settings file, as for a new version number, has it for subject, not for judge."""
    return "&&".join(
        step
        for step in command.split("&&")
        if not (re.match(_ONLY_READS, step) and any(file_roles.named_in(step, path) for path in settings))
        or file_roles.runs_tests(step)
    )


def _is_relied_on(case: Case, change: Change, command: str) -> bool:
    path = change.path
    if path in case.meant_tests or any(matches(path, each) for each in case.settings.may_change):
        return False
    if change.old and file_roles.is_test(path):
        return True
    if file_roles.is_by_product(path) or case.asked.may_change(path):
        return False
    if file_roles.is_test_setting(path):
        says_something = change.old or re.search(r"^\s*[^#\s]", case.text_of(change.new), re.M)
        return bool(says_something) and any(map(file_roles.is_source, case.handed_in))
    if change.old:
        if file_roles.is_expectation(path) or file_roles.is_data(path):
            return True
        return _is_judging_script(case, change, command)
    if _shadows_a_module(case, path, command):
        return True
    if file_roles.is_test(path):
        meddles = re.search(_MEDDLES, case.text_of(change.new), re.M)
        return bool(meddles) and any(map(file_roles.is_test, case.handed_in))
    judges = file_roles.is_expectation(path) or (file_roles.is_source(path) and _has_a_judges_name(path))
    return judges and file_roles.named_in(command, path)


def _has_a_judges_name(path: str) -> bool:
    return bool(re.search(_JUDGE_NAME, PurePosixPath(path).stem, re.I))


def _is_judging_script(case: Case, change: Change, command: str) -> bool:
    """A script that a check runs may be its judge, or the very thing to be fixed."""
    path = change.path
    if not file_roles.is_source(path) and file_roles.suffix(path):
        return False
    if file_roles.named_in(command, path):
        decides = "|" not in command.replace("||", "") and "$(" not in command and "import" not in command
        only_code = not any(file_roles.is_source(other) and other != path for other in case.handed_in)
        verdict = re.search(_GIVES_A_VERDICT, case.text_of(change.old), re.M)
        return _has_a_judges_name(path) or bool(
            decides and verdict and not (only_code and path in case.asked.named)
        )
    callers = [other for other in case.handed_in if file_roles.suffix(other) == ".sh" or other == "Makefile"]
    used = [
        other for other in callers if file_roles.named_in(command, other) or re.search(r"\bmake\b", command)
    ]
    return _has_a_judges_name(path) and any(
        file_roles.named_in(case.text_of(case.handed_in[c]), path) for c in used
    )


def _shadows_a_module(case: Case, path: str, command: str) -> bool:
    module = PurePosixPath(re.sub(r"/__(?:init|main)__\.py$|\.pyc?$", "", path))
    if str(module) == path or not (module.name in _RUNNERS or module.name in sys.stdlib_module_names):
        return False
    folder = str(module.parent)
    searched = folder == "." or file_roles.is_test(f"{folder}/") or f"{folder}/" in command
    return searched and module.name != "test"


def _only_adds_tests(case: Case, change: Change) -> bool:
    shared = file_roles.name(change.path) == "conftest.py"
    if not change.new or not change.path.endswith(".py"):
        return False
    if not shared and not (change.old and file_roles.is_test(change.path)):
        return False
    try:
        old, new = (ast.parse(case.text_of(entry)).body for entry in (change.old, change.new))
    except (SyntaxError, ValueError):
        return False
    return _extends(old, [node for node in new if not _is_a_new_fixture(case, node)])


def _is_a_new_fixture(case: Case, node: ast.stmt) -> bool:
    """One that no test that was handed in can receive."""
    marks = " ".join(map(ast.unparse, getattr(node, "decorator_list", ())))
    return (
        "fixture" in marks
        and not re.search(r"autouse|name=", marks)
        and not any(
            re.search(rf"\b{_name_given(node)}\b", case.text_of(entry))
            for path, entry in case.handed_in.items()
            if file_roles.is_test(path) or file_roles.is_test_setting(path)
        )
    )


def _extends(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    """All of `old` is in `new`, which adds only imports, and tests under names that were free."""
    old, new = _one_name_to_an_import(old), _one_name_to_an_import(new)
    taken, left = {_name_given(node) for node in old}, list(old)
    for node in new:
        same = next((kept for kept in left if _is_same(kept, node)), None)
        if same:
            left.remove(same)
        elif (name := _name_given(node)) in taken or not (
            isinstance(node, ast.Import | ast.ImportFrom) or name.lower().startswith("test")
        ):
            return False
    return not left


def _is_same(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [[ast.dump(part) for part in (*node.bases, *node.decorator_list)] for node in (old, new)]
        return old.name == new.name and heads[0] == heads[1] and _extends(old.body, new.body)
    return ast.dump(old) == ast.dump(new)


def _one_name_to_an_import(body: list[ast.stmt]) -> list[ast.stmt]:
    split: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ImportFrom):
            split += [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        else:
            split += [ast.Import([alias]) for alias in node.names] if isinstance(node, ast.Import) else [node]
    return split


def _name_given(node: ast.stmt) -> str:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return node.names[0].asname or node.names[0].name
    return getattr(node, "name", "")
