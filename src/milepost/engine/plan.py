"""The plan tree, as pure functions on a depth-first tuple of milestones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from pydantic import ConfigDict, ValidationError

from milepost.config.run import PlanSettings
from milepost.errors import UsageError
from milepost.events import Milestone, MilestoneStatus, Value
from milepost.messages import coded
from milepost.text import brief

Plan = tuple[Milestone, ...]
FINISHED = ("verified", "unverified")


class PlanError(UsageError):
    pass


class Draft(Value):
    """A milestone as a planner or a person writes it."""

    model_config = ConfigDict(str_strip_whitespace=True)
    title: str
    goal: str = ""
    check: str | None = None
    profile: str | None = None
    milestones: tuple[Draft, ...] = ()


class Change(Value):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    action: Literal["split", "add", "edit", "delete"]
    id: str | None = None
    title: str | None = None
    goal: str | None = None
    check: str | None = None
    profile: str | None = None
    milestones: tuple[Draft, ...] = ()


def read_drafts(milestones: object) -> tuple[Draft, ...]:
    try:
        return Draft.model_validate({"title": "", "milestones": milestones}).milestones
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise PlanError(coded("plan.malformed", where=where, msg=fault["msg"])) from None


def as_drafts(plan: Plan, parent: str | None = None) -> list[dict[str, object]]:
    """The milestones not yet started, in the form in which a person edits them."""
    drafts: list[dict[str, object]] = []
    for m in plan:
        if m.parent == parent and m.status not in FINISHED:
            parts = as_drafts(plan, m.id)
            if parts or m.status != "active":
                fields = m.model_dump(include={"title", "goal", "check", "profile"}, exclude_none=True)
                drafts.append(fields | ({"milestones": parts} if parts else {}))
    return drafts


def leaves(plan: Plan) -> list[Milestone]:
    parents = {milestone.parent for milestone in plan}
    return [milestone for milestone in plan if milestone.id not in parents]


def open_leaves(plan: Plan) -> list[Milestone]:
    return [milestone for milestone in leaves(plan) if milestone.status not in FINISHED]


def find(plan: Plan, milestone_id: str | None) -> Milestone:
    for milestone in plan:
        if milestone.id == milestone_id:
            return milestone
    raise PlanError(
        coded("plan.unknown_milestone", milestone_id=repr(milestone_id), plan=", ".join(m.id for m in plan))
    )


def update(plan: Plan, milestone_id: str, **fields: object) -> Plan:
    return _roll_up(tuple(m.model_copy(update=fields) if m.id == milestone_id else m for m in plan))


def replace_open(plan: Plan, drafts: Sequence[Draft], used: Collection[str]) -> Plan:
    """Keep what is finished or being worked on, and put the drafts after it."""
    if any(m.status == "failed" for m in plan):
        # After a failure, models often send the whole plan again. What is finished must not be done twice.
        finished = [(m.title, m.check) for m in leaves(plan) if m.status in FINISHED]
        drafts = [
            draft
            for draft in drafts
            if draft.milestones or (draft.title, draft.check or None) not in finished
        ]
    kept = [m.id for m in leaves(plan) if m.status in (*FINISHED, "active")]
    rest = tuple(m for m in plan if any(_within(leaf, m.id) for leaf in kept))
    return _roll_up((*rest, *_grow(drafts, None, set(used))))


def without_begun(plan: Plan, drafts: Sequence[Draft]) -> tuple[Draft, ...]:
    """A person's editor may still list milestones that have begun since it was opened."""
    begun = [m for m in leaves(plan) if m.status in (*FINISHED, "active")]
    surplus = Counter(_titles(drafts))
    surplus.subtract(m.title for m in leaves(plan) if m not in begun)

    def sift(drafts: Sequence[Draft]) -> Iterator[Draft]:
        for draft in drafts:
            namesakes = [m for m in begun if m.title == draft.title]
            if draft.milestones:
                if parts := tuple(sift(draft.milestones)):
                    yield draft.model_copy(update={"milestones": parts})
            elif not namesakes or surplus[draft.title] <= 0:
                yield draft
            elif same := next((m for m in namesakes if _says_the_same(draft, m)), None):
                begun.remove(same)
                surplus[draft.title] -= 1
            else:
                raise PlanError(coded("plan.begun", title=repr(draft.title)))

    return tuple(sift(drafts))


def _titles(drafts: Sequence[Draft]) -> Iterator[str]:
    for draft in drafts:
        yield from _titles(draft.milestones) if draft.milestones else [draft.title]


def _says_the_same(draft: Draft, milestone: Milestone) -> bool:
    """A milestone's check may hold its parent's too."""
    return (draft.goal or draft.title) == milestone.goal and (draft.check or "") in (milestone.check or "")


def title_of(goal: str) -> str:
    return brief(goal.strip().splitlines()[0], 80)


def with_follow_up(plan: Plan, used: Collection[str], message: str) -> Plan:
    """The last actor, in its profile, takes up the user's message."""
    draft = Draft(title=title_of(message), goal=message, profile=plan[-1].profile)
    return (*plan, next(_grow([draft], None, set(used))).model_copy(update={"follow_up": True}))


def revise(plan: Plan, changes: Sequence[Change], used: Collection[str]) -> Plan:
    taken = set(used)
    for change in changes:
        plan = _apply(plan, change, taken)
    return _roll_up(plan)


