"""What a recipe's script can call. The modules beside this one prepare its inputs and run it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

__all__ = [
    "answer",
    "commentary",
    "edit_file",
    "fetch",
    "figure",
    "fill",
    "sh",
    "tool",
    "write_file",
    "write_report",
]


def _nobody(request: dict[str, Any]) -> dict[str, Any]:
    if request["kind"] in ("tool", "template", "references"):
        raise RuntimeError("This works only while Milepost runs the script as a recipe.")
    return {"text": ""}


_ask: Callable[[dict[str, Any]], dict[str, Any]] = _nobody


def sh(command: str) -> None:
    """Run a line of bash, and stop the script if it fails."""
    sys.stdout.flush()
    if code := subprocess.run(["bash", "-c", command], check=False).returncode:
        raise RuntimeError(f"Exit code {code}: {command[:200]}")


def tool(name: str, /, **arguments: Any) -> str:
    """Call one of the tools that the recipe declares, and return what it says."""
    answer = _ask({"kind": "tool", "name": name, "arguments": arguments})
    if "error" in answer:
        raise RuntimeError(f"{name}: {answer['error']}")
    return str(answer["text"])


def fetch(url: str, *, full: bool = False) -> str:
    """A page as Markdown. Any other file is saved in downloads/."""
    return tool("fetch", url=url, **({"full": True} if full else {}))


def figure(label: str, value: Any, form: str = "") -> str:
    """Name a main figure, which the receipt compares with the last run's. Returns it as text."""
    number = float(value)
    text = format(value, form) if form else f"{number:,.0f}" if number.is_integer() else f"{number:,.2f}"
    _ask({"kind": "figure", "label": str(label), "text": text, "value": number})
    return text


def write_report(path: str, markdown: str | None = None, /, **values: Any) -> None:
    """Write a document from Markdown, or from the recipe's report.md with its {blanks} filled in."""
    if markdown is None:
        markdown = _ask({"kind": "template"})["text"].format(**values)
    tool("write_report", path=str(path), markdown=markdown)


def fill(text: str, *, for_a_program: bool = False) -> str:
    """The text with each `{{= expression}}` worked out from the script's variables."""
    from ..kernel.expressions import formatted, note_table, split
    from ..record.recorder import recorder

    caller, values = sys._getframe(1), {}
    for expression in _ask({"kind": "references", "text": text})["expressions"]:
        source, spec = split(expression)
        code = compile(source, "<reference>", "eval")
        if not recorder.idle:
            recorder.step().statement.uses.update(code.co_names)
        note_table(value := eval(code, caller.f_globals | caller.f_locals))
        values[expression] = formatted(value, spec)
    text = str(_ask({"kind": "fill", "text": text, "values": values, "for_a_program": for_a_program})["text"])
    recorder.printed(text)
    return text


def answer(text: str, *, add: bool = False) -> None:
    """The run's answer, in place of what the script prints. With `add`, it follows the answer so far."""
    _ask({"kind": "answer", "text": str(text), "add": add})


def write_file(path: str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def edit_file(path: str, old: str, new: str) -> None:
    if old not in (text := Path(path).read_text("utf-8")):
        raise RuntimeError(f"{path} does not hold the text to replace: {old[:200]}")
    write_file(path, text.replace(old, new))


def commentary(instruction: str, facts: str) -> str:
    """A few sentences that a model writes afresh from `facts`. Empty when none can be had."""
    return str(_ask({"kind": "commentary", "instruction": instruction, "facts": str(facts)})["text"])
