"""Done means checked: the harness runs a milestone's check and the user's own, each in a fresh process."""

from __future__ import annotations

from typing import Literal

from milepost.engine import own_check, people
from milepost.engine import plan as plans
from milepost.engine.output import Misfit, read_output
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import CheckRan, InputRequested, Milestone, ModelChanged
from milepost.messages import coded
from milepost.tools.base import Ending, ToolContext
from milepost.tools.shell import shell


async def run_check(
    run: Run,
    command: str,
    phase: Literal["before", "after", "gate"],
    thread: Thread | None = None,
    milestone: str | None = None,
) -> CheckRan:
    timeout = run.settings.plan.check_timeout
    async with run.acting():
        result = await run.sandbox.run(command, timeout=timeout, max_output=3000)
    ending = f"Timed out after {timeout:g} seconds." if result.timed_out else f"Exit code {result.exit_code}."
    return run.emit(
        CheckRan(
            thread=thread.id if thread else None,
            milestone=thread.started.milestone if thread else milestone,
            phase=phase,
            command=command,
            passed=result.exit_code == 0,
            output=result.output if result.exit_code == 0 else f"{result.output.rstrip()}\n{ending}".lstrip(),
        )
    )


async def check_before(run: Run, thread: Thread, milestone: Milestone, context: ToolContext) -> None:
    """A check proves something only if it fails before the work. A model wrote it, so it is rated too."""
    if not milestone.check or milestone.id in run.state.checked_before:
        return
    arguments = {"command": milestone.check}
    rating = await shell.rate(arguments, context)
    if rating.risk == "high" and run.settings.approve != "never":
        text = coded("approval.check", milestone=milestone.id, reason=rating.reason)
        name = f"{thread.id}check"
        people.request(
            run,
            InputRequested(
                request=name, kind="approval", text=text, name="check", arguments=arguments, risk="high"
            ),
        )
        await people.answer_to(run, name)
    # A check that comes with the work, or after it, is tried on a copy of the earlier files.
    if _allowed(run, milestone.check) and not run.state.ledger.claim:
        await run_check(run, milestone.check, "before", thread)


async def judge(run: Run, thread: Thread, claim: Ending) -> Ending | str:
    """Test a claim to be done. Returns how the milestone ends, or what to tell the actor."""
    if claim.status != "done" or thread.started.milestone is None:
        return claim
    if misfit := _misfit(run, thread, claim):
        return misfit
    milestone = plans.find(run.state.plan, thread.started.milestone)
    failed = await _first_failure(run, thread, milestone)
    if failed is None:
        return claim
    report = failure_report(failed)
    left = run.settings.plan.check_attempts - thread.failed_checks
    if left <= 0:
        return Ending(
            "failed", coded("run.check_failed.claimed", report=report, claim=claim.summary), claim.lessons
        )
    if (stronger := run.settings.roles.escalation) and not thread.escalated:
        run.emit(ModelChanged(thread=thread.id, model=stronger, reason="escalation"))
    way = "give another" if own_check.is_wanted(run, milestone) else "submit with status replan and say why"
    way_out = f" If the check itself is wrong, {way}." if failed.phase == "after" else ""
    if failed.phase == "gate" and milestone.follow_up:
        way_out = (
            " If its cause is none of your work, and the user did not ask you to mend it, ask them first."
        )
    return f"{report}\nFix the work and submit again (attempts left: {left}).{way_out}"


def failure_report(failed: CheckRan) -> str:
    return coded("run.check_failed", rest=f"\n$ {failed.command}\n{failed.output}")


def _misfit(run: Run, thread: Thread, claim: Ending) -> Ending | str:
    """The last milestone's summary is the answer, and must fit the output schema."""
    schema = run.settings.output_schema
    if not schema or len(plans.open_leaves(run.state.plan)) != 1:
        return ""
    try:
        read_output(claim.summary, schema)
    except Misfit as fault:
        misfit = coded("run.misfit", fault=fault)
        if thread.misfits + 1 >= run.settings.plan.check_attempts:
            return Ending("failed", misfit, claim.lessons)
        run.notify(misfit, thread=thread.id)
        return f"{misfit} Submit again, with a summary that is only JSON for this schema:\n{schema}"
    return ""


async def bring_up_to_date(run: Run) -> None:
    """Run each milestone's check that has not been run on the files as they are now."""
    for milestone in plans.leaves(run.state.plan):
        command = milestone.check
        if command and not run.state.ledger.result_of(command) and _allowed(run, command):
            await run_check(run, command, "after", milestone=milestone.id)
    await failing_gate(run)


async def failing_gate(run: Run) -> CheckRan | None:
    """The first of the user's checks that fails on the files as they are now."""
    for command in run.state.started.checks:
        result = run.state.ledger.result_of(command) or await run_check(run, command, "gate")
        if not result.passed:
            return result
    return None


async def _first_failure(run: Run, thread: Thread, milestone: Milestone) -> CheckRan | None:
    if milestone.check and _allowed(run, milestone.check):
        result = await run_check(run, milestone.check, "after", thread)
        if not result.passed:
            return result
    if plans.open_leaves(run.state.plan) == [milestone]:
        for command in run.state.started.checks:
            result = await run_check(run, command, "gate", thread)
            if not result.passed:
                return result
    return None


def _allowed(run: Run, command: str) -> bool:
    state = run.state
    asked = [
        name
        for name, request in state.requests.items()
        if (request.name, request.arguments) == ("check", {"command": command})
    ]
    answer = state.answers.get(asked[-1]) if asked else None
    return answer is None or (answer.approved and answer.arguments is None)