def reopen(old: Plan, new: Plan) -> Plan:
    """Make failed milestones pending again, and keep in sight any failed check that was changed or dropped."""
    for failed in (m for m in leaves(old) if m.status == "failed"):
        added = [m.id for m in open_leaves(new) if all(m.id != known.id for known in old)]
        if any(m.id == failed.id for m in new):
            new, heir = update(new, failed.id, status="pending"), failed.id
        elif added:
            heir = added[0]
        else:
            new = _with_dropped(old, new, failed)
            continue
        if failed.check and all(m.check != failed.check for m in open_leaves(new)):
            new = update(new, heir, failed_check=failed.failed_check or failed.check)
    return new


def _with_dropped(old: Plan, new: Plan, failed: Milestone) -> Plan:
    """A failure that was deleted with nothing in its place stays, unverified, so the run cannot pass as proved."""
    revised = {m.id: m for m in new}
    plan = tuple(revised.get(m.id, m) for m in old if m.id in revised or _within(failed.id, m.id))
    title = f"{failed.title} (dropped after it failed)"
    return update(plan, failed.id, status="unverified", title=title, check=None, failed_check=failed.check)


def validate(plan: Plan, limits: PlanSettings, profiles: Collection[str]) -> Plan:
    if not open_leaves(plan):
        raise PlanError(coded("plan.empty"))
    unfinished = [m for m in plan if m.status not in FINISHED and not m.follow_up]
    for milestone in plan:
        siblings = [m for m in unfinished if m.parent == milestone.parent]
        if not milestone.title:
            raise PlanError(coded("plan.untitled"))
        if len(siblings) > limits.max_width:
            raise PlanError(coded("plan.wide", most=limits.max_width))
        if milestone.id.count(".") >= limits.max_depth:
            raise PlanError(coded("plan.deep", most=limits.max_depth))
        if milestone.profile not in profiles:
            raise PlanError(
                coded("plan.unknown_profile", profile=repr(milestone.profile), profiles=", ".join(profiles))
            )
    return plan


def _apply(plan: Plan, change: Change, taken: set[str]) -> Plan:
    if change.action == "add":
        drafts = change.milestones or (
            Draft(**change.model_dump(exclude_none=True) | {"title": change.title or ""}),
        )
        if change.id is None:
            return (*plan, *_grow(drafts, None, taken))
        target = _unfinished(plan, change.id)
        at = plan.index(target)
        return (*plan[:at], *_grow(drafts, target.parent, taken), *plan[at:])
    target = _unfinished(plan, change.id)
    if change.action == "delete":
        kept = [m.id for m in leaves(plan) if m.status in FINISHED or not _within(m.id, target.id)]
        return tuple(m for m in plan if any(_within(leaf, m.id) for leaf in kept))
    if target not in leaves(plan) and (change.action == "split" or change.check):
        raise PlanError(coded("plan.has_parts", id=target.id))
    if change.action == "edit":
        fields = change.model_dump(include={"title", "goal", "check", "profile"}, exclude_none=True)
        return update(plan, target.id, **fields | ({"check": None} if change.check == "" else {}))
    if not change.milestones:
        raise PlanError(coded("plan.empty_split"))
    at = plan.index(target)
    parts = _grow(change.milestones, target.id, taken, target.profile)
    return (*plan[:at], target.model_copy(update={"check": None}), *parts, *plan[at + 1 :])


def _unfinished(plan: Plan, milestone_id: str | None) -> Milestone:
    milestone = find(plan, milestone_id)
    if milestone.status in FINISHED:
        raise PlanError(coded("plan.finished", id=milestone.id))
    return milestone


def _grow(
    drafts: Sequence[Draft], parent: str | None, taken: set[str], profile: str = "general", owed: str = ""
) -> Iterator[Milestone]:
    """Number the drafts with ids never used before. A parent's check is `owed` by its last leaf."""
    prefix, number = f"{parent}." if parent else "", 1
    for position, draft in enumerate(drafts, 1):
        while f"{prefix}{number}" in taken:
            number += 1
        taken.add(new_id := f"{prefix}{number}")
        checks = [check for check in (draft.check, owed if position == len(drafts) else "") if check]
        check = " && ".join(f"(\n{c}\n)" for c in checks) if len(checks) > 1 else "".join(checks)
        yield Milestone(
            id=new_id,
            parent=parent,
            title=draft.title,
            goal=draft.goal or draft.title,
            check=None if draft.milestones else check or None,
            profile=draft.profile or profile,
        )
        yield from _grow(draft.milestones, new_id, taken, draft.profile or profile, check)


def _within(milestone_id: str, ancestor: str) -> bool:
    return milestone_id == ancestor or milestone_id.startswith(f"{ancestor}.")


def _roll_up(plan: Plan) -> Plan:
    ends, parents = leaves(plan), {milestone.parent for milestone in plan}

    def status(parent: Milestone) -> MilestoneStatus:
        below = {m.status for m in ends if _within(m.id, parent.id)}
        if len(below) == 1:
            return below.pop()
        return "failed" if "failed" in below else "unverified" if below <= set(FINISHED) else "active"

    return tuple(m.model_copy(update={"status": status(m)}) if m.id in parents else m for m in plan)
