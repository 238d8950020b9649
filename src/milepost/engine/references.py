"""Figures by reference: `{{= total:,.2f}}` in an answer or a report is filled in from the Python kernel."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from milepost.engine.run import Run
from milepost.events import Json, ProofRan
from milepost.proof import file_roles
from milepost.proof.references import MARK, references_in
from milepost.sandbox.base import GuestError, Sandbox
from milepost.tools.base import ToolContext, ToolError

_FIELDS = {"submit": "summary", "write_report": "markdown", "write_file": "content", "edit_file": "new"}
_FOR_READERS = (".md", ".markdown", ".txt", ".docx", ".pptx")
FOR_PROGRAMS = (".csv", ".tsv", ".json")
_SECONDS = 60


async def in_arguments(run: Run, name: str, arguments: Json, context: ToolContext) -> Json:
    """A call's arguments, with the references filled in. Source code and templates are left alone."""
    if name == "call_tool" and isinstance(inner := arguments.get("arguments"), dict):
        return arguments | {"arguments": await in_arguments(run, str(arguments.get("name")), inner, context)}
    if name == "python" and str(arguments.get("code")).lstrip().startswith("%rerun"):
        from milepost.engine.rerun import expanded

        return arguments | {"code": expanded(run, arguments["code"])}
    text, suffix = (
        arguments.get(field := _FIELDS.get(name, "")),
        file_roles.suffix(str(arguments.get("path"))),
    )
    if not isinstance(text, str) or (name.endswith("_file") and suffix not in (*_FOR_READERS, *FOR_PROGRAMS)):
        return arguments
    for_a_program = bool(run.settings.output_schema) if name == "submit" else suffix in FOR_PROGRAMS
    return arguments | {field: await filled(run, text, context, for_a_program=for_a_program)}


async def filled(run: Run, text: str, context: ToolContext, *, for_a_program: bool) -> str:
    """Raises ToolError, for the model, if one cannot be worked out."""
    from milepost.proof.calls import REFERENCES

    found = references_in(text)
    if not found:
        return text
    expressions = list(dict.fromkeys(match["expression"].strip() for match in found))
    await _refuse_effects(expressions, context)
    values = dict(zip(expressions, await _evaluated(context.sandbox, expressions), strict=True))
    if errors := [f"{MARK} {each}}}}}: {value['error']}" for each, value in values.items() if value["error"]]:
        advice = (
            "Nothing was done. Define them with python first, or put in backticks what is not a reference."
        )
        raise ToolError("\n".join(["These references could not be filled in:", *errors[:10], advice]))
    texts = {
        each: value.get("text") or written(value["value"], for_a_program) for each, value in values.items()
    }
    logged = [
        {"expression": each, "text": texts[each], "record": values[each]["record"]} for each in expressions
    ]
    run.emit(ProofRan(kind=REFERENCES, key=context.call or f"a{run.state.seq}", data={"references": logged}))
    for match in reversed(found):
        text = text[: match.start()] + texts[match["expression"].strip()] + text[match.end() :]
    return text


async def _refuse_effects(expressions: list[str], context: ToolContext) -> None:
    """A reference is code, and must not be a way round approval."""
    from milepost.tools.risk import python_risk

    for expression in expressions if context.settings.approve != "never" else ():
        code = re.sub(r":[^:()\[\]{}'\"]*$", "", expression)
        unasked = context.settings.approve == "always" and "(" in code
        if unasked or (await python_risk({"code": code}, context)).risk == "high":
            raise ToolError(f"Nothing was done. Put `{code}` in a variable with python, and refer to that.")


async def _evaluated(sandbox: Sandbox, expressions: list[str]) -> list[Json]:
    arguments = {"expressions": expressions, "timeout": _SECONDS}
    try:
        return list(await sandbox.call("kernel.client", "evaluate", arguments, timeout=3 * _SECONDS))
    except GuestError as error:
        raise ToolError(f"The values could not be read from Python: {error}") from None


async def dictionary(sandbox: Sandbox, variable: str) -> Json:
    """A dict in the kernel, whose values are numbers or texts."""
    if not variable.isidentifier():
        raise ToolError("`variable` must be the name of a Python dict.")
    (pairs,) = await _evaluated(sandbox, [f"list(map(list, dict({variable}).items()))"])
    if pairs["error"]:
        raise ToolError(f"{variable} could not be read: {pairs['error']}")
    return {str(key): value for key, value in pairs["value"]}


def written(value: Any, for_a_program: bool) -> str:
    if for_a_program:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        head, rule = [str(name) for name in value["columns"]], ["---"] * len(value["columns"])
        decimals = [_decimals(column) for column in zip(*value["rows"], strict=True)]
        body = [[_cell(cell, decimals[at], at) for at, cell in enumerate(row)] for row in value["rows"]]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
    if isinstance(value, list):
        return ", ".join(written(each, False) for each in value)
    return (
        _number(value, _decimals([value]))
        if isinstance(value, int | float) and not isinstance(value, bool)
        else str(value)
    )


def _decimals(cells: Sequence[object]) -> int:
    """A column that was rounded to one place must not claim a second."""
    fractions = [cell for cell in cells if isinstance(cell, float) and cell % 1]
    return 0 if not fractions else 1 if fractions[1:] and all(round(f, 1) == f for f in fractions) else 2


def _cell(cell: object, decimals: int, column: int) -> str:
    # A whole number that heads its row is a year or a key.
    if isinstance(cell, bool) or not isinstance(cell, int | float) or (column == 0 and not decimals):
        return " ".join(str("" if cell is None else cell).split()).replace("|", "\\|")
    return _number(cell, decimals)


def _number(value: float, decimals: int) -> str:
    if not decimals:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:,.{decimals}f}" if abs(value) >= 1 or not value else f"{value:.3g}"
