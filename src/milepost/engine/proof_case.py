"""Hands a live run to the proof package."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from milepost.disk import remove_tree
from milepost.engine import plan as plans
from milepost.engine.own_check import is_the_actors
from milepost.engine.project import equip
from milepost.engine.run import Run
from milepost.events import Milestone
from milepost.proof.case import Case
from milepost.proof.scratch import Scratch
from milepost.text import in_short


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
    said_in_turn = state.said_in(state.turns[-1])
    return Case(
        started=state.started,
        settings=run.settings.proof,
        ledger=state.ledger,
        milestones=[_as_steered(run, each, said_in_turn) for each in plans.leaves(state.plan)],
        said=[state.started.goal, *state.guidance],
        said_in_turn=said_in_turn,
        briefs=[turn.brief for turn in state.turns],
        begins=state.turns[-1].begins,
        answer=answer,
        blobs=run.blobs,
        store=run.store,
        scratch=await scratch_of(run),
        record=run.emit,
    )


def _as_steered(run: Run, milestone: Milestone, said: Sequence[str]) -> Milestone:
    """Work that no planner has named has the user's first words for a title, and they may have changed their mind."""
    is_of_turn = run.state.ledger.is_of_turn(milestone.id, run.state.turns[-1].begins)
    if len(said) < 2 or not (is_of_turn and is_the_actors(run, milestone)):
        return milestone
    return milestone.model_copy(update={"title": in_short(said, 100)})
