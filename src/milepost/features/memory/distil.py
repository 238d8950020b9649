"""Turns a verified run into a skill, which is kept only if its validation passes in a fresh sandbox."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from milepost.errors import UsageError
from milepost.events import (
    CheckRan,
    Json,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    ToolCall,
    ToolFinished,
    ToolStarted,
)
from milepost.features.memory import files as texts
from milepost.features.memory.skill_files import write_files
from milepost.features.memory.skills import Skills
from milepost.messages import coded
from milepost.prompts import render
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import CommandResult, SandboxSpec
from milepost.store.base import Blobs, Store, UnknownRun
from milepost.store.trees import list_tree
from milepost.text import brief
from milepost.tools.base import Delegation, Ending, Rating, Tool, ToolContext, ToolError, ToolResult, tool

_ATTEMPTS = 6
_SCRIPT = re.compile(r"\.(?:py|sh|bash|sql|[rR]|js|mjs|ts|rb|pl|awk|jl|lua)$")
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
_PATH = re.compile(r"(?=.{1,200}$)\w[\w.-]{0,60}(?:/\w[\w.-]{0,60})*")
_CANNOT_FAIL = re.compile(
    r"|:|true|exit 0|(?:echo|printf)\b[^|&;\n]*|.*(?:\|\||;)\s*(?:true|:|exit 0)", re.DOTALL
)


@dataclass(frozen=True)
class Lesson:
    """What a verified run has to teach."""

    run: str
    goal: str
    calls: list[str]
    checks: list[str]
    answer: str
    untrusted: bool
    tree: str
    """The run's final files."""


def lesson_of(store: Store, run: str, owner: str) -> Lesson:
    summary = store.summary(run)
    if summary.owner != owner:
        raise UnknownRun(coded("run.unknown", run=run))
    if summary.status != "done" or not summary.verified:
        raise UsageError(coded("skill.unverified", run=run))
    goal, answer, untrusted, tree = "", "", False, ""
    started: dict[str, ToolStarted] = {}
    calls, checks = [], []
    for event in store.events(run):
        if isinstance(event, RunStarted):
            goal = event.goal
        elif isinstance(event, ToolStarted):
            started[event.call] = event
        elif isinstance(event, ToolFinished):
            untrusted |= event.untrusted
            if (call := started.pop(event.call, None)) and event.outcome == "ok":
                calls.append(f"{call.name} {_spelt_out(call.arguments)}\n-> {event.output[:400]}")
        elif isinstance(event, CheckRan) and event.passed and event.phase != "before":
            checks.append(event.command)
        elif isinstance(event, RunStopped):
            answer = event.answer
        elif isinstance(event, SnapshotTaken):
            tree = event.tree
    return Lesson(run, goal[:4000], calls, list(dict.fromkeys(checks)), answer[:2000], untrusted, tree)


def action_for(run: str) -> ToolCall:
    return ToolCall(
        id="distil", name="call_tool", arguments={"name": "distil_skill", "arguments": {"run": run}}
    )


def _spelt_out(arguments: Json) -> str:
    """Whole, and with each script on lines of its own."""
    scripts = {name: text for name, text in arguments.items() if isinstance(text, str) and "\n" in text}
    rest = json.dumps({k: v for k, v in arguments.items() if k not in scripts}, ensure_ascii=False)
    return "".join([rest, *(f"\n{name}:\n{text}" for name, text in scripts.items())])


@tool(risk="low", read_only=True, resumable=True)
async def distil_skill(context: ToolContext, run: str) -> str:
    """Distil a verified run into a skill."""
    settings, owner = context.settings, context.started.owner
    texts.require_learning(settings)
    lesson = lesson_of(context.store, run, owner)
    skills = Skills(owner, context.started.project, settings)
    prompt = render(
        "memory_distil",
        folder=settings.prompts,
        lesson=lesson,
        scripts=_scripts(context.blobs, lesson, 3 * settings.context.max_result),
        calls=_latest(lesson.calls, 3 * settings.context.max_result),
        existing=[skill for skill in skills.list() if skill.source == "learned" and skill.status == "active"][
            :50
        ],
    )
    finished = await context.delegate(
        Delegation(
            role="distiller",
            system=render("memory_distiller", folder=settings.prompts),
            prompt=texts.without_secrets(prompt),
            tools=[_saver(skills, lesson)],
            must_call="Call save_skill.",
            max_steps=_ATTEMPTS,
        )
    )
    if finished.status != "done":
        raise ToolError(f"No skill was stored: none passed its validation. {finished.summary}")
    return finished.summary


