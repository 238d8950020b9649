"""Hands a live run to the proof package."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from milepost.disk import remove_tree
from milepost.engine import plan as plans
from milepost.engine.project import equip
from milepost.engine.run import Run
from milepost.proof.case import Case
from milepost.proof.scratch import Scratch


async def scratch_of(run: Run) -> Scratch:
    @asynccontextmanager
    async def opened() -> AsyncIterator[Scratch]:
        packages = run.folder / "sandbox" / "private"
        scratch = Scratch(
            run.settings,
            run.folder / "proof",
            run.workspace,
            packages,
            run.blobs,
            run.state.ledger,
            run.project,
            partial(equip, run),
        )
        try:
            yield scratch
        finally:
            await scratch.close()
            await asyncio.to_thread(remove_tree, scratch.audits.source)

    return await run.resource("proof", opened)


async def case_of(run: Run, answer: str) -> Case:
    state = run.state
    return Case(
        started=state.started,
        settings=run.settings.proof,
        ledger=state.ledger,
        milestones=plans.leaves(state.plan),
        said=[state.started.goal, *state.guidance],
        said_in_turn=[
            *([] if state.turns[1:] else [state.started.goal]),
            *state.guidance[state.turns[-1].heard :],
        ],
        briefs=[turn.brief for turn in state.turns],
        begins=state.turns[-1].begins,
        answer=answer,
        blobs=run.blobs,
        store=run.store,
        scratch=await scratch_of(run),
        record=run.emit,
    )
