"""Plays one whole run on the real engine and sandbox, with a scripted model for each role."""

import asyncio
import json
import re
from dataclasses import dataclass, field, replace

from tests.support.runs import engine_for, last_text, tool_names
from tests.support.scripted import ScriptedServer, call, fail
from tests.support.sites import running_site

_BLANK = re.compile(r"\[([A-Z]{1,2})\]")


@dataclass
class Stage:
    """`{site}` in any text stands for the address of a loopback server that holds `pages`."""

    goal: str
    actor: list
    """Its replies, over all milestones. After the last it repeats that one, so it mends nothing unless told to."""
    files: dict = field(default_factory=dict)
    """By name: text, bytes, or a function that is given the path to write."""
    plan: list | None = None
    """A check, or None, for each milestone. With no plan, the run has no planner."""
    brief: dict = field(default_factory=dict)
    """What the planner declares."""
    checks: tuple = ()
    review: object = None
    """The planner's reply when it is asked for better checks after the work. By default it has none."""
    audit: object = None
    """Python that the auditor runs, or a function from its task to that. It submits the dict `values` that this
    leaves. With none, its model fails."""
    faults: object = ()
    """What the reader reports, or a function from its task to that. With None, its model fails."""
    results: dict = field(default_factory=dict)
    """Work that was made elsewhere, to be verified."""
    pages: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)


@dataclass
class Played:
    stopped: object
    engine: object
    requests: dict
    """By role: planner, review, actor, auditor, reader."""

    @property
    def doubts(self):
        return [doubt.text for doubt in self.stopped.proof.doubts]

    @property
    def kinds(self):
        return {doubt.kind for doubt in self.stopped.proof.doubts}

    @property
    def events(self):
        return list(self.engine.store.events(self.stopped.run))


class Cast:
    def __init__(self, stage, site):
        self.stage, self.site = stage, site
        self.requests = {role: [] for role in ("planner", "review", "actor", "auditor", "reader")}

    def __call__(self, request):
        role = self._role(request)
        self.requests[role].append(request)
        reply = getattr(self, f"_{role}")(request)
        calls = tuple((name, self.placed(arguments)) for name, arguments in reply.calls)
        return replace(reply, text=self.placed(reply.text), calls=calls)

    def placed(self, text):
        return text.replace("{site}", self.site)

    def _role(self, request):
        if "plan" in tool_names(request):
            return (
                "review"
                if self.requests["actor"] and "The work is done" in json.dumps(request)
                else "planner"
            )
        if tool_names(request) == ["report_faults"]:
            return "reader"
        return "auditor" if "You are the auditor" in request["messages"][0]["content"] else "actor"

    def _planner(self, request):
        if self.requests["actor"]:
            return call("revise_plan", reason="The actor cannot do it.", give_up=True)
        milestones = [
            {"title": f"Step {number}", "goal": f"Do step {number}", "check": check}
            for number, check in enumerate(self.stage.plan, 1)
        ]
        return call("plan", milestones=milestones, **self.stage.brief)

    def _review(self, request):
        return self.stage.review or call("revise_plan", reason="No command could tell.")

    def _actor(self, request):
        return self.stage.actor[min(len(self.requests["actor"]), len(self.stage.actor)) - 1]

    def _auditor(self, request):
        if self.stage.audit is None:
            return fail(400, "There is no auditor.")
        if request["messages"][-1]["role"] != "tool":
            audit = self.stage.audit
            return call("python", code=audit(last_text(request)) if callable(audit) else audit)
        return call("submit", variable="values", summary="I took each row once.")

    def _reader(self, request):
        faults = self.stage.faults
        if faults is None:
            return fail(400, "There is no reader.")
        return call("report_faults", faults=faults(last_text(request)) if callable(faults) else faults)


def by_cue(code, cues):
    """An auditor that reads its lines. Each cue is a pattern with # at the blank, and gives an expression."""

    def audit(task):
        values = {}
        for line in task.partition("# Your task")[2].splitlines():
            for blank in _BLANK.finditer(line):
                shown = _BLANK.sub("…", f"{line[: blank.start()]}\0{line[blank.end() :]}")
                matches = ((re.search(cue.replace("#", "\0"), shown), value) for cue, value in cues.items())
                values[blank[1]] = next((found.expand(value) for found, value in matches if found), "None")
        return f"{code}\nvalues = {{{', '.join(f'{letter!r}: {value}' for letter, value in values.items())}}}"

    return audit


def write_files(files, folder):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


async def play(stage, folder, follow_ups=()):
    """The run works in place in `folder`. A follow-up is a text, or a text and files; an empty one only resumes."""
    await asyncio.to_thread(write_files, stage.files, folder)
    with running_site() as site:
        for path, text in stage.pages.items():
            site.serve(path, f"<html><body><article><p>{text}</p></article></body></html>")
        cast = Cast(stage, site.url)
        with ScriptedServer(cast, keep_requests=False, plays_examiners=True) as server:
            sandbox = {"network": "none", "allow_hosts": [site.host]} | stage.settings.get("sandbox", {})
            settings = {"plan": {"enabled": stage.plan is not None}} | stage.settings | {"sandbox": sandbox}
            engine = engine_for(server, **settings)
            try:
                run = engine.create(cast.placed(stage.goal), checks=stage.checks, **_places(stage, folder))
                stopped = await engine.advance(run)
                for message in follow_ups:
                    text, files = message if isinstance(message, tuple) else (message, {})
                    write_files(files, added := folder.with_name(f"{folder.name}-added"))
                    if text:
                        engine.inbox.reply(run, message=text, files=[added / name for name in files])
                    stopped = await engine.advance(run)
            finally:
                engine.close()
    return Played(stopped, engine, cast.requests)


def _places(stage, folder):
    if not stage.results:
        return {"workspace": folder}
    write_files(stage.results, folder / "results")
    return {
        "files": [folder / name for name in stage.files],
        "results": [folder / "results" / name for name in stage.results],
    }


def python(code):
    return call("python", code=code)


def write(path, content):
    return call("write_file", path=path, content=content)


def fetch(path):
    return call("call_tool", name="fetch", arguments={"url": "{site}" + path})
