"""Tools that steer runs and fetch their files. The limits, the sandbox and the models stay the server's choice."""

from __future__ import annotations

import asyncio
import base64
import codecs
import json
import os
import time
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field

from milepost import events
from milepost.disk import shown
from milepost.errors import UsageError
from milepost.events import Json
from milepost.media_types import type_of
from milepost.messages import coded
from milepost.reports.receipt_text import Receipt, remedies_of
from milepost.runs.choices import chosen
from milepost.runs.files import open_inside
from milepost.runs.service import Runs
from milepost.runs.status import turn_results
from milepost.tools.base import Tool, ToolResult, tool

Model = Annotated[str | None, Field(description="A model that the server's config names.")]
Zone = Annotated[str | None, Field(description="The user's time zone, such as Europe/Berlin.")]
Audit = Annotated[
    Literal["auto", "always", "never"] | None, Field(description="When figures are worked out a second time.")
]
MayChange = Annotated[
    tuple[str, ...], Field(description="Globs of tests or inputs that are meant to change.")
]
_FIGURES = 50
_STEPS = 30
_FILES = 200
_GOING = ("queued", "running")
_NAMES = 500
_TEXT_PAGE = 60_000
_BINARY_PAGE = 4 * 2**20
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def run_tools(runs: Runs) -> list[Tool]:
    @tool
    def start_run(
        task: str,
        files: tuple[str, ...] = (),
        workspace: str | None = None,
        checks: tuple[str, ...] = (),
        plan: bool | None = None,
        model: Model = None,
        timezone: Zone = None,
        audit: Audit = None,
        may_change: MayChange = (),
    ) -> Json:
        """Start a task and return its run's id at once. `files` are absolute paths to copy in; `workspace` is
        a folder to work on in place; `checks` are shell commands that must pass; `plan: false` skips planning.
        """
        run = runs.start(
            task,
            files=files,
            workspace=workspace,
            checks=checks,
            changes=chosen(
                runs.settings(), model, plan=plan, timezone=timezone, audit=audit, may_change=may_change
            ),
            project=Path.cwd(),
        )
        return {"run": run, "status": "running"}

    @tool
    def verify_work(
        results: tuple[str, ...],
        goal: str,
        files: tuple[str, ...] = (),
        checks: tuple[str, ...] = (),
        model: Model = None,
        timezone: Zone = None,
    ) -> Json:
        """Check work that you or a person made, and return the run's id at once; follow_run gives the verdict.
        `results` are absolute paths of the work, `goal` is what was asked, and `files` are what it was made from.
        """
        changes = chosen(runs.settings(), model, timezone=timezone)
        run = runs.verify(goal, results, files=files, checks=checks, changes=changes, project=Path.cwd())
        return {"run": run, "status": "running"}

    @tool(read_only=True)
    async def follow_run(run: str, after: int = 0, wait: Annotated[float, Field(ge=0, le=600)] = 30) -> Json:
        """Wait up to `wait` seconds for a run to stop or ask. Returns its status, plan, latest steps and open
        requests, and at the end its `verdict`, answer, `proof` and files. Tell your user `proof.headline`.
        Pass the last `seq` as `after` to see only news.
        """
        run, deadline = runs.resolve(run), time.monotonic() + wait
        async with aclosing(runs.follow(run, runs.summary(run).last_seq)) as following:
            async for news in following:
                if time.monotonic() >= deadline or (news.standing and news.standing.status not in _GOING):
                    break
        return await asyncio.to_thread(_report, runs, run, after)

    @tool
    def answer_run(
        run: str,
        request: str,
        text: str = "",
        approved: bool | None = None,
        files: tuple[str, ...] = (),
        keep: bool = False,
    ) -> Json:
        """Answer a request from follow_run: a question with `text`; an approval or a plan with `approved`.
        `keep` makes a yes to a host hold for the project's later runs.
        """
        run = runs.resolve(run)
        wanted = runs.state(run).requests.get(request)
        if wanted and wanted.kind == "question" and not text.strip() and not files:
            raise UsageError(coded("mcp.needs_text", request=request))
        if wanted and wanted.kind != "question" and approved is None:
            raise UsageError(coded("mcp.needs_decision", request=request))
        runs.answer(
            run,
            events.InputAnswered(request=request, text=text, approved=approved is not False, keep=keep),
            files,
        )
        return {"run": run, "status": "running"}

    @tool
    def continue_run(
        run: str,
        message: str | None = None,
        files: tuple[str, ...] = (),
        model: Model = None,
        timezone: Zone = None,
        audit: Audit = None,
        may_change: MayChange = (),
    ) -> Json:
        """Steer a running run, or give a finished one a follow-up. With no message, resume a stopped one.
        `files` are absolute paths to copy in.
        """
        changes = chosen(runs.settings(), model, timezone=timezone, audit=audit, may_change=may_change)
        runs.resume(run := runs.resolve(run), changes, message=message, files=files)
        return {"run": run, "status": "running"}

    @tool
    def fork_run(
        run: str,
        at: int | None = None,
        message: str | None = None,
        files: tuple[str, ...] = (),
        model: Model = None,
    ) -> Json:
        """Start a new run from the conversation and files as they were at the `seq` given as `at`, or now."""
        new = runs.fork(runs.resolve(run), at, chosen(runs.settings(), model), message=message, files=files)
        return {"run": new, "status": "running"}

    @tool
    def stop_run(run: str) -> Json:
        """Stop a run. It can be continued later."""
        run = runs.resolve(run)
        return {"run": run, "stopping": runs.stop(run)}

    return [start_run, verify_work, follow_run, answer_run, continue_run, fork_run, stop_run]


