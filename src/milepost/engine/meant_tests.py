"""Where no planner has said which tests may change, a fresh model reads that from the user's words."""

from __future__ import annotations

import glob

from milepost.engine import follow_up
from milepost.engine.reader import ask
from milepost.engine.run import Run
from milepost.events import ProofRan
from milepost.proof import file_roles, reader
from milepost.proof.case import digest
from milepost.proof.findings import Findings
from milepost.tools.base import Ending, ToolResult, tool


@tool(risk="low", read_only=True, resumable=True)
async def name_tests(paths: list[str]) -> ToolResult:
    """Give the files whose changes the user's words call for, or an empty list."""
    return ToolResult("Accepted.", ending=Ending("done", ""), data={"paths": paths})


async def allow(run: Run, findings: Findings, actor: str) -> bool:
    """Whether more tests may now differ from the user's, each only as it stands. With no answer, none may."""
    case, model = findings.case, run.settings.roles.auditor or ""
    is_asked = run.settings.proof.audit != "never" and run.strategy(model).plans and not case.only_talks
    if not (is_asked and follow_up.is_unplanned(run, case.milestones[-1])):
        return False
    doubts = (each for each in findings.notes if each.code == "judge_changed")
    doubted = {pattern for each in doubts for pattern in each.values["may_change"].split("\n")}
    changed = {
        path: change.new.digest
        for path, change in case.changes.items()
        if change.new and change.new.digest and file_roles.is_test(path) and glob.escape(path) in doubted
    }
    diff = "".join(reader.diff_of(case, case.changes[path]) for path in changed)
    key = digest((case.said, changed))
    if not 0 < len(diff) <= reader.LONGEST_DIFF or ("meant_tests", key) in case.ledger.results:
        return False
    prompt = run.prompt("changed_tests", said=case.said, diff=diff)
    finished, given = await ask(run, f"tests{key[:6]}", name_tests, run.prompt("meant_tests"), prompt, actor)
    named = given["paths"] if finished.status == "done" else ()
    allowed = {path: changed[path] for path in named if path in changed}
    if allowed:
        run.emit(ProofRan(kind="meant_tests", key=key, data={"digests": allowed}))
    return bool(allowed)
