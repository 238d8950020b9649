"""A run's two programs: the actor's calls that its result depends on, and each auditor's."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from milepost import record
from milepost.engine.references import FOR_PROGRAMS
from milepost.features.recipes import key_figures
from milepost.features.recipes.code import literal, parsed, plain_python, python_in, replaced
from milepost.features.recipes.finished_run import Audit, FinishedRun, Step
from milepost.features.recipes.format import Manifest, Query, Recipe
from milepost.features.recipes.packages import without_installing
from milepost.guest.recipes import __all__ as helpers
from milepost.proof import file_roles
from milepost.proof.needed import Effects, needed
from milepost.proof.references import references_in

_HEADING = (
    "# Milepost runs this in its sandbox, where it is called milepost_guest and the {{blanks}} are filled in.\n"
    "# Elsewhere, install Milepost and import the same names from milepost.guest.\n"
)
_BOUND_TO_ROWS = {"nrows", "skiprows", "skipfooter", "header"}
_UNSEEN = {"other_program", "other_library", "failed"}


def calls_behind(source: FinishedRun, outputs: Collection[str], unprinted: Iterable[str]) -> list[Step]:
    """`unprinted` are figures of a typed answer that are in no file, so the call that printed each is needed."""
    steps = source.with_answers(source.steps)
    wanted, left = list(source.answers), list(unprinted) if source.is_typed else []
    for step in reversed(source.steps):
        still = key_figures.missing(left, step.call.output) if step.call.kind == "code" else left
        wanted += [step] if len(still) < len(left) else []
        left = still
    effects = [Effects(_effects(source, step), step in wanted) for step in steps]
    kept = [steps[place] for place in needed(effects, outputs) if steps[place] not in source.answers]
    return kept or ([] if outputs else [step for step in source.steps if step.call.kind == "code"])


def files_read(source: FinishedRun, steps: Sequence[Step]) -> list[str]:
    every = source.with_answers(steps)
    return list(
        dict.fromkeys(path for step in every for each in _effects(source, step) for path in each.read)
    )


def _effects(source: FinishedRun, step: Step) -> list[record.Step]:
    """Where the record cannot see a program, it may have read any file that it names, and added to what it wrote."""
    own, read = step.record, list[str]()
    if step.call.name in ("edit_file", "edit_workbook"):
        read = list(step.call.wrote)
    elif step.call.name not in ("write_file", "submit") and (
        step.call.name != "python" or _UNSEEN & {*own.unfollowed}
    ):
        known = [*source.handed_in, *(path for other in source.steps for path in other.call.wrote)]
        programs = [p for p in known if file_roles.is_source(p) and file_roles.named_in(step.code, p)]
        text = "\n".join([step.code, *map(source.text_of, programs)])
        patterns = [f"*{file_roles.suffix(path)}" in text for path in known]
        read = [p for p, alike in zip(known, patterns, strict=True) if alike or file_roles.named_in(text, p)]
        read = [p for p in read if step.call.name != "write_report" or p not in step.call.wrote]
    return [record.Step(read=tuple(read)), *step.referred, *own.steps, record.Step(wrote=step.call.wrote)]


def draft(source: FinishedRun, steps: Sequence[Step], packages: tuple[str, ...]) -> Recipe:
    files = {p: source.text_of(p) for p in files_read(source, steps) if file_roles.is_source(p)}
    # A module that is imported, and a check's own program, are in no record.
    text = "\n".join([*(step.code for step in steps), *files.values(), *source.checks])
    modules = {
        name.partition(".")[0] for name in _imported(text for text in (*map(_python, steps), *files.values()))
    }
    for path in filter(file_roles.is_source, source.files):
        if path.removesuffix(".py") in modules or file_roles.named_in(text, path):
            files[path] = source.text_of(path)
    calls = [
        s
        for s in steps
        if "snapshot" not in s.data and not (s.call.kind == "typed" and files.keys() & s.call.wrote)
    ]
    script = _program(source.with_answers(calls), source.steps, shows=source.is_typed)
    tools = (s.call.name for s in calls if s.call.kind != "typed" and s.call.name not in ("python", "shell"))
    audits = {f"{number}.py": _sliced(audit) for number, audit in enumerate(source.audits, 1)}
    manifest = Manifest(
        v=2,
        goal=source.goal,
        run=source.run,
        packages=packages,
        tools=tuple(dict.fromkeys(tools)),
        audit_queries=tuple(
            query_of(step).but(audit=name) for name, own in audits.items() for step in own if step.call.query
        ),
    )
    recipe = Recipe(
        manifest=manifest,
        script=script,
        files={path: text for path, text in files.items() if text},
        checks=checks_from(source.checks),
        audit={
            name: finished(_program([s for s in own if not s.call.query], audit.steps, shows=True))
            for (name, own), audit in zip(audits.items(), source.audits, strict=True)
        },
    )
    # With no sandbox, an absolute path would lead a trial into the run's own files.
    top = rf"(?<![\w/.-])(?:{re.escape(source.stopped.workspace)}|/workspace)(?![\w.-])"
    return recipe.edited(lambda text: re.sub(top, ".", text))


def query_of(step: Step) -> Query:
    reads = step.data.get("snapshot", {}).get("reads", "")
    return Query(
        reads=reads, tool=step.call.name, arguments=step.arguments, path=(step.call.query or {}).get("path")
    )


def _sliced(audit: Audit) -> list[Step]:
    """One that retyped its values may have taken them from anything that it printed."""
    if not audit.variable or any(step.call.name == "shell" for step in audit.steps):
        return audit.steps
    effects = [
        Effects(s.record.steps, s.call.name != "python" or bool(s.record.wrote or s.record.calculations))
        for s in audit.steps
    ]
    return [audit.steps[place] for place in needed(effects, variables=[audit.variable])]


def _program(steps: Sequence[Step], every: Sequence[Step], *, shows: bool) -> str:
    """With the imports of the calls that were left out, which no record holds."""
    body = "\n\n".join(filter(None, (_statements(step, shows=shows).strip("\n") for step in steps)))
    words, imports = (
        set(re.findall(r"\w+", body + "".join(s.code for s in every if s.referred))),
        dict[str, None](),
    )
    for node in (node for step in every if step not in steps for node in parsed(_python(step)).body):
        if isinstance(node, ast.Import | ast.ImportFrom) and words & _bound(node):
            imports[ast.unparse(node)] = None
    return "\n".join([*(line for line in imports if line not in body.split("\n")), body])


def _statements(step: Step, *, shows: bool) -> str:
    name = step.call.name
    if name == "python":
        return _cell(step, shows=shows)
    if name == "submit":
        text = f"fill({literal(step.call.text)})"
        return f"print({text})" if shows else f"answer({text}, add=True)"
    if name == "shell":
        command = without_installing(step.code)
        return command and (python_in(command) or f"sh({literal(command)})")
    given = {key: value for key, value in step.arguments.items() if key != "purpose" and value is not None}
    program = ", for_a_program=True" * (file_roles.suffix(str(given.get("path"))) in FOR_PROGRAMS)
    texts = {
        key: f"fill({literal(value)}{program})"
        if step.referred and references_in(str(value))
        else literal(value)
        for key, value in given.items()
    }
    if name in ("write_file", "edit_file"):
        return f"{name}({', '.join(texts[key] for key in ('path', 'content', 'old', 'new') if key in texts)})"
    listed = [
        f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}" for key, text in texts.items()
    ]
    call = f"tool({', '.join([repr(name), *listed])})"
    return f"print({call})" if shows and step.call.kind == "code" and not step.call.wrote else call


def _python(step: Step) -> str:
    """Of a cell that failed, the part that ran."""
    code = plain_python(step.code) if step.call.name == "python" else ""
    if step.call.ok:
        return code
    failed = re.search(r"^Cell line (\d+)", step.call.output, re.M)
    ran = [end for s in parsed(code).body if (end := s.end_lineno or 0) < (int(failed[1]) if failed else 0)]
    return "\n".join(code.split("\n")[: max(ran, default=0)])


def _cell(step: Step, *, shows: bool) -> str:
    """In a notebook the last expression is shown, and plots end with their cell."""
    body = parsed(code := _python(step)).body
    was_shown = (
        shows
        and step.call.ok
        and step.record.steps
        and step.record.steps[-1].printed
        and not step.record.steps[-1].wrote
    )
    if was_shown and isinstance(last := body[-1] if body else None, ast.Expr):
        shown = ast.get_source_segment(code, last.value) or ""
        code = (
            code
            if shown.startswith(("print(", "display("))
            else replaced(code, [(last.value, f"print({shown})")])
        )
    code = "\n".join(
        line for line in code.split("\n") if not line.startswith("sh(") or without_installing(line[4:-2])
    )
    return code + '\nimport matplotlib.pyplot\nmatplotlib.pyplot.close("all")' * (
        "plt." in code or ".plot" in code
    )


def _bound(node: ast.Import | ast.ImportFrom) -> set[str]:
    return {alias.asname or alias.name.partition(".")[0] for alias in node.names}


def _imported(programs: Iterable[str]) -> Iterator[str]:
    for node in (node for program in programs for node in ast.walk(parsed(program))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from [getattr(node, "module", None) or alias.name for alias in node.names]


def checks_from(commands: Iterable[str]) -> dict[str, str]:
    checks = {}
    for number, command in enumerate(commands, 1):
        program = python_in(command)
        checks[f"{number}.py" if program else f"{number}.sh"] = program or f"{command.rstrip()}\n"
    return checks


def finished(script: str) -> str:
    """With the imports that it needs and lacks. A variable of its own may have taken a helper's name."""
    body = script.removeprefix(_HEADING).strip("\n")

    def lacks(name: str) -> bool:
        return bool(re.search(rf"(?<![\w.]){name}\(", body)) and not re.search(
            rf"(?:import .*|def )\b{name}\b", body
        )

    imports = "from milepost_guest import read_table\n" * lacks("read_table") + "display = print\n" * lacks(
        "display"
    )
    taken = {n.id for n in ast.walk(parsed(body)) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    used = list(filter(lacks, helpers))
    for name in taken.intersection(used):
        body = re.sub(rf"(?<![\w.]){name}\(", f"recipe_{name}(", body)
    if used:
        names = (f"{name} as recipe_{name}" if name in taken else name for name in used)
        imports += f"from milepost_guest.recipes import {', '.join(names)}\n"
    return f"{_HEADING}{imports}{body}\n"


def is_bound_to_rows(call: ast.Call) -> bool:
    """A load that names a row, which next month's file will have elsewhere."""
    reader = ast.unparse(call.func).rpartition(".")[2]
    return reader in ("read_excel", "read_csv", "parse") and any(
        keyword.arg in _BOUND_TO_ROWS
        and ast.unparse(keyword.value) not in ("0", "None")
        and not any(isinstance(node, ast.Name) and node.id != "range" for node in ast.walk(keyword.value))
        for keyword in call.keywords
    )


def loading_by_content(code: str, headers: list[list[str]]) -> str:
    """With `read_table` for each load that is bound to rows. `headers` are the names that it gives by itself."""
    edits: list[tuple[ast.expr, str]] = []
    for call in ast.walk(parsed(code)):
        if isinstance(call, ast.Call) and call.args and is_bound_to_rows(call):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            sheet = given.get("sheet_name", call.args[1] if len(call.args) > 1 else None)
            arguments = [ast.get_source_segment(code, call.args[0]) or ""]
            arguments += [f"sheet={ast.unparse(sheet)}"] if sheet and ast.unparse(sheet) != "0" else []
            renames = "names" in given and ast.unparse(given["names"]) not in map(repr, headers)
            names = f".set_axis({ast.unparse(given['names'])}, axis=1)" if renames else ""
            edits.append((call, f"read_table({', '.join(arguments)}){names}"))
    if not edits:
        return code
    imported = re.search(r"import .*\bread_table\b", code)
    return ("" if imported else "from milepost_guest import read_table\n") + replaced(code, edits)
