"""Each table of the result against the auditor's own."""

from __future__ import annotations

from collections.abc import Sequence

from milepost.events import Json, ProofRan
from milepost.proof import workbooks
from milepost.proof.audit import places_of
from milepost.proof.claims import Table
from milepost.proof.findings import Findings


async def compare(findings: Findings, auditors: Sequence[str]) -> None:
    """With the latest of those auditors that saved it."""
    for table in findings.tables:
        if auditors and table.status == "unchecked" and not table.comparison:
            await _compare(findings, table, auditors)


async def _compare(findings: Findings, table: Table, auditors: Sequence[str]) -> None:
    case, scratch = findings.case, findings.case.scratch
    folders = [f"{scratch.inside(scratch.audits)}/{name}/made" for name in reversed(auditors)]
    theirs = [f"{folder}/{path}" for folder in folders for path in places_of(table)]
    if table.is_an_edit:
        return await workbooks.compare(findings, table, theirs)

    async def run() -> ProofRan:
        found = await scratch.call(
            "comparison.compare",
            ours=f"{scratch.source}/{table.file}",
            sheet=table.outline["sheet"],
            points=table.outline.get("points"),
            theirs=theirs,
        )
        return ProofRan(data=found or {})

    result = await case.once("comparing", (table.name, table.outline["digest"], auditors), run)
    findings.notes += result.notes
    if result.data:
        settle(findings, table, result.data)


def settle(findings: Findings, table: Table, found: Json) -> None:
    """`found` is how it compares with the auditor's."""
    table.comparison = found
    if found["differing"] or found["lacking"] or found["rows"] != found["their_rows"]:
        table.status = "disputed"
    elif not found["uncompared"]:
        table.status, table.by = "confirmed", "audit"
    for claim in findings.claims if table.status != "unchecked" else ():
        if claim.is_open and table.holds(claim):
            claim.status, claim.by = "confirmed" if table.status == "confirmed" else "label", "audit"
