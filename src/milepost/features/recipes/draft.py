"""Writes a run's calls down as one script, with its checks and packages."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from milepost.features.recipes.code import literal, parsed, plain_python, python_in, replaced
from milepost.features.recipes.finished_run import FinishedRun, Step
from milepost.features.recipes.format import Manifest, Recipe
from milepost.proof import file_roles

_PIP = re.compile(
    r"(?:(?:python3? +-m|uv) +)?\bpip3? +install((?: +(?:'[^'\n]*'|\"[^\"\n]*\"|(?!\d>)[^\s;&|<>'\")]+))+)"
)
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,-]+\])?(?:[<>=!~][\w.,<>=!~+*-]+)?")
_HELPERS = ("commentary", "fetch", "figure", "sh", "tool", "write_report")
_HEADING = (
    "# Milepost runs this in its sandbox, where it is called milepost_guest and the {{blanks}} are filled in.\n"
    "# Elsewhere, install Milepost and import the same names from milepost.guest.\n"
)
_BOUND_TO_ROWS = {"nrows", "skiprows", "skipfooter", "header"}


def draft(source: FinishedRun, steps: list[Step], packages: tuple[str, ...]) -> Recipe:
    parts, files, tools = [], dict[str, str](), []
    for step in steps:
        name, arguments = step.call.name, step.arguments
        if name in ("write_file", "edit_file"):
            files |= {path: source.text_of(path) for path in step.call.wrote if path in source.files}
        elif name == "python":
            parts.append(_cell(plain_python(step.code), last=step is steps[-1]))
        elif name == "shell":
            parts.append(_command(step.code))
        else:
            given = {k: v for k, v in arguments.items() if k != "purpose" and v is not None}
            plain = all(key.isidentifier() for key in given)
            listed = (
                [f"{key}={literal(value)}" for key, value in given.items()] if plain else [f"**{given!r}"]
            )
            call = f"tool({', '.join([repr(name), *listed])})"
            parts.append(f"print({call})" if step.call.kind == "code" else call)
            tools += [name] if name != "write_report" else []
    script = "\n\n".join(part.strip("\n") for part in parts if part.strip())
    # A program that was handed in is part of the work, and must keep in step with the script's blanks.
    for _ in range(3):
        text = "\n".join([script, *files.values(), *source.checks])
        programs = (p for p in source.handed_in if file_roles.is_source(p) and file_roles.named_in(text, p))
        files |= {path: source.text_of(path) for path in programs if source.text_of(path)}
    for path in filter(file_roles.is_source, source.made):
        if any(file_roles.named_in(command, path) for command in source.checks):
            files.setdefault(path, source.text_of(path))
    manifest = Manifest(
        v=1, goal=source.goal, run=source.run, packages=packages, tools=tuple(dict.fromkeys(tools))
    )
    recipe = Recipe(manifest=manifest, script=script, files=files, checks=checks_from(source.checks))
    # With no sandbox, an absolute path would lead a trial into the run's own files.
    top = rf"(?<![\w/.-])(?:{re.escape(source.stopped.workspace)}|/workspace)(?![\w.-])"
    return recipe.edited(lambda text: re.sub(top, ".", text))


def checks_from(commands: Iterable[str]) -> dict[str, str]:
    checks = {}
    for number, command in enumerate(commands, 1):
        program = python_in(command)
        checks[f"{number}.py" if program else f"{number}.sh"] = program or f"{command.rstrip()}\n"
    return checks


def finished(script: str) -> str:
    """With the imports that it needs and lacks."""
    body = script.removeprefix(_HEADING).strip("\n")

    def lacks(name: str) -> bool:
        used = re.search(rf"(?<![\w.]){name}\(", body)
        return bool(used) and not re.search(rf"(?:import .*|def )\b{name}\b|^{name} =", body, re.M)

    imports = "from milepost_guest import read_table\n" if lacks("read_table") else ""
    if helpers := list(filter(lacks, _HELPERS)):
        imports += f"from milepost_guest.recipes import {', '.join(helpers)}\n"
    return f"{_HEADING}{imports}{body}\n"


def _cell(code: str, *, last: bool) -> str:
    """In a notebook the last expression is shown, and plots end with their cell."""
    body = parsed(code).body
    edits: list[tuple[ast.expr, str]] = []
    if body and isinstance(body[-1], ast.Expr) and _has_a_value(shown := body[-1].value):
        edits.append((shown, f"print({ast.get_source_segment(code, shown)})"))
    code = re.sub(r"(?<![\w.])display\(", "print(", replaced(code, edits))
    code = re.sub(r"\bplt\.show\(\)", 'plt.close("all")', code)
    code = re.sub(r"^sh\(['\"](?:python3? -m )?pip3? install[^;&|\n]*\)$", "", code, flags=re.M)
    if not last and re.search(r"\bplt\.\w+\(|\.plot\b", code) and "plt.close" not in code[-40:]:
        code += '\nimport matplotlib.pyplot\nmatplotlib.pyplot.close("all")'
    return code


def _has_a_value(expression: ast.expr) -> bool:
    acts = r"print|display|sh|exit|main|show|close|write\w*|save\w*|dump|to_(?:csv|excel|json|html|parquet)"
    called = ast.unparse(expression.func).rpartition(".")[2] if isinstance(expression, ast.Call) else ""
    draws = re.search(r"\b(?:plt|ax\w*|fig\w*|plot)\b", ast.unparse(expression))
    # A function of the cell's own is called for what it does.
    own = isinstance(expression, ast.Call) and isinstance(expression.func, ast.Name)
    shows = called in ("len", "round", "sum", "max", "min", "sorted", "float", "int")
    return not draws and not re.fullmatch(acts, called) and (shows or not own)


def _command(command: str) -> str:
    command = _PIP.sub("true", command)
    if re.fullmatch(r"\s*true\b[^;&\n]*(?:&1[^;&\n]*)?\s*", command):
        return ""
    return python_in(command) or f"sh({literal(command.removeprefix('true && '))})"


def packages_of(source: FinishedRun, sandbox: Path) -> tuple[str, ...]:
    """What the run installed, at the versions that its sandbox still has."""
    sites = list(sandbox.glob("private/venv/lib/python*/site-packages"))
    records = (
        folder.name.removesuffix(".dist-info") for site in sites for folder in site.glob("*.dist-info")
    )
    versions = {_normal(name): version for name, _, version in (record.rpartition("-") for record in records)}
    found = {}
    for step in source.steps:
        for match in _PIP.finditer(step.code) if step.call.name in ("shell", "python") else ():
            words = shlex.split(match[1])
            for before, word in zip(["", *words], words, strict=False):
                wanted = _REQUIREMENT.fullmatch(word)
                if wanted and before not in ("-r", "-c", "-e", "-t", "--target"):
                    if version := versions.get(_normal(wanted[1])):
                        found[_normal(wanted[1])] = f"{wanted[1]}{wanted[2] or ''}=={version}"
                    elif not sites and step.call.ok:
                        found[_normal(wanted[1])] = word
    return tuple(found.values())


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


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
