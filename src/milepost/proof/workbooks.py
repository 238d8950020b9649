"""A workbook is held against the one that it came from, whichever tool made it and whatever its name."""

from __future__ import annotations

import re

from milepost.events import Json, Note, ProofRan
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.claims import Table
from milepost.proof.findings import Findings
from milepost.proof.wording import note

_SUFFIXES = (".xlsx", ".xlsm")
_MOST_WORKBOOKS, _MOST_ORIGINS = 20, 8
_MACRO = re.compile(r"^\s*(?:(?:Private|Public) )?(Sub|Function) \w+\(.*?^\s*End \1\b", re.M | re.S)


async def prove(findings: Findings) -> None:
    case = findings.case
    if _MACRO.search(case.answer):
        findings.notes.append(note("macro_not_run"))
    for path in [each for each in findings.files.results if file_roles.suffix(each) in _SUFFIXES][
        :_MOST_WORKBOOKS
    ]:
        result = await _examined(case, path)
        findings.notes += result.notes
        for kind, cells, detail in result.data.get("faults", ()):
            # The id leaves the actor a way to say that it is meant so.
            key = f"cells-{kind.replace('_', '-')}"
            if kind == "uncalculated" or not case.assumption_about(key):
                findings.notes.append(note(f"cells_{kind}", file=path, cells=cells, detail=detail, id=key))
        if "origin" in result.data:
            findings.edited[path] = result.data


async def _examined(case: Case, path: str) -> ProofRan:
    given = {
        name: e for name, e in case.handed_in.items() if file_roles.suffix(name) in _SUFFIXES and e.digest
    }
    names = [path] if path in given else list(given)[:_MOST_ORIGINS]

    async def run() -> ProofRan:
        origins = {name: await case.scratch.stage(given[name], file_roles.suffix(name)) for name in names}
        arguments = {"path": f"{case.scratch.source}/{path}", "origins": origins, "in_place": path in given}
        return ProofRan(data=await _call(case, "examine", arguments))

    return await case.once("workbook", (path, case.files[path], [given[name] for name in names]), run)


async def _call(case: Case, function: str, arguments: Json) -> Json:
    answer = await case.scratch.call_with_engines(f"workbook_changes.{function}", arguments)
    if not answer.get("ok", True):
        raise RuntimeError(answer["text"])
    return answer


def take_in(findings: Findings, path: str) -> str:
    """Its changed cells are one claim, which the auditor confirms by doing the task too. Returns their account."""
    edit = findings.edited[path]
    findings.texts[path] = account = (
        f"It is {edit['origin']} with these changes:\n{edit['account'] or 'None.'}"
    )
    if edit["places"]:
        outline = {"sheet": "", "small": False, "span": (0, 0), "above": [], "header": [], "example": ""}
        own = {key: edit[key] for key in ("origin", "places", "labels", "digest")}
        findings.tables.append(Table(path, outline | own | {"rows": edit["count"]}))
    return account


async def compare(findings: Findings, table: Table, theirs: list[str]) -> None:
    case, origin = findings.case, table.outline["origin"]

    async def run() -> ProofRan:
        staged = await case.scratch.stage(case.handed_in[origin], file_roles.suffix(origin))
        arguments = {"path": f"{case.scratch.source}/{table.file}", "origin": staged, "theirs": theirs}
        return ProofRan(data=await _call(case, "compare", arguments))

    result = await case.once("comparing", (table.name, table.outline["digest"], theirs), run)
    findings.notes += result.notes
    if found := result.data:
        table.comparison = found
        if found["differing"]:
            table.status = "disputed"
        elif not found["uncompared"]:
            table.status, table.by = "confirmed", "audit"


def finding(table: Table) -> Note:
    found = table.comparison
    if table.status == "disputed":
        about = {"count": found["differing"], "cells": found["cells"], **found["example"]}
        return note("table_cells_differ", file=table.file, **about)
    if table.status == "confirmed":
        return note("cells_by_audit", file=table.file, cells="; ".join(table.outline["places"]))
    return note(
        "cells_unchecked",
        file=table.file,
        cells="; ".join(found.get("uncompared") or table.outline["places"]),
    )
