"""Puts on the receipt what was found of each table that a run has read."""

from __future__ import annotations

from milepost.events import Note, ToolFinished
from milepost.features.batch.cabinet import Cabinet, file_of
from milepost.proof.findings import Findings
from milepost.proof.wording import note

_MAY_BE_MEANT = ("items_constant", "items_all_empty")


def examine(findings: Findings, calls: list[ToolFinished]) -> None:
    case = findings.case
    for path, call in {call.data["snapshot"]["path"]: call for call in calls}.items():
        findings.take_as_read(path, call.seq)
        if call.seq < case.begins and not findings.worked_in_turn:
            continue
        for each in map(Note.model_validate, call.data["notes"]):
            if each.code == "items_judgement":
                findings.assumed.append(each)
            elif not (each.code in _MAY_BE_MEANT and case.assumption_about(each.values["column"])):
                findings.notes.append(each)
        if file_of(case.started.owner).exists():
            with Cabinet(case.started.owner) as cabinet:
                if (cabinet.one(f"table {call.data['table']}") or {}).get("unapplied"):
                    findings.notes.append(note("items_unapplied", file=path))
