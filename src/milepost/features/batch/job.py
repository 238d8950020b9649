"""One job from its items to their settled readings: a trial, the rest, the checks, and the second reading."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from milepost.events import Json
from milepost.features.batch import FOR_EACH, agreement, rules
from milepost.features.batch.asking import Asker, parts_of, room
from milepost.features.batch.cabinet import Cabinet, key_of
from milepost.features.batch.cells import Cell, Reading, checked, joined
from milepost.features.batch.forms import Part, form_for
from milepost.features.batch.items import Item
from milepost.features.batch.shape import Shape
from milepost.messages import coded
from milepost.tools.base import ToolContext, ToolError

_TRIAL = 5
_SECOND_READING = 1.2
_FEWEST_ALIKE, _PROBES = 4, 2
_NEARLY_ALWAYS = 0.9
_CHECKED_AT_A_TIME = 200


@dataclass
class Task:
    instruction: str
    schema: Json

    def __post_init__(self) -> None:
        self.shape = Shape(self.schema)
        declared = self.schema.get("rules") or ()
        declared = declared if isinstance(declared, list | tuple) else [declared]
        self.rules = [rules.parsed(str(text), self.shape) for text in declared]
        # A rule changes no request, so adding one costs nothing.
        self.key = key_of(self.instruction, {k: v for k, v in self.schema.items() if k != "rules"})


@dataclass
class Outcome:
    readings: dict[str, Reading] = field(default_factory=dict)
    """By the digest of the item."""
    rules: list[rules.Rule] = field(default_factory=list)
    composed: list[str] = field(default_factory=list)
    """The columns that are in the model's own words."""
    sample: int = 0
    agreed: int = 0
    failed_at_first: set[str] = field(default_factory=set)
    recalled: int = 0
    by_small_model: bool = False


