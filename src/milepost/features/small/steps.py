"""A small model's plan: one milestone for each file that is asked for.

It writes no checks, since its checks do the work in place of testing it. The audit is given the request and not the
plan, so a step that has lost part of the request shows there.
"""

from __future__ import annotations

import re

from milepost.engine import briefing, planner
from milepost.engine.context import Role, View
from milepost.engine.inner import converse
from milepost.engine.proof_case import case_of
from milepost.engine.run import Run
from milepost.events import Message, Milestone, PlanChanged
from milepost.features.small.job import made_by, runs_on
from milepost.models.base import Steering
from milepost.models.grammar import literal
from milepost.proof import file_roles
from milepost.proof.receipt import language_of
from milepost.tools.base import Ending

_MOST_STEPS = 4


async def make_plan(run: Run) -> bool:
    """False when the request is not one to be split. Otherwise a plan has been logged."""
    files = await _files_to_make(run)
    if not run.state.current and not 1 < len(files) <= _MOST_STEPS:
        return False
    goal = run.state.started.goal
    thread = run.state.current or briefing.open_thread(
        run,
        (),
        role="planner",
        model=run.settings.roles.planner or "",
        system=run.prompt("small"),
        prompt=run.prompt("small_plan", goal=goal, files=files, chinese=language_of(goal) == "zh"),
    )

    async def lead() -> View:
        asked = Message(role="user", text=thread.started.prompt)
        return View([asked], Steering(grammar=_grammar(goal, len(files))))

    async def on_prose(text: str) -> Ending:
        return Ending("done", text)

    finished = await converse(run, thread, Role((), run.sandbox, on_prose, 2, lead=lead))
    steps = re.findall(r"^\d[.、] *(.+?)\s*$", finished.summary, re.M)
    made = made_by(steps, files)
    if len(steps) == len(files) and all(len(own) == 1 for own in made) and not run.state.unheard:
        milestones = (Milestone(id=str(n), title=step[:80], goal=step) for n, step in enumerate(steps, 1))
        run.emit(PlanChanged(thread=thread.id, milestones=tuple(milestones)))
    else:
        planner.skip_planning(run, thread, "The steps do not fit the goal, so it is one milestone.")
    return True


def _grammar(goal: str, steps: int) -> str:
    """One sentence a step, since in a second one a small model invents requirements."""
    words = re.findall(r"(?:[A-Za-z\d_]+|\w)(?:\.[A-Za-z\d]+)+", goal)
    dotted = "".join(f" | {literal(word)}" for word in dict.fromkeys(words))
    lines = " ".join(f'"{number}. " step' for number in range(1, steps + 1))
    return f'root ::= {lines}\nstep ::= ([^\\n.。`*]{dotted}){{4,300}} [.。] "\\n"'


async def _files_to_make(run: Run) -> list[str]:
    """None where a script for each would not do: for programs, changes in place, or the user's own tools."""
    if run.user_tools or run.settings.output_schema or run.state.unheard or run.state.guidance:
        return []
    case = await case_of(run, "")
    files = list(case.asked.outputs)
    if any(runs_on(path, run.state.started.goal) for path in files):
        return []
    return [] if any(file_roles.is_source(path) or path in case.handed_in for path in files) else files
