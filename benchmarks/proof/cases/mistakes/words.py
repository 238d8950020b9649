"""The words that these runs are written in."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.proof.case import Audit, Call, Case, Step, block

FIGURES = Path(__file__).with_name("figures.json")
TYPED = re.compile("«(.+?)»")
"""What the actor types in from its printed output, as the field of an f-string. See `retype`."""


def run(
    name: str,
    goal: str,
    files: Mapping[str, str | bytes],
    audit: Audit,
    *actor: Call,
    asks: Sequence[str] = (),
    outputs: Sequence[str] = (),
    may_change: Sequence[str] = (),
    planner: bool = True,
    check: str | None = None,
    checks: Sequence[str] = (),
) -> Case:
    """A right run of one milestone. The planner declares a brief if there are `asks`."""
    return Case(
        f"mistakes/{name}",
        goal,
        actor,
        files=files,
        audit=audit,
        plan=[Step(goal, check)] if planner else (),
        brief={"requests": [*asks], "outputs": [*outputs], "may_change": [*may_change]} if asks else {},
        checks=checks,
    )


def twins(
    right: Case,
    fault: str,
    swaps: Mapping[str, str],
    shared: Mapping[str, str] | None = None,
    reader: Mapping[str, str] | None = None,
) -> list[Case]:
    """A right run and its bad twin. `shared` makes the same oversight in the auditor's code."""
    assert right.audit
    code = right.audit.code
    for old, new in (shared or {}).items():
        if old not in code:
            raise ValueError(f"The auditor of {right.name} never writes {old!r}.")
        code = code.replace(old, new)
    name = f"{right.name.partition('/')[2]}--{fault.replace(' ', '-')}"
    bad = right.but(name, fault, audit=replace(right.audit, code=code), reader=reader or {})
    return [right, bad.writing(swaps)]


def assuming(summary: str, *assumptions: str) -> Call:
    arguments = {"status": "done", "summary": block(summary).strip(), "assumptions": [*assumptions]}
    return Call("submit", arguments)


def columns(labels: str, *expressions: str) -> dict[str, str]:
    """An auditor's cues for the rows of a table or a chart. `\\1` is the row's label."""
    return {
        rf"(?:^|[\s|*=`])({labels})[\s*`]*\|(?:[^|]*\|){{{skipped}}}[^|]*#": expression
        for skipped, expression in enumerate(expressions)
    }


def fill(call: Call, figure: Callable[[re.Match[str]], str]) -> Call:
    def filled(value: object) -> object:
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items()}
        return TYPED.sub(figure, value) if isinstance(value, str) else value

    return replace(call, arguments={key: filled(value) for key, value in call.arguments.items()})


def typed_in(drafts: Sequence[Case], path: Path = FIGURES) -> list[Case]:
    """The runs with their recorded figures. One that is not recorded stays as it is, for `retype` to find."""
    recorded = json.loads(path.read_text(encoding="utf-8"))

    def typed(case: Case) -> Case:
        figures = recorded.get(case.name, {})
        calls = [fill(call, lambda field: figures.get(field[1], field[0])) for call in case.actor]
        return replace(case, actor=calls)

    return [typed(case) for case in drafts]
