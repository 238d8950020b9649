"""A small model's next move. Each attempt starts from the task alone, so that attempts are independent."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from milepost.engine import briefing
from milepost.engine.context import Role, View
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Json, ProofRan
from milepost.features.small import fields, remedies, views
from milepost.features.small.dialogue import ATTEMPT, Attempt, Dialogue
from milepost.features.small.job import Job, job_of
from milepost.features.small.results import Gist, Written
from milepost.guest.text.numbers import index_of, values
from milepost.guest.text.prose import figures
from milepost.guest.text.unit_names import MONEY, unit_of, units_in
from milepost.models.small.script import selected_in
from milepost.proof.claims import chart_text
from milepost.record import described
from milepost.tools.base import Ending

_MOST_FAILURES = 5
_MOST_AUDIT_FAILURES = 3
_MOST_VOTES = 3
_LONGEST_RESULT = 20_000
_CHARACTERS_A_TOKEN = 3
_INFINITE = re.compile(r"(?:^|[|:=：]| {2})\s?-?(?:inf|Infinity),? ?(?:\||$)", re.M)
_NO_SCRIPT = "The reply had no ```python block."
_NEVER_RIGHT = {
    "unsaved": "It did not save {}, or left it empty or unreadable.",
    "infinite": "It gave an infinite value, so it divided by zero.",
    "silent": "It printed nothing.",
    "void": "It printed this, which is not the answer:\n{}",
}
_BELIEVED_TWICE = {
    # pandas only warns of this, and goes on with the data unchanged.
    "lost_change": 'A change to a column had no effect. Assign it with df["column"] = ..., and never use inplace=True.',
    "left_out": 'It left out "{}", which the task names.',
    "escaped": "It wrote a backslash and an n where a line should end. End each line with chr(10).",
    "unnamed": "Print each value on a line of its own, after its name and a colon.",
    "zero": "It found nothing. Check which column or part is meant, and spell each value as the data does.",
}
"""Most often a mistake, so it is sent back once."""


@dataclass
class Coach:
    run: Run
    thread: Thread
    role: Role
    """As it would be with no coach."""
    is_needed: Callable[[], bool]

    @property
    def audits(self) -> bool:
        return self.thread.started.role == "auditor"

    async def lead(self) -> View | Ending | str | None:
        """What to ask, how it ends, or what is wrong with the last attempt."""
        if not self.is_needed():
            return None
        run, dialogue = self.run, await self._dialogue()
        job = await job_of(run, self.thread, dialogue)
        attempt = dialogue.latest
        if not dialogue.attempts and not job.program:
            await remedies.survey(run, self.role.sandbox, dialogue, not job.has_own_result)
        if dialogue.mended_from is not None and not dialogue.recent and remedies.have_been_met(run, dialogue):
            return await self.role.on_prose(dialogue.answer)
        if attempt is None:
            return self._give_up(dialogue, job) or views.attempt(run, dialogue, job, self.audits)
        if attempt.file:
            finished = not job.program and not job.files
            return await self._report(job, attempt) if finished else views.attempt(run, dialogue, job, False)
        if fault := await self._shortfall(dialogue, job, attempt):
            return fault
        if self.audits:
            texts = [file.text for file in attempt.written.values()]
            return Ending("done", "\n".join(texts) if texts else attempt.printout.text)
        rivals = self._rivals(dialogue)
        # Any wrong filter finds nothing, so two that do cannot outvote one that found something.
        is_weak = attempt.printout.is_zero and not all(rival.printout.is_zero for rival in rivals)
        if is_weak or (rivals and not any(agree(attempt, rival, job, dialogue.request) for rival in rivals)):
            if sum(not each.fault for each in dialogue.recent) >= _MOST_VOTES:
                return Ending("failed", "No two attempts agree.")
            return views.attempt(run, dialogue, job, False)
        return await self._answer(dialogue, job, attempt)

    async def hear(self, text: str) -> Ending | str:
        """Prose is an answer only after a script has worked it out."""
        if not self.is_needed():
            return await self.role.on_prose(text)
        dialogue = await self._dialogue()
        attempt = dialogue.latest
        if attempt is None or self.audits:
            return _NO_SCRIPT
        if wanted := (await job_of(self.run, self.thread, dialogue)).fields:
            chosen = fields.chosen(wanted, attempt.printout, text)
            if lacking := [field.name for field, value in zip(wanted, chosen, strict=True) if value is None]:
                return f"No value was printed for {', '.join(lacking)}."
            return await self.role.on_prose(fields.written(wanted, chosen))
        shown = f"{attempt.printout.text}\n{dialogue.request}"
        known = index_of(value for value, _ in values(shown))
        invented = any(not known.holds(stated.numeral.readings) for stated in figures(text))
        invented |= _invents_a_unit(text, f"{shown}\n{dialogue.overview}")
        return await self.role.on_prose(attempt.printout.text if invented else text)

    async def _dialogue(self) -> Dialogue:
        """The overview is logged when it is first wanted, so that every attempt is shown the same."""
        run, dialogue = self.run, Dialogue.of(self.run, self.thread)
        if dialogue.inputs and ("inputs", dialogue.inputs) not in run.state.ledger.results:
            overview = (await briefing.facts(run))["overview"]
            dialogue.overview = overview and overview.plain
            run.emit(ProofRan(kind="inputs", key=dialogue.inputs, data={"overview": dialogue.overview}))
        return dialogue

    def _give_up(self, dialogue: Dialogue, job: Job) -> Ending | None:
        faults = [
            a.fault
            for a in dialogue.recent
            if a.fault and not remedies.is_all_it_lacked(self.run, dialogue, a)
        ]
        if len(faults) >= (_MOST_AUDIT_FAILURES if self.audits else _MOST_FAILURES):
            return Ending("failed", f"No attempt worked in {len(faults)} tries. The last gave:\n{faults[-1]}")
        if job.spent and dialogue.mended_from is not None:
            return Ending("failed", "Another attempt would change the input twice.")
        room = self.run.models.get(self.thread.model).info.max_output * _CHARACTERS_A_TOKEN
        if len(job.shown.get(job.program, "")) > room:
            return Ending(
                "failed", f"{job.program} is too long for a small model to rewrite. Use a larger one."
            )
        return None

    async def _shortfall(self, dialogue: Dialogue, job: Job, attempt: Attempt) -> str:
        """A script that ran has not always done the task."""
        printout = attempt.printout

        def objection(code: str, holds: object, about: str = "") -> str:
            if not holds or (code in _BELIEVED_TWICE and dialogue.has_heard(code)):
                return ""
            self._log(attempt, objections=[code])
            return (_NEVER_RIGHT | _BELIEVED_TWICE)[code].format(about)

        if fault := objection("lost_change", "ChainedAssignmentError" in printout.warnings):
            return fault
        if flaws := await remedies.flaws_to_tell(self.run, self.role.sandbox, dialogue, attempt):
            self._log(attempt, objections=[flaw.id for flaw in flaws])
            return "\n".join(f"{described(flaw)}." for flaw in flaws)
        value = self._left_out(dialogue, attempt)
        if fault := objection("left_out", value, value):
            return fault
        files = await self._read([path for path in job.due if path not in attempt.written], attempt)
        for path, file in files.items():
            if file is None or path in job.untouched:
                return objection("unsaved", True, job.spoken(path))
            if fault := (
                objection("escaped", "\\\\n" in attempt.code and "\\n" in file.text)
                or objection("infinite", _INFINITE.search(file.text))
                or objection("zero", file.rows == 0)
            ):
                return fault
        if written := {path: file for path, file in files.items() if file}:
            attempt.written |= written
            self._log(attempt, written={path: file.model_dump() for path, file in written.items()})
        if not job.is_last or (job.files and not job.asks_too):
            return ""
        return (
            objection("infinite", printout.infinite)
            or objection("silent", not printout.values)
            or objection(
                "void", printout.is_void or [] in fields.choices(job.fields, printout), printout.text[:300]
            )
            or objection("unnamed", self.audits and None in fields.known(job.fields, printout))
            or objection("zero", not job.fields and printout.is_zero)
        )

    def _log(self, attempt: Attempt, **data: object) -> None:
        self.run.emit(ProofRan(thread=self.thread.id, kind=ATTEMPT, key=str(attempt.seq), data=data))

    async def _read(self, paths: list[str], attempt: Attempt) -> dict[str, Written | None]:
        if not paths:
            return {}
        arguments = {"root": ".", "names": paths}
        opened = await self.role.sandbox.call("proof.deliverables", "read", arguments, timeout=120)
        return {path: _as_written(path, found, attempt) for path, found in opened.items()}

    def _left_out(self, dialogue: Dialogue, attempt: Attempt) -> str:
        """A value of the data that the task names and another attempt selects by, but this one never touches."""
        first = Dialogue.of_last(self.run, "actor").last_that_worked if self.audits else None
        lines = [line.partition("#")[0] for line in attempt.own_code.split("\n")]
        own, request = " ".join([*lines, attempt.printout.text]).lower(), dialogue.request.lower()
        for other in [first] if first else self._rivals(dialogue):
            for value in selected_in(other.own_code):
                is_data = len(value) > 1 and f'"{value}"' in dialogue.overview
                if is_data and value.lower() in request and value.lower() not in own:
                    return value
        return ""

    def _rivals(self, dialogue: Dialogue) -> list[Attempt]:
        """After an audit that disagreed, a result must be found twice."""
        is_disputed = dialogue.mended_from is not None and views.disputed(self.run)
        audit = Dialogue.of_last(self.run, "auditor").latest if is_disputed else None
        return [attempt for attempt in (*dialogue.attempts[:-1], audit) if not attempt.fault] if audit else []

    async def _answer(self, dialogue: Dialogue, job: Job, attempt: Attempt) -> View | Ending | str:
        asks = job.asks or job.asks_too or job.in_form
        if not job.is_last or (job.files and not (attempt.printout.values and asks)):
            return await self._report(job, attempt, attempt.remark(dialogue.request) * job.is_last)
        if job.fields and None not in (known := fields.known(job.fields, attempt.printout)):
            return await self.role.on_prose(fields.written(job.fields, known))
        if any(before.code == attempt.code and not before.fault for before in dialogue.recent[-2:-1]):
            # Asked for a sentence, it wrote the script again.
            return await self.role.on_prose(attempt.printout.text)
        return views.answer(self.run, dialogue, job, attempt)

    async def _report(self, job: Job, attempt: Attempt, remark: str = "") -> Ending | str:
        files = ", ".join(job.due or [attempt.file])
        said = f"已写入 {files}。" if job.chinese else f"I wrote {files}."
        if bare := ", ".join(path for path, file in attempt.written.items() if file.rows == 0):
            said += f"{bare} 没有数据。" if job.chinese else f" There are no rows in {bare}."
        return await self.role.on_prose(f"{said}\n{remark}".strip())


def agree(one: Attempt, other: Attempt, job: Job, request: str) -> bool:
    """Enough to choose among attempts. It confirms nothing."""

    def hold_the_same(a: Written, b: Written) -> bool:
        gists = [Gist.of(file.text, f"{one.own_code}\n{other.own_code}", request) for file in (a, b)]
        return a == b or (a.rows == b.rows and gists[0].equals(gists[1]))

    if one.written.keys() != other.written.keys() or not all(
        hold_the_same(file, other.written[path]) for path, file in one.written.items()
    ):
        return False
    ours, theirs = (fields.known(job.fields, each.printout) for each in (one, other))
    if job.fields and None not in (*ours, *theirs):
        return fields.are_the_same(ours, theirs)
    return bool(one.written and not job.asks_too) or one.gist(request).overlaps(other.gist(request))


def _invents_a_unit(answer: str, shown: str) -> bool:
    """As when a height in centimetres is given in kilometres. A currency is let pass, since few tables state theirs."""
    after = re.findall(r"\d ?([A-Za-z°]+|[\u4e00-\u9fff]{1,3})", answer)
    starts = ([word] if word[0] < "\u4e00" else [word, word[:2], word[:1]] for word in after)
    stated = {next(filter(None, map(unit_of, each)), "") for each in starts}
    return bool(stated - MONEY - {"", "pcs", "day", "month"} - set(units_in(shown)))


def _as_written(path: str, opened: Json, attempt: Attempt) -> Written | None:
    if "error" in opened or opened.get("empty"):
        return None
    if chart := attempt.chart(path):
        return Written(text=chart_text(chart.model_copy(update={"title": ""})).strip())
    tables = opened["tables"]
    text = "\n".join(
        [opened["text"][:_LONGEST_RESULT], *(f"#{t['digest']}" for t in tables if not t["small"])]
    )
    rows = sum(t["rows"] for t in tables) if tables else 0 if text in ("{}", "[]") else None
    return Written(text=text, rows=rows)