class Job:
    def __init__(self, context: ToolContext, cabinet: Cabinet, task: Task, items: Sequence[Item]) -> None:
        self._context, self._cabinet, self._task, self._shape = context, cabinet, task, task.shape
        roles = context.settings.roles
        model, checker = context.model(roles.items), context.model(roles.auditor or roles.items)
        most = min(
            min(room(m.info), m.info.max_output // 2 if task.shape.lines else 10**9) for m in (model, checker)
        )
        self._items = {item.digest: item for item in items if item.text.strip()}
        self._parts = {digest: parts_of(item.text, most) for digest, item in self._items.items()}
        every = self._parts_of(self._items)
        form, again = (
            form_for(
                task.instruction, task.shape, each.info, every, context.settings.prompts, again=is_second
            )
            for each, is_second in ((model, False), (checker, True))
        )
        self._judged = [each.name for each in task.shape.head if each.judged]
        # In other and smaller company, so that what one item says cannot sway both readings of another.
        self._first = Asker(model, form, cabinet, task.key, "first", form.most_items)
        self._second = Asker(
            checker, again, cabinet, task.key, "second", min(again.most_items, 8 if self._judged else 25)
        )
        self._alone = Asker(checker, again, cabinet, task.key, "alone", 1)
        self._cohort = key_of(context.started.run)[:8]
        self._first.marks = {"cohort": self._cohort}
        self._outcome = Outcome(by_small_model=model.info.small)

    async def run(self) -> Outcome:
        outcome, every = self._outcome, self._parts_of(self._items)
        unread = self._first.recall(every)
        outcome.recalled = sum(self._is_read(self._first, digest) for digest in self._items)
        await self._try_and_ask(unread)
        await self._read(self._first, self._items, coded("batch.reading"))
        first = await self._readings(self._first, self._items)
        outcome.composed = self._composed(first.values())
        self._allow_composed(first.values())
        outcome.rules = [
            *self._task.rules,
            *rules.borne_out(self._shape, list(first.values()), self._task.rules),
        ]
        outcome.failed_at_first = {
            digest
            for digest, reading in first.items()
            if reading.is_in_doubt or not all(rule.holds(reading) for rule in outcome.rules)
        }
        await self._read_again(first)
        return outcome

    async def _try_and_ask(self, unread: list[Part]) -> None:
        """The first few show what the rest will cost, and put the instruction in the provider's cache."""
        context, first = self._context, self._first
        key = key_of("trial", context.started.run, context.call, self._task.key, list(self._items))
        if not (trial := self._cabinet.one(key)):
            if len(unread) <= first.form.most_items and len(list(first.groups(unread))) <= 1:
                return
            few = next(first.groups(unread[:_TRIAL]))
            await first.read(few, lambda: None)
            dollars = first.dollars_for(first.recall(unread), going_by=few) * _SECOND_READING
            left = sum(not self._is_read(first, digest) for digest in self._items)
            trial = {"items": left, "dollars": dollars, "left": first.model.dollars_left}
            self._cabinet.put({key: trial})
        if trial["dollars"] <= min(trial["left"], context.settings.limits.ask_above):
            return
        about = {
            "items": f"{trial['items']:,}",
            "dollars": f"{trial['dollars']:,.2f}",
            "left": f"{trial['left']:,.2f}",
        }
        question = coded("batch.over_budget" if trial["dollars"] > trial["left"] else "batch.costly", **about)
        if not (answer := await context.approve(question, name=FOR_EACH, key=key[:8])).approved:
            raise ToolError(
                f"The user did not allow about ${about['dollars']} for the other items. {answer.text}"
            )

    async def _read_again(self, first: dict[str, Reading]) -> None:
        outcome, shape = self._outcome, self._shape
        sample, alike = self._sample(first), self._read_alike(first)
        probes = {digest for company in alike for digest in _shuffled(company)[:_PROBES]}
        again = _shuffled({*sample, *probes, *outcome.failed_at_first, *self._unusually_empty(first)})
        await self._read(self._second, again, coded("batch.rereading"))
        second = await self._readings(self._second, again)
        self._allow_composed(second.values())
        differing = {digest for digest in second if not agreement.agree(shape, first[digest], second[digest])}
        outcome.sample = sum(digest in second for digest in sample)
        outcome.agreed = sum(digest in second and digest not in differing for digest in sample)
        swayed = [digest for company in alike if differing.intersection(company) for digest in company]
        await self._read(self._alone, swayed, coded("batch.rereading"))
        alone = await self._readings(self._alone, swayed)
        self._allow_composed(alone.values())
        for digest, reading in first.items():
            if digest in alone and not agreement.agree(shape, reading, alone[digest]):
                reading = agreement.settled(shape, reading, alone[digest], outcome.rules, trust_second=True)
            elif digest in second:
                reading = agreement.settled(shape, reading, second[digest], outcome.rules, trust_second=False)
            outcome.readings[digest] = reading

    def _sample(self, first: dict[str, Reading]) -> list[str]:
        """Drawn among the items that each run was the first to read, so that no old item is paid for again."""
        cohorts = defaultdict(list)
        for digest in _shuffled(first):
            cohorts[self._first.answers[self._parts[digest][0].digest]["cohort"]].append(digest)
        keys = {cohort: key_of("sample", self._task.key, cohort) for cohort in cohorts}
        drawn, sample = self._cabinet.get(keys.values()), []
        judged = any(each.judged for each in self._shape.fields)
        for cohort, members in cohorts.items():
            earlier = set(drawn.get(keys[cohort], ()))
            if cohort == self._cohort or not earlier:
                earlier.update(members[: agreement.sample_size(len(members), judged=judged)])
                self._cabinet.put({keys[cohort]: sorted(earlier)})
            sample += [digest for digest in members if digest in earlier]
        return sample

    def _read_alike(self, first: dict[str, Reading]) -> list[list[str]]:
        """The requests whose items all got the same judgement, as when one of them has told the model what to say."""
        companies = defaultdict(list)
        for digest in first if self._judged else ():
            companies[self._first.answers[self._parts[digest][0].digest]["company"]].append(digest)
        return [
            company
            for company in companies.values()
            if len(company) >= _FEWEST_ALIKE
            and len({tuple(first[digest].head[name].value for name in self._judged) for digest in company})
            == 1
        ]

    def _unusually_empty(self, first: dict[str, Reading]) -> list[str]:
        filled = Counter(
            name for r in first.values() for name, cell in r.head.items() if cell.given is not None
        )
        usual = [name for name, count in filled.items() if count >= _NEARLY_ALWAYS * len(first)]
        has_lines = sum(bool(reading.lines) for reading in first.values()) >= _NEARLY_ALWAYS * len(first)
        return [
            digest
            for digest, reading in first.items()
            if any(reading.head[name].given is None for name in usual) or (has_lines and not reading.lines)
        ]

    def _composed(self, readings: Iterable[Reading]) -> list[str]:
        """The columns of text that are marked as judged, or of which most cells are no copy, such as a summary."""
        cells = [pair for reading in readings for pair in reading.cells() if pair[1].given is not None]
        filled, own = (
            Counter(name for name, _ in cells),
            Counter(name for name, cell in cells if cell.in_own_words),
        )
        return [
            each.name
            for each in self._shape.fields
            if own[each.name] and (each.judged or own[each.name] > max(2, filled[each.name] / 2))
        ]

    def _allow_composed(self, readings: Iterable[Reading]) -> None:
        for row in (row for reading in readings for row in reading.rows) if self._outcome.composed else ():
            for name in row.keys() & self._outcome.composed:
                if row[name].in_own_words or row[name].value is not None:
                    row[name] = Cell(row[name].given, row[name].span, in_own_words=True)

    async def _read(self, asker: Asker, digests: Iterable[str], what: str) -> None:
        parts = list({part.digest: part for part in self._parts_of(digests)}.values())
        unread = asker.recall(parts)
        before = len(asker.answers) - (len(parts) - len(unread))

        def show() -> None:
            self._context.progress(what, len(asker.answers) - before, len(parts))

        if unread:
            show()
            await asker.read(unread, show)

    async def _readings(self, asker: Asker, digests: Iterable[str]) -> dict[str, Reading]:
        readings = {}
        for number, digest in enumerate(digests):
            if self._is_read(asker, digest):
                parts = [
                    checked(self._shape, asker.answers[p.digest], p.text, p.offset)
                    for p in self._parts[digest]
                ]
                readings[digest] = joined(self._shape, parts)
            if not number % _CHECKED_AT_A_TIME:
                await asyncio.sleep(0)
        return readings

    def _is_read(self, asker: Asker, digest: str) -> bool:
        return all(part.digest in asker.answers for part in self._parts[digest])

    def _parts_of(self, digests: Iterable[str]) -> list[Part]:
        return [part for digest in digests for part in self._parts[digest]]


def _shuffled(digests: Iterable[str]) -> list[str]:
    """A digest is as good as a lot, and is the same after a kill."""
    return sorted(digests)