def _report(runs: Runs, run: str, after: int) -> Json:
    standing = runs.status(run)
    state = runs.state(run, upto=standing.summary.last_seq)
    status = "running" if standing.status in _GOING else standing.status
    steps = list(filter(None, map(_step, runs.events(run, after=after, upto=state.seq))))
    report: Json = {
        "run": state.id,
        "status": status,
        "seq": state.seq,
        "plan": [each.model_dump(include={"id", "title", "status"}) for each in state.plan],
        "steps": steps[-_STEPS:],
        "usage": state.usage.model_dump(),
    }
    if status == "waiting":
        shown = {"request", "kind", "text", "name", "arguments"}
        report["requests"] = [
            each.model_dump(include=shown, exclude_defaults=True) for each in standing.pending
        ]
    if state.stopped and status != "running":
        report |= state.stopped.model_dump(include={"verdict", "verified", "answer", "reason", "sources"})
        report["proof"] = _receipt(state.stopped.proof, remedies_of(state, state.stopped))
        report["files"] = state.stopped.files[:_FILES]
        report["workspace"] = state.started.workspace or str(runs.workspace(run))
    earlier = [turn for turn in turn_results(state) if after < turn.seq < state.turns[-1].begins]
    if earlier:
        report["earlier_turns"] = [
            turn.model_dump() | {"proof": _receipt(turn.proof, {})} for turn in earlier
        ]
    return report


def _receipt(proof: events.Proof, remedies: dict[int, events.Remedy]) -> Json:
    """`continue_run` holds that tool's arguments, beside the run, for taking a doubt up."""
    receipt = Receipt.of(proof)
    doubts = []
    for number, (doubt, point) in enumerate(zip(proof.doubts, receipt.doubts, strict=True), 1):
        doubts.append(doubt.model_dump() | {"advice": point.remedy.advice})
        if remedy := remedies.get(number):
            doubts[-1]["continue_run"] = {"message": remedy.message} if remedy.message else {}
    figures = [
        each for status in ("disputed", "unchecked") for each in proof.figures if each.status == status
    ]
    return {
        "headline": receipt.headline,
        "assumptions": receipt.assumptions,
        "doubts": doubts,
        "figures_in_doubt": [
            figure.model_dump(include={"text", "file", "status", "other"})
            | {"account": figure.account.get(proof.language, "")}
            for figure in figures[:_FIGURES]
        ],
        "established": receipt.established,
    }


def _step(event: events.Event) -> str:
    match event:
        case events.ToolStarted():
            return f"{event.call} {event.name} {json.dumps(event.arguments, ensure_ascii=False)[:160]}"
        case events.ToolFinished() if event.outcome != "ok":
            return f"{event.call} {event.outcome}: {event.output[:160]}"
        case events.CheckRan() if event.phase != "before":
            return f"check {'passed' if event.passed else 'failed'}: {event.command[:160]}"
        case events.Notice():
            return f"{event.level}: {event.text[:300]}"
    return ""


def file_tools(runs: Runs) -> list[Tool]:
    @tool(read_only=True)
    def list_files(run: str, prefix: str = "") -> str:
        """List the files in a run's workspace, or those whose path starts with `prefix`."""
        names = sorted(name for name in runs.files.listing(runs.resolve(run)) if name.startswith(prefix))
        more = [f"[{len(names) - _NAMES} more. Give a prefix.]"] if len(names) > _NAMES else []
        return "\n".join([*map(shown, names[:_NAMES]), *more]) or "There are no files."

    @tool(read_only=True)
    def fetch_file(run: str, path: str, offset: Annotated[int, Field(ge=0, lt=2**53)] = 0) -> ToolResult:
        """Fetch a file from a run's workspace: UTF-8 text as text, anything else as base64. A long file comes
        in pages; `offset` counts bytes.
        """
        run, path = runs.resolve(run), path.removeprefix("/workspace/")
        with open_inside(runs.workspace(run), path) as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(min(offset, size))
            data = file.read(_BINARY_PAGE)
        kind = type_of(path)
        text = None if kind == "application/pdf" else _text(data[:_TEXT_PAGE], offset + _TEXT_PAGE >= size)
        end = offset + len(data if text is None else text.encode())
        more = f"\n[{size - end:,} more bytes. Continue with offset={end}.]" if end < size else ""
        if text is not None:
            return ToolResult(text + more)
        encoded, note = base64.b64encode(data).decode(), f"{path}: {size:,} bytes of {kind}{more}"
        if kind in _PICTURES and len(data) == size:
            return ToolResult(note, data={"image": {"data": encoded, "mime_type": kind}})
        uri = f"milepost://{run}/{quote(path, errors='replace')}"
        return ToolResult(note, data={"file": {"uri": uri, "mime_type": kind, "blob": encoded}})

    return [list_files, fetch_file]


def _text(page: bytes, last: bool) -> str | None:
    """A character cut by the page's end is left for the next page."""
    try:
        return None if b"\0" in page else codecs.getincrementaldecoder("utf-8")().decode(page, final=last)
    except UnicodeDecodeError:
        return None
