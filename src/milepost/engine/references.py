"""Figures by reference: `{{= total:,.2f}}` in an answer or a report is filled in from the Python kernel."""

from __future__ import annotations

import json
import math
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
_MOST_DECIMALS = 6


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
        forms = _forms(list(zip(*value["rows"], strict=True)))
        body = [[_cell(cell, form) for cell, form in zip(row, forms, strict=True)] for row in value["rows"]]
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
    if isinstance(value, list):
        return ", ".join(written(each, False) for each in value)
    if not _is_number(value):
        return str(value)
    return f"{value:.3g}" if 0 < abs(value) < 1 else f"{value:{_form([value], _decimals([value]))}}"


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _forms(columns: Sequence[Sequence[Any]]) -> list[str]:
    numbers = [list(filter(_is_number, column)) for column in columns]
    forms = [_form(each, _decimals(each)) for each in numbers]
    # A whole number that heads its row is a year or a key.
    return ["", *forms[1:]] if numbers and not _decimals(numbers[0]) else forms


def _decimals(numbers: Sequence[float]) -> int:
    """Two, or three digits of the smallest. A column that was rounded to fewer must not claim more."""
    fractions = [number for number in numbers if math.isfinite(number) and number % 1]
    if not fractions:
        return 0
    most = min(_MOST_DECIMALS, max(2, 2 - math.floor(math.log10(min(map(abs, fractions))))))
    fewer = range(1 if fractions[1:] else 2, most)
    return next((n for n in fewer if all(abs(round(f, n) - f) < 1e-7 for f in fractions)), most)


def _form(numbers: Sequence[float], decimals: int) -> str:
    return f",.{decimals}f" if decimals or any(abs(number) >= 10_000 for number in numbers) else ".0f"


def _cell(cell: Any, form: str) -> str:
    if not (form and _is_number(cell)):
        return " ".join(str("" if cell is None else cell).split()).replace("|", "\\|")
    text = f"{cell:{form}}"
    return text if text.strip("-0.") or not cell else f"{cell:.3g}"
