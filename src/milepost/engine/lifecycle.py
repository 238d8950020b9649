"""Drives a run until it stops, for whatever reason, and logs that it has."""

from __future__ import annotations

import asyncio
import errno
from datetime import UTC, datetime

from milepost import secrets
from milepost.engine import extension, people, project
from milepost.engine.briefing import restart_note
from milepost.engine.changes import net_changes
from milepost.engine.endings import Conclusion, Halt
from milepost.engine.meter import book_abandoned
from milepost.engine.outer import halted, pursue
from milepost.engine.output import Misfit, read_output
from milepost.engine.run import Run
from milepost.errors import MilepostError
from milepost.events import CANCELLED, Delta, Json, MessageAdded, RunResumed, RunStopped
from milepost.messages import coded, edited, message_of
from milepost.proof import file_roles
from milepost.store.base import OwnershipLost
from milepost.tools.python import warm_up

_WATCH_SECONDS = 0.1


async def drive(run: Run, changed_settings: Json) -> RunStopped:
    """Cancelling this stops the run as `interrupted`. Wrong usage is logged and then raised."""
    raised: BaseException | None = None
    first = run.state.seq
    try:
        conclusion = await _supervise(run, changed_settings)
    except Halt as halt:
        conclusion = halted(run, halt)
    except asyncio.CancelledError as cancel:
        conclusion, raised = Conclusion("interrupted", reason=coded(CANCELLED)), cancel
    except OwnershipLost:
        raise
    except MilepostError as error:
        conclusion, raised = (
            Conclusion("failed", reason=message_of(error)),
            error if error.exit_code == 2 else None,
        )
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        reason = coded("disk.full.in_run", cause=error) if full else coded("disk.failed.in_run", cause=error)
        conclusion = Conclusion("failed", reason=reason)
    except Exception as error:
        conclusion, raised = (
            Conclusion("failed", reason=coded("run.fault", fault=repr(error))),
            error,
        )
    try:
        stopped = await _stop(run, conclusion)
    except MilepostError as error:
        if not isinstance(error, OwnershipLost):
            # The log cannot be written, as on a full disk, but whoever listens is still owed the stop.
            last = {"run": run.state.id, "seq": run.state.seq + 1, "time": datetime.now(UTC).isoformat()}
            run.listener(
                RunStopped(status="failed", reason=message_of(error), usage=run.state.usage).model_copy(
                    update=last
                )
            )
        raise
    await _pass_on(run, stopped, first)
    if raised:
        raise raised
    return stopped


async def _supervise(run: Run, changed_settings: Json) -> Conclusion:
    """Work in a task of its own, so that a stop or the time limit can end a hung call."""
    work = asyncio.create_task(_work(run, changed_settings))
    try:
        while not (await asyncio.wait([work], timeout=_WATCH_SECONDS))[0]:
            run.budget.tick(working=not run.waiting)
            run.gatekeeper.raise_halt(waiting=False)
            await people.read_inbox(run)
        return work.result()
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)


async def _work(run: Run, changed_settings: Json) -> Conclusion:
    state = run.state
    unanswered = list(state.exposure.open.values())
    if state.begun or changed_settings:
        threads = [thread for thread in state.threads.values() if not thread.finished and thread.steps]
        crashed = state.begun and state.unseen
        run.emit(RunResumed(adopted=state.imported, settings=changed_settings))
        book_abandoned(run)
        if crashed:
            # Files that were being handed in must not be taken for the work of the last call.
            await people.read_inbox(run)
        await run.snapshot(outside=not crashed, uncertain=crashed)
        for thread in threads:
            acted = thread.calls or (thread.reply is None and not thread.ending)
            if acted and thread.started.role != "planner" and thread.last_note != restart_note(run):
                run.emit(MessageAdded(thread=thread.id, text=restart_note(run)))
    if run.host_files:
        run.tell_renamed(
            await asyncio.to_thread(run.host_files.begin, run.folder / "sandbox" / "host-files.json")
        )
    news = await run.gatekeeper.settle(unanswered)
    run.gatekeeper.raise_halt()
    if news and state.current:
        run.emit(MessageAdded(thread=state.current.id, text=news))
    if not extension.tool_for(state.started.action):
        await run.sandbox.start()
        await project.equip(run, run.cleanup, run.sandbox, run.workspace, run.settings.sandbox)
        await project.set_up(run)
        await project.try_checks(run)
        if any(map(file_roles.is_table, state.started.files)) and not state.started.results:
            await warm_up(run.sandbox)
    return await pursue(run)


async def _stop(run: Run, conclusion: Conclusion) -> RunStopped:
    state = run.state
    await run.note_writes()
    await run.cleanup.aclose()
    try:
        run.tell_renamed(run.host_files.end() if run.host_files else {})
        await run.snapshot(uncertain=not run.actions)
    except (OSError, MilepostError) as error:
        run.notify(coded("run.no_snapshot", cause=error), warning=True)
    project.tell_leftovers(run)
    run.budget.book()
    output = None
    if conclusion.status == "done" and run.settings.output_schema:
        try:
            output = read_output(conclusion.answer, run.settings.output_schema)
        except Misfit as fault:
            conclusion = Conclusion("failed", conclusion.answer, coded("run.misfit", fault=fault))
    return run.emit(
        RunStopped(
            status=conclusion.status,
            verdict=conclusion.verdict,
            answer=conclusion.answer,
            reason=conclusion.reason,
            usage=state.usage,
            files=tuple(change.path for change in net_changes(run.blobs, state) if change.new),
            workspace=str(run.workspace),
            sources=tuple(state.sources),
            proof=conclusion.proof,
            output=output,
        )
    )


async def _pass_on(run: Run, stopped: RunStopped, first: int) -> None:
    """The stop stays the last event, so trouble here is only shown."""
    stop = extension.Stop(run.settings, run.state.started, stopped, run.store, run.blobs, first)

    def tell_each() -> list[str]:
        troubles: list[str] = []
        for each in extension.installed():
            try:
                each.after_run(stop)
            except (MilepostError, OSError) as error:
                troubles.append(message_of(error))
            except Exception as error:
                troubles.append(coded("plugin.failed_after_run", name=type(each).__name__, cause=repr(error)))
        return troubles

    for trouble in await asyncio.to_thread(tell_each):
        run.listener(Delta(kind="status", text=edited(trouble, secrets.redact), run=stopped.run))
