"""What the memory and skills pages read and change. Each account has its own. Not part of the API."""

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import Field

from milepost.events import Json
from milepost.features.memory.distil import action_for, lesson_of
from milepost.features.memory.erasing import retract
from milepost.features.memory.files import require_learning
from milepost.features.memory.notes import Memory
from milepost.features.memory.past_runs import parts_of
from milepost.features.memory.skills import Skills
from milepost.guest.text.encoding import decode
from milepost.interfaces.web import markup
from milepost.interfaces.web.access import Caller, TheSite
from milepost.interfaces.web.entries import entry
from milepost.interfaces.web.schemas import Body
from milepost.messages import coded, in_each_language

ui = APIRouter()


def _memory(site: TheSite, caller: Caller) -> Memory:
    return Memory(caller.owner, None, site.settings())


def _skills(site: TheSite, caller: Caller) -> Skills:
    return Skills(caller.owner, None, site.settings())


TheMemory = Annotated[Memory, Depends(_memory)]
TheSkills = Annotated[Skills, Depends(_skills)]


class FromRun(Body):
    run: str = Field(max_length=128)


class Note(Body):
    text: str = Field(max_length=10_000)


@ui.get("/memory")
def list_memory(
    memory: TheMemory,
    search: Annotated[str, Query(max_length=500)] = "",
    offset: Annotated[int, Query(ge=0, le=100_000)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 200,
) -> list[Json]:
    if search.strip():
        found = memory.search(search, limit=offset + limit, everywhere=True).entries
    else:
        found = memory.list(everywhere=True)
    return [
        item.as_json() | {"path": None, "parts": list(map(in_each_language, parts_of(item)))}
        for item in found[offset : offset + limit]
    ]


@ui.post("/memory", status_code=204)
def add_memory(memory: TheMemory, body: Note) -> None:
    memory.add(body.text)


@ui.put("/memory/{name}", status_code=204)
def edit_memory(site: TheSite, memory: TheMemory, name: str, body: Note) -> None:
    old = memory.show(name)
    if memory.edit(name, body.text) != old:
        retract(site.runs, memory.owner, old)


@ui.get("/memory/{name}/evidence")
def show_evidence(site: TheSite, memory: TheMemory, name: str) -> list[Json]:
    if (call := memory.evidence(memory.show(name), site.runs.engine.store)) is None:
        raise HTTPException(404, coded("memory.no_evidence"))
    return [entry(event) for event in call]


@ui.post("/memory/{name}/approve", status_code=204)
def approve_memory(memory: TheMemory, name: str) -> None:
    memory.approve(name)


@ui.delete("/memory/{name}", status_code=204)
def forget_memory(site: TheSite, memory: TheMemory, name: str) -> None:
    retract(site.runs, memory.owner, memory.forget(name))


@ui.get("/skills")
def list_skills(skills: TheSkills) -> list[Json]:
    return [asdict(skill) | {"path": None, "body": None} for skill in skills.list()]


@ui.post("/skills", status_code=201)
def distil_skill(site: TheSite, caller: Caller, body: FromRun) -> Json:
    """Start the run that turns a verified one into a skill."""
    require_learning(site.settings())
    run = lesson_of(site.runs.engine.store, body.run, caller.owner).run
    return {"id": site.runs.start(coded("skill.goal", run=run), owner=caller.owner, action=action_for(run))}


@ui.get("/skills/{name}")
def show_skill(skills: TheSkills, name: str) -> list[Json]:
    """As source, with every file: a review must see what rendering would hide."""
    return [
        {"path": path, "html": markup.code(decode(data), markup.language_of(path))}
        for path, data in skills.contents(skills.show(name)).items()
    ]


@ui.post("/skills/{name}/{verb}", status_code=204)
def change_skill(skills: TheSkills, name: str, verb: Literal["approve", "retire"]) -> None:
    (skills.approve if verb == "approve" else skills.retire)(name)
