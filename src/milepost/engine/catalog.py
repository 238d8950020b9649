"""`find_tools` and `call_tool`: any number of tools behind two entries in the prompt."""

from __future__ import annotations

import asyncio
import difflib
import json
import re
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BeforeValidator

from milepost.engine import extension
from milepost.errors import MilepostError
from milepost.events import Json
from milepost.messages import message_of
from milepost.models.arguments import fitted
from milepost.tools import plugins
from milepost.tools.base import Rating, Tool, ToolContext, ToolError, ToolResult, WrongArguments, tool
from milepost.tools.files import search_files
from milepost.tools.plugins import Loader
from milepost.tools.results import output_budget

_MATCHES = 5
_DESCRIPTION = 800


@dataclass(eq=False)
class _Source:
    name: str
    loader: Loader
    outside: bool = False
    """A server or API: it owns the prefix `name.`, and others wrote its descriptions."""
    changing: bool = False
    """Asked again at each use."""
    tools: list[Tool] | None = None
    problem: str = ""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def load(self, context: ToolContext, *, retry: bool = False) -> list[Tool]:
        async with self.lock:
            if self.tools is None or self.changing or (retry and self.problem):
                try:
                    self.tools, self.problem = await self.loader(context), ""
                except Exception as error:
                    cause = error if isinstance(error, MilepostError) else f"{type(error).__name__}: {error}"
                    problem = f"The tools of {self.name} are not available: {cause}"
                    if problem != self.problem:
                        context.notify(problem, warning=True)
                    self.tools, self.problem = [], problem
            return self.tools


class _Catalog:
    def __init__(self, context: ToolContext) -> None:
        # Where two tools share a name, the earlier source wins.
        self.sources = [
            _Source("Milepost", _own_tools),
            *(
                _Source(type(each).__name__, _loader_of(each), changing=True)
                for each in extension.installed()
            ),
            _Source("plug-ins", plugins.from_entry_points),
        ]
        self.unrated: set[str] = set()
        """Calls whose tool could not be found when their risk was rated."""
        for kind, sources in plugins.configured(context.settings).items():
            try:
                loaders = sources(context.settings)
            except MilepostError as error:
                context.notify(message_of(error), warning=True)
                self.sources.append(_Source(kind, _no_tools, tools=[], problem=str(error)))
            else:
                self.sources += [_Source(name, loader, outside=True) for name, loader in loaders.items()]

    async def everything(self, context: ToolContext) -> dict[str, tuple[Tool, _Source]]:
        lists = await asyncio.gather(*(source.load(context) for source in self.sources))
        found: dict[str, tuple[Tool, _Source]] = {}
        for source, tools in zip(self.sources, lists, strict=True):
            for each in tools:
                if source in self.homes(each.name):
                    found.setdefault(each.name, (each, source))
        return found

    async def named(self, name: str, context: ToolContext, *, retry: bool = False) -> Tool | None:
        for source in self.homes(name):
            for each in await source.load(context, retry=retry):
                if each.name == name:
                    return each
        return None

    async def complaint(self, name: str, context: ToolContext) -> str:
        if any(each.name == name for each in context.tools):
            return f"{name} is one of your own tools. Call it directly."
        homes = self.homes(name)
        if homes[0].outside and homes[0].problem:
            return homes[0].problem
        if homes[0].outside:
            names = [each.name for source in homes for each in source.tools or ()]
        else:
            names, homes = list(await self.everything(context)), self.sources
        near = [other for other in names if other.rpartition(".")[2] == name.rpartition(".")[2]]
        near = list(dict.fromkeys(near + difflib.get_close_matches(name, names, n=_MATCHES)))[:_MATCHES]
        hint = f"Did you mean {', '.join(near)}?" if near else "Search with find_tools."
        return " ".join([f"There is no tool named {name!r}. {hint}", *_problems(homes)])

    def homes(self, name: str) -> list[_Source]:
        owners = [source for source in self.sources if source.outside and name.startswith(f"{source.name}.")]
        return owners or [source for source in self.sources if not source.outside]


def _loader_of(feature: extension.Extension) -> Loader:
    async def load(context: ToolContext) -> list[Tool]:
        always = {name for name, profiles in feature.listed.items() if extension.EVERY_PROFILE in profiles}
        return [each for each in feature.tools(context.settings, context.started) if each.name not in always]

    return load


async def _own_tools(context: ToolContext) -> list[Tool]:
    return [search_files]


async def _no_tools(context: ToolContext) -> list[Tool]:
    return []


def _problems(sources: list[_Source]) -> list[str]:
    return [f"[{source.problem[:600]}]" for source in sources if source.problem][:_MATCHES]


async def _catalog(context: ToolContext) -> _Catalog:
    return await context.resource("catalog", lambda: nullcontext(_Catalog(context)))


