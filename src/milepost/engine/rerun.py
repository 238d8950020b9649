"""`%rerun total`: a cell that stands for the earlier statements which those variables depend on.

Assignments under that line take the place of the earlier ones, so that one assumption changes with no retyping.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from milepost.engine.run import Run
from milepost.events import ToolFinished, ToolStarted
from milepost.guest.record.statements import Program
from milepost.proof.ledger import EXAMINERS
from milepost.proof.needed import Effects, needed
from milepost.record import Record, Step
from milepost.tools.base import ToolError
from milepost.tools.risk.code import unfenced


class _Statement(NamedTuple):
    code: str
    step: Step
    is_import: bool
    call: ToolStarted | None = None


def expanded(run: Run, cell: str) -> str:
    """Raises ToolError, for the model, if that cannot be done."""
    first, _, rest = cell.strip().partition("\n")
    wanted, changes = first.replace(",", " ").split()[1:], list(_statements(rest, Record()))
    earlier = list(_earlier(run))
    known = {name for each in earlier for name in each.step.sets}
    names = ", ".join(sorted(known))[:1000]
    if not wanted or set(wanted) - known or (rest.strip() and not changes):
        raise ToolError(
            f"Write `%rerun NAME ...`, and under it only assignments. Earlier cells set: {names}."
        )
    new = {each.step.sets: each for each in changes}
    if unknown := [
        each.code for each in changes if not any(old.step.sets == each.step.sets != () for old in earlier)
    ]:
        raise ToolError(f"No earlier statement has the place of `{unknown[0]}`. Run it in a cell of its own.")
    earlier = [
        old._replace(code=new[old.step.sets].code, step=new[old.step.sets].step)
        if old.step.sets in new
        else old
        for old in earlier
    ]
    chosen = [
        earlier[at]
        for at in needed([Effects([each.step], each.is_import) for each in earlier], variables=wanted)
    ]
    is_alive = run.warm or all(each.call and each.call.seq > run.state.resumed_at for each in chosen)
    chosen = (_downstream(chosen, {name for names in new for name in names}) if is_alive else []) or chosen
    if run.settings.approve != "never" and any(
        each.call and each.call.risk == "high" and not each.is_import for each in chosen
    ):
        raise ToolError("One of those cells needed approval, so it is not run unasked. Send its code again.")
    return "\n".join([*(each.code for each in chosen), f"print({', '.join(wanted)}, sep='\\n')"])


def _downstream(statements: list[_Statement], changed: set[str]) -> list[_Statement]:
    """Nothing if one of them would work on a value that is no longer the one that it first had."""
    found = []
    for at, each in enumerate(statements):
        if changed.intersection((*each.step.uses, *each.step.sets)):
            later = {name for other in statements[at:] for name in (*other.step.sets, *other.step.changes)}
            if later.intersection((*each.step.uses, *each.step.changes)) - changed:
                return []
            changed = changed.union(each.step.sets, each.step.changes)
            found.append(each)
    return found


def _earlier(run: Run) -> Iterator[_Statement]:
    begun: dict[str, ToolStarted] = {}
    for event in run.store.events(run.state.id):
        if isinstance(event, ToolStarted) and event.name == "python":
            if run.state.ledger.roles[event.thread or ""].role not in (*EXAMINERS, "planner"):
                begun[event.call] = event
        elif isinstance(event, ToolFinished) and event.call in begun and event.outcome == "ok":
            call, record = begun[event.call], Record.model_validate(event.data.get("record", {}))
            yield from (
                each._replace(call=call) for each in _statements(unfenced(call.arguments["code"]), record)
            )


def _statements(code: str, record: Record) -> Iterator[_Statement]:
    """The record says which variables really changed. Files are kept, so none is written again for its own sake."""
    changed = {name for step in record.steps for name in step.changes}
    with suppress(SyntaxError):
        for node in ast.parse(code).body:
            parts = Program(text := ast.unparse(node)).statements
            step = Step(
                uses=tuple(sorted({name for part in parts for name in part.uses | part.later})),
                sets=tuple(sorted({name for part in parts for name in part.sets})),
                changes=tuple(
                    sorted({name for part in parts for name in part.changes | (part.touches & changed)})
                ),
            )
            yield _Statement(text, step, isinstance(node, ast.Import | ast.ImportFrom))