def _scripts(blobs: Blobs, lesson: Lesson, room: int) -> dict[str, str]:
    """The programs that the run's calls and checks name, as it left them. Each is whole or absent."""
    said, found = "\n".join([*lesson.calls, *lesson.checks]), {}
    files = list_tree(blobs, lesson.tree) if lesson.tree else {}
    named = [path for path in files if _SCRIPT.search(path) and path.rpartition("/")[2] in said]
    for path in sorted(named, key=lambda path: -said.rfind(path.rpartition("/")[2])):
        if files[path].kind == "file" and files[path].digest and files[path].size <= room:
            room -= files[path].size
            found[path] = texts.decode(blobs.get(files[path].digest))
    return found


def _latest(calls: list[str], room: int) -> list[str]:
    """The last calls hold the way that worked."""
    kept: list[str] = []
    for call in reversed(calls):
        if kept and (room := room - len(call)) < 0:
            break
        kept.insert(0, call)
    return kept


async def _validation_risk(arguments: Json, context: ToolContext) -> Rating:
    from milepost.tools.risk import shell_risk

    return await shell_risk({"command": arguments.get("validation", "")}, context)


def _saver(skills: Skills, lesson: Lesson) -> Tool:
    @tool(risk=_validation_risk, read_only=True)
    async def save_skill(
        context: ToolContext,
        name: str,
        trigger: str,
        steps: str,
        validation: str,
        files: dict[str, str] | None = None,
    ) -> ToolResult:
        """Validate the skill and store it. files maps relative paths to the text of scripts and samples."""
        contents = _draft(name, trigger, steps, validation.strip(), files or {}, lesson.run)
        if any(skill.name == name and skill.source != "learned" for skill in skills.list()):
            raise ToolError(f"The user has a skill named {name}. Choose another name.")
        if fault := await _fault(context, validation, contents):
            skills.reject(name, run=lesson.run, reason=fault)
            raise ToolError(f"{fault}\nNothing was stored. Mend the skill and call save_skill again.")
        skills.learn(name, contents, run=lesson.run, untrusted=lesson.untrusted)
        state = (
            f"The run read untrusted text, so review it and then run: milepost skills approve {name}"
            if lesson.untrusted
            else "It is active."
        )
        summary = f"The skill {name} passed its validation in a fresh sandbox. {state}"
        return ToolResult(summary, ending=Ending("done", summary))

    return save_skill


def _draft(
    name: str, trigger: str, steps: str, validation: str, extras: Mapping[str, str], run: str
) -> dict[str, bytes]:
    if not _NAME.fullmatch(name):
        raise ToolError(
            "The name is up to 64 lower-case letters, digits and hyphens, such as monthly-report."
        )
    if not trigger.strip() or not steps.strip():
        raise ToolError("Give both a trigger and steps.")
    if _CANNOT_FAIL.fullmatch(validation) or "\0" in validation:
        raise ToolError("That validation cannot fail, so it proves nothing. Give one that tries the method.")
    for path in extras:
        clash = any(path.startswith(f"{other}/") for other in [*extras, "SKILL.md"])
        if not _PATH.fullmatch(path) or path.lower() == "skill.md" or clash:
            raise ToolError(f"{path[:80]!r} cannot name a file. Use a plain relative path, such as run.py.")
    command = "\n".join(f"    {line}" for line in validation.splitlines())
    body = f"## Steps\n\n{steps.strip()}\n\n## Validation\n\nRun in this skill's folder:\n\n{command}"
    fields = {"name": name, "description": brief(trigger, 1024), "metadata": {"v": "1", "run": run}}
    contents = {"SKILL.md": texts.join(fields, body), **extras}
    if len(contents) > 50 or sum(map(len, contents.values())) > texts.LONGEST // 4:
        raise ToolError("The skill is too large. Keep the method and one small sample.")
    for text in contents.values():
        texts.refuse_secrets(text)
    return {path: text.encode(errors="replace") for path, text in contents.items()}


async def _fault(context: ToolContext, command: str, contents: Mapping[str, bytes]) -> str:
    """Like a milestone's check, a validation proves something about files only if it fails without them."""
    result = await _in_fresh_sandbox(context, command, contents)
    if result.exit_code != 0:
        ending = "timed out" if result.timed_out else f"failed with exit code {result.exit_code}"
        return texts.without_secrets(f"The validation {ending}.\n{result.output}")
    if len(contents) > 1 and (await _in_fresh_sandbox(context, command, {})).exit_code == 0:
        return "The validation also passes without the skill's files, so it does not test them."
    return ""


async def _in_fresh_sandbox(
    context: ToolContext, command: str, contents: Mapping[str, bytes]
) -> CommandResult:
    with tempfile.TemporaryDirectory(dir=context.folder, ignore_cleanup_errors=True) as scratch:
        workspace = Path(scratch, "workspace")
        workspace.mkdir()
        sandbox = open_sandbox(
            SandboxSpec(context.settings.sandbox, workspace, Path(scratch, "state"), gate=context.gate)
        )
        try:
            await write_files(sandbox, ".", contents)
            return await sandbox.run(command, timeout=context.settings.plan.check_timeout, max_output=3000)
        finally:
            await sandbox.close()
