"""Answers what a running script asks of the host: calls of tools, and commentary."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, cast

from milepost import plugins
from milepost.errors import MilepostError
from milepost.events import Json, Note
from milepost.features.recipes import RUN, SAVE, key_figures
from milepost.features.recipes.format import Query, Recipe
from milepost.features.recipes.judging import ASKED
from milepost.features.recipes.questions import allowed
from milepost.features.recipes.sandbox import RecipeSandbox
from milepost.guest.text.prose import figures as figures_in
from milepost.messages import coded, message_of
from milepost.prompts import render
from milepost.proof import queries
from milepost.proof.receipt import language_of
from milepost.proof.wording import listed, note
from milepost.store.base import OwnershipLost
from milepost.tools.base import Delegation, ToolContext, ToolError, ToolResult

_WHOLE_PAGE = 2_000_000


class _SandboxContext:
    """A call's context, with the recipe's sandbox and its workspace, and room for a whole page."""

    def __init__(self, box: RecipeSandbox, sources: list[str]) -> None:
        self._context, self.sandbox, self.workspace = box.context, box.sandbox, box.work
        self.sources, settings = tuple(sources), box.context.settings
        roomy = settings.context.model_copy(update={"max_result": _WHOLE_PAGE})
        self.settings = settings.model_copy(update={"context": roomy})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def key_of(name: str, arguments: Json) -> str:
    given = {key: value for key, value in arguments.items() if value not in (None, False)}
    return json.dumps([name, given], ensure_ascii=False, sort_keys=True)


def works_on_files(name: str, owner: str) -> bool:
    """It acts only in the sandbox, so a trial may call it again."""
    if name in ("write_report", "edit_workbook"):
        return True
    if not plugins.has("toolbox"):
        return False
    from milepost.features.toolbox.stored_tools import Toolbox

    return name in Toolbox(owner).names()


async def ask_for_audits(server: Server, ready: Recipe) -> bool:
    """The auditor's own queries. They come before the script, which may use the same names for its files."""
    await server.box.call("clear", folder=ASKED)
    server.box.told.clear()
    for query in ready.manifest.audit_queries:
        if not query.path:
            if not await server.query(query, ""):
                return False
            continue
        inputs = {each.name for each in ready.manifest.inputs.values()}
        taken = query.path in inputs and (server.box.work / query.path).exists()
        await server.box.call("move", source=query.path, target=f"{ASKED}/own") if taken else None
        if not await server.query(query, f"{ASKED}/{query.audit}/{query.path}"):
            return False
        await server.box.call("move", source=f"{ASKED}/own", target=query.path) if taken else None
    return True


def _outage(tool: str, result: ToolResult) -> str:
    return result.output if message_of(result.output).code else f"{tool}: {result.output[-1500:]}"


@dataclass
class Server:
    box: RecipeSandbox
    recipe: Recipe
    recorded: dict[str, str] | None = None
    """In a trial, what outside tools said before. They are not called again, as they may have effects."""
    altered: bool = False
    look_at_page: Callable[[str, str], Awaitable[str]] | None = None
    answers: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    untrusted: bool = False
    outage: str = ""
    """Why an outside tool failed, which no repair would mend."""
    has_altered: bool = False
    commentary: str | None = None

    async def __call__(self, request: Json) -> Json:
        if request["kind"] == "commentary":
            return {"text": await self._comment(str(request["instruction"]), str(request["facts"]))}
        name, arguments = str(request["name"]), request["arguments"]
        if name in (RUN, SAVE) or name not in (*self.recipe.manifest.tools, "write_report"):
            return {"error": "The recipe does not declare this tool."}
        local, key = works_on_files(name, self.box.context.started.owner), key_of(name, arguments)
        if not local and self.recorded is not None and key in self.recorded:
            text = self.recorded[key]
            self.sources += [arguments["url"]] if name == "fetch" else []
        elif not local and self.recorded is not None and name != "fetch":
            return {"error": "The run made no call with these arguments, and a trial makes no new one."}
        else:
            result = await self._call(name, arguments)
            if not result.ok:
                self.outage = "" if local else _outage(name, result)
                return {"error": result.output[-2000:]}
            text = result.output.removesuffix("[Exit code 0.]").rstrip("\n") if local else result.output
        if local:
            return {"text": text}
        if name == "fetch" and "downloads/" in text[:600] and (self.box.work / "downloads").is_dir():
            self.has_altered |= self.altered and await self.box.call(
                "alter", shapes={"downloads": await self.box.call("describe", path="downloads")}, how="values"
            )
            return {"text": text}
        if name == "fetch" and self.look_at_page:
            self.answers[key] = text  # A repair needs the page, should it not fit.
            text = await self.look_at_page(arguments["url"], text)
        self.answers[key] = text
        self.has_altered |= self.altered
        return {"text": key_figures.tripled(text) if self.altered else text}

    async def query(self, query: Query, target: str) -> bool:
        """Ask its source again, and leave the snapshot at `target`. If that fails, `outage` says why."""
        result = await self._call(query.tool, query.arguments, for_audit=bool(query.audit))
        asked = queries.query_in(result.data) if result.ok else None
        if not asked:
            self.outage = _outage(query.tool, result)
        elif target:
            await self.box.call("move", source=asked["path"], target=target)
        else:
            self.box.told.setdefault(query.audit, []).append(result.output)
        self.notes += map(Note.model_validate, result.data.get("notes", ()))
        return bool(asked)

    async def _call(self, name: str, arguments: Json, *, for_audit: bool = False) -> ToolResult:
        context = cast(ToolContext, _SandboxContext(self.box, self.sources))
        tools = {tool.name: tool for tool in context.tools}
        tool = tools.get(name) or tools["call_tool"]
        given = arguments if name in tools else {"name": name, "arguments": arguments}
        rating = await tool.rate(given, context)
        language = language_of(self.recipe.manifest.goal)
        if rating.risk == "high" and not await allowed(
            context, key_of(name, arguments), rating.reason, language
        ):
            return ToolResult(coded("recipe.cause.denied"), ok=False)
        try:
            result = await tool.run(given, context)
        except ToolError as error:
            return ToolResult(message_of(error), ok=False)
        self.sources += [source for source in result.sources if source not in self.sources]
        self.untrusted |= result.untrusted
        if asked := result.ok and not for_audit and queries.query_in(result.data):
            self.notes += queries.cite([asked])
        return result

    async def _comment(self, instruction: str, facts: str) -> str:
        """At most one call, whose figures must all be among the facts."""
        if self.recorded is not None or not self.recipe.manifest.commentary or self.commentary is not None:
            return ""
        context, self.commentary = self.box.context, ""
        values = {"goal": self.recipe.manifest.goal, "instruction": instruction, "facts": facts[:20_000]}
        job = Delegation(
            role="commentator",
            key=f"commentary{self.recipe.manifest.version}",
            system="You write short, plain commentary for a report.",
            prompt=render("recipe_commentary", folder=context.settings.prompts, **values),
            tools=[],
            max_steps=2,
            optional=True,
        )
        try:
            finished = await context.delegate(job)
            text, cause = (finished.summary, "") if finished.status == "done" else ("", finished.summary)
        except OwnershipLost:
            raise
        except MilepostError as error:
            text, cause = "", message_of(error)
        if made_up := key_figures.missing((s.numeral.text for s in figures_in(text)), facts):
            self.notes.append(note("recipe_commentary_unsourced", figures=listed(made_up)))
        elif cause:
            self.notes.append(note("recipe_no_commentary", cause=cause))
        else:
            self.notes.append(note("recipe_commentary"))
            self.commentary = text
        return self.commentary