@tool(risk="low", read_only=True, resumable=True, private=False)
async def find_tools(query: str, context: ToolContext) -> ToolResult:
    """Find more tools: web search, fetch, browser, documents, file search, skills, repositories, MCP, APIs."""
    catalog = await _catalog(context)
    found = await catalog.everything(context)
    names, degraded = await _best(query, [each for each, _ in found.values()], context)
    room = output_budget(context) // max(len(names), 1)
    parts = [_entry(found[name][0], room) for name in names]
    if not names:
        parts = [f"No tool matches {query[:200]!r}. Try other words, in English. {_overview(found)}"]
    return ToolResult(
        "\n\n".join([*parts, *_problems(catalog.sources), *([f"[{degraded}]"] if degraded else [])]),
        untrusted=any(found[name][1].outside for name in names)
        or any(source.outside and source.problem for source in catalog.sources),
        data={"tools": names},
    )


async def _best(query: str, tools: list[Tool], context: ToolContext) -> tuple[list[str], str]:
    from milepost.search.ranking import rank

    if any(each.name == query.strip() for each in tools):
        return [query.strip()], ""
    # The name is given twice, since it says more than any one word of a description.
    texts = [_words(f"{each.name} {each.name} {each.description[:2000]}") for each in tools]
    ranking = await asyncio.to_thread(rank, _words(query), texts, context.settings, limit=_MATCHES)
    return [tools[index].name for index in ranking.order], ranking.degraded


def _words(name: str) -> str:
    return re.sub(r"[._-]|(?<=[a-z0-9])(?=[A-Z])", " ", name)


def _overview(found: dict[str, tuple[Tool, _Source]]) -> str:
    names = dict.fromkeys(f"{source.name}.*" if source.outside else n for n, (_, source) in found.items())
    return f"There are: {', '.join(list(names)[:60])}." if names else ""


def _entry(found: Tool, room: int) -> str:
    head = f"{found.name}: {found.description[: min(_DESCRIPTION, room // 2)]}\nArguments: "
    return head + _schema_text(found, room - len(head))


def _schema_text(found: Tool, room: int) -> str:
    """The schema, with its deeper levels left out until it fits."""
    for depth in (40, 8, 6, 4, 3):
        text = json.dumps(_pruned(found.spec.parameters, depth), ensure_ascii=False, separators=(",", ":"))
        if len(text) <= room:
            break
    note = " [Shortened. Search for the exact name to see more.]" if depth < 40 else ""
    return text[: max(room, 0)] + note


def _pruned(value: Any, depth: int) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(item, depth - 1) for key, item in value.items()} if depth > 0 else "..."
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value] if depth > 0 else "..."
    return value


def _as_object(arguments: Any) -> Any:
    """Models often send the inner arguments as JSON text."""
    if isinstance(arguments, str):
        try:
            return json.loads(arguments or "{}")
        except ValueError:
            return arguments
    return {} if arguments is None else arguments


async def _inner(outer: Json, context: ToolContext, *, retry: bool = True) -> tuple[Tool, Json] | None:
    name, arguments = outer.get("name"), _as_object(outer.get("arguments"))
    found = await (await _catalog(context)).named(str(name), context, retry=retry)
    return (
        (found, fitted(arguments, found.spec.parameters)) if found and isinstance(arguments, dict) else None
    )


async def _rate(outer: Json, context: ToolContext) -> Rating:
    if inner := await _inner(outer, context):
        return await inner[0].rate(inner[1], context)
    (await _catalog(context)).unrated.add(context.call)
    return Rating("low")


async def _can_resume(outer: Json, context: ToolContext) -> bool:
    inner = await _inner(outer, context)
    return inner is not None and await inner[0].can_resume(inner[1], context)


async def _is_private(outer: Json, context: ToolContext) -> bool:
    inner = await _inner(outer, context, retry=False)
    return inner is None or await inner[0].is_private(inner[1], context)


@tool(risk=_rate, resumable=_can_resume, private=_is_private)
async def call_tool(
    name: str, context: ToolContext, arguments: Annotated[Json | None, BeforeValidator(_as_object)] = None
) -> ToolResult:
    """Call a tool from find_tools."""
    catalog, arguments = await _catalog(context), arguments or {}
    found = await catalog.named(name, context)
    if found is None:
        raise ToolError(await catalog.complaint(name, context))
    arguments = fitted(arguments, found.spec.parameters)
    # All the calls of a reply are rated first, so an earlier one may have brought this tool into being.
    unapproved = context.call in catalog.unrated and context.settings.approve == "risky"
    if unapproved and (await found.rate(arguments, context)).risk == "high":
        raise ToolError(f"{name} has only just become available, and was not run. Call it again.")
    try:
        if missing := [key for key in found.spec.parameters.get("required", ()) if key not in arguments]:
            raise WrongArguments(f"Wrong arguments (missing: {', '.join(missing)}).")
        return await found.run(arguments, context)
    except WrongArguments as error:
        schema = _schema_text(found, output_budget(context) // 2)
        outside = catalog.homes(name)[0].outside
        return ToolResult(f"{error}\nThe schema of {name}: {schema}", ok=False, untrusted=outside)
