"""The first phase: stored tools, then GitHub. Judging has a conversation of its own, which keeps READMEs
out of the caller's."""

from __future__ import annotations

import asyncio

from pydantic import BaseModel

from milepost import prompts
from milepost.events import Json
from milepost.features.toolbox.github import facts, github_of, plain_words
from milepost.features.toolbox.sources import ADD, FULL_NAME
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.guest.files.repository import digest
from milepost.search.ranking import rank
from milepost.tools.base import Delegation, Ending, ToolContext, ToolError, ToolResult, tool

_CANDIDATES = 5
_STEPS = 12


class Verdict(BaseModel):
    repository: str
    fits: bool
    reason: str


@tool(risk="low", read_only=True, resumable=True)
async def search_github(
    context: ToolContext, name: str = "", topic: str = "", keywords: str = ""
) -> ToolResult:
    """Find repositories, each with its README's gist. Give a name, or one topic such as "variant-calling",
    or two to four English keywords."""
    github = await github_of(context)
    if FULL_NAME.fullmatch(name):
        found = [await github.repository(name)]
    elif query := _query(name, topic, keywords):
        found = await github.search_repositories(query, _CANDIDATES)
    else:
        raise ToolError("Give `name`, `topic` or `keywords`.")
    room = max(context.settings.context.max_result // _CANDIDATES - 500, 200)
    parts = [f"{_line(each)}\n{digest(await github.readme(each['full_name']), room)}" for each in found]
    return ToolResult("\n\n".join(parts) or "None found. Use fewer or broader words.", untrusted=bool(found))


@tool(risk="low", read_only=True, resumable=True)
async def read_readme(context: ToolContext, repository: str) -> ToolResult:
    """More of the README of OWNER/NAME."""
    readme = await (await github_of(context)).readme(repository)
    return ToolResult(digest(readme, context.settings.context.max_result) or "It has none.", untrusted=True)


@tool(risk="low", read_only=True, resumable=True)
async def judge(context: ToolContext, verdicts: list[Verdict]) -> ToolResult:
    """End with a verdict and a reason for each candidate, the best first."""
    for name in Toolbox(context.started.owner).names():
        if any(verdict.fits and verdict.repository == name for verdict in verdicts):
            summary = f"The stored tool {name} fits. call_tool with no arguments gives its manual."
            return ToolResult("Recorded.", ending=Ending("done", summary))
    github, lines = await github_of(context), []
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.fits)[:10]:
        if "/" not in verdict.repository and not verdict.fits:
            continue
        # Looked up, so that licence and upkeep are GitHub's word and an invented repository is refused.
        found = await github.repository(verdict.repository)
        word = "fits" if verdict.fits else "does not fit"
        lines.append(f"{found['full_name']} {word}: {verdict.reason} ({facts(found)})")
    fitting = any(verdict.fits for verdict in verdicts)
    lines.append(f"Set one up with {ADD}." if fitting else "No repository fits.")
    return ToolResult("Recorded.", ending=Ending("done", "\n".join(lines)))


async def best_stored(context: ToolContext, task: str, stored: list[StoredTool]) -> list[StoredTool]:
    """Descriptions and notes are ranked one by one, since joined they would blur each other's meaning."""
    passages = [
        (each, text)
        for each in stored
        for text in (f"{each.name} {each.repository} {each.description}", *each.experience[:40])
    ]
    ranking = await asyncio.to_thread(rank, task, [text for _, text in passages], context.settings)
    if ranking.degraded:
        context.notify(ranking.degraded, warning=True)
    return list(dict.fromkeys(passages[index][0] for index in ranking.order))[:3]


async def search_and_judge(
    context: ToolContext, task: str, name: str, stored: list[StoredTool]
) -> ToolResult:
    """The judge sees the stored tools too: it knows jargon and languages that the ranking missed."""
    folder = context.settings.prompts
    finished = await context.delegate(
        Delegation(
            role="search",
            system=prompts.render("toolbox_search", folder=folder),
            prompt=prompts.render("toolbox_task", folder=folder, task=task, name=name, stored=stored[:40]),
            tools=[search_github, read_readme, judge],
            must_call="End by calling judge, with an empty list if there are no candidates.",
            max_steps=_STEPS,
        )
    )
    return ToolResult(finished.summary, ok=finished.status == "done", untrusted=True)


def _query(name: str, topic: str, keywords: str) -> str:
    if words := plain_words(name):
        return f"{' '.join(words)} in:name"
    slug = "-".join(plain_words(topic, 4)).lower()
    return " ".join([*plain_words(keywords, 6), *([f"topic:{slug}"] if slug else [])])


def _line(repository: Json) -> str:
    return f"# {repository['full_name']} ({facts(repository)})\n{(repository.get('description') or '')[:250]}"
