"""A small model's next move. Each attempt starts from the task alone, so that attempts are independent."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from milepost.engine.context import Role, View
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.events import Json, MessageAdded
from milepost.features.small import agreement, filling, mending, views
from milepost.features.small.dialogue import Attempt, Dialogue, Written
from milepost.features.small.form import find_form
from milepost.features.small.job import Job, job_of
from milepost.features.small.own_tools import without_repeats
from milepost.guest.proof.prose import figures
from milepost.guest.text.numbers import index_of, values
from milepost.guest.text.unit_names import MONEY, unit_of, units_in
from milepost.proof.claims import chart_text
from milepost.proof.receipt import language_of
from milepost.tools.base import Ending

_MOST_FAILURES = 5
_MOST_AUDIT_FAILURES = 3
_MOST_VOTES = 3
_LONGEST_RESULT = 20_000
_CHARACTERS_A_TOKEN = 3
_NOT_SURE = {
    "en": "I am not sure: no two attempts agreed.",
    "zh": "我不确定：几次尝试的结果都不一致。",
}
_ESCAPED = "It wrote a backslash and an n where a line should end. End each line with chr(10)."
_INFINITE = re.compile(r"(?:^|[|:=：]| {2})\s?-?(?:inf|Infinity),? ?(?:\||$)", re.M)
_DIVIDED_BY_ZERO = "It gave an infinite value, so it divided by zero."
_UNNAMED = "Print each value on a line of its own, after its name and a colon."
_FOUND_NOTHING = (
    "It found nothing. Check which column or part is meant, and spell each value as the data does."
)
# pandas only warns of this, and goes on with the data unchanged.
_LOST_CHANGE = (
    "ChainedAssignmentError",
    'A change to a column had no effect. Assign it with df["column"] = ..., and never use inplace=True.',
)
_NO_SCRIPT = "The reply had no ```python block."


def coached(run: Run, thread: Thread, role: Role) -> Role:
    """A model that writes code in place of calls is led by a coach, if code is all that it needs."""
    tools = [without_repeats(thread, tool) if tool in run.user_tools else tool for tool in role.tools]
    role = replace(role, tools=tools)
    own = {"python", "write_file", "submit"}
    names = {tool.name for tool in role.tools}
    if not run.models.get(thread.model).info.writes_code or not {"python"} <= names <= own:
        return role
    coach = _Coach(run, thread, role, role.on_prose)
    return replace(role, on_prose=coach.hear, lead=coach.lead)


def hedged(run: Run, answer: str) -> str:
    """A small model's answer says so itself when no second attempt has borne it out."""
    actor = [thread for thread in run.state.threads.values() if thread.started.role == "actor"][-1]
    if not run.models.get(actor.model).info.writes_code or not views.disputed(run):
        return answer
    if run.settings.output_schema or (actor.finished and actor.finished.status == "done"):
        return answer
    return f"{_NOT_SURE[language_of(Dialogue.of(run, actor).request)]}\n{answer}"


@dataclass
class _Coach:
    run: Run
    thread: Thread
    role: Role
    judge: Callable[[str], Awaitable[Ending | str]]

    @property
    def audits(self) -> bool:
        return self.thread.started.role == "auditor"

    async def lead(self) -> View | Ending | str | None:
        """What to ask, how it ends, or what is wrong with the last attempt."""
        run = self.run
        if not run.models.get(self.thread.model).info.writes_code:
            return None
        dialogue = Dialogue.of(run, self.thread)
        job = await job_of(run, self.thread, dialogue)
        attempt = dialogue.latest
        if not dialogue.attempts and not job.program:
            has_own_result = job.files or job.asks or find_form(dialogue.request)
            await mending.survey(run, self.role.sandbox, dialogue, not has_own_result)
        sent = run.state.ledger.sent
        if dialogue.mended_from is not None and not dialogue.recent and mending.have_been_met(run, sent[-1]):
            return await self.judge(dialogue.answer)
        if attempt is None:
            return self._give_up(dialogue, job) or views.attempt(run, dialogue, job, self.audits)
        if attempt.file:
            finished = not job.program and not job.files
            return await self._report(job, attempt) if finished else views.attempt(run, dialogue, job, False)
        if fault := await self._shortfall(dialogue, job, attempt):
            return fault
        if self.audits:
            texts = [file.text for file in attempt.written.values()]
            return Ending("done", "\n".join(texts) if texts else attempt.output)
        rivals = self._rivals(dialogue)
        if rivals and not any(agreement.agree(attempt, rival, dialogue.request) for rival in rivals):
            if sum(not each.fault for each in dialogue.recent) >= _MOST_VOTES:
                return Ending("failed", "No two attempts agree.")
            return views.attempt(run, dialogue, job, False)
        return await self._answer(dialogue, job, attempt)

    async def hear(self, text: str) -> Ending | str:
        """Prose is an answer only after a script has worked it out."""
        if not self.run.models.get(self.thread.model).info.writes_code:
            return await self.judge(text)
        dialogue = Dialogue.of(self.run, self.thread)
        attempt = dialogue.latest
        if attempt is None or self.audits:
            return _NO_SCRIPT
        if form := find_form(dialogue.request):
            filled = filling.from_reply(form, attempt.output, text)
            if lacking := [b.name for b, value in zip(form.blanks, filled, strict=True) if value is None]:
                return f"No value was printed for {', '.join(lacking)}."
            return await self.judge(form.filled([value or "" for value in filled]))
        known = index_of(value for value, _ in values(f"{attempt.output}\n{dialogue.request}"))
        invented = any(not known.holds(stated.numeral.readings) for stated in figures(text))
        invented |= _invents_a_unit(text, f"{attempt.output}\n{dialogue.request}\n{dialogue.overview}")
        return await self.judge(filling.tidy(attempt.output) if invented else text)

    def _give_up(self, dialogue: Dialogue, job: Job) -> Ending | None:
        faults = [
            a.fault for a in dialogue.recent if a.fault and not mending.only_lacked_mending(self.run, a)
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
        if _LOST_CHANGE[0] in attempt.output and self._first_to_hear(dialogue, _LOST_CHANGE[1]):
            return _LOST_CHANGE[1]
        if fault := await mending.fault_in(self.run, self.role.sandbox, dialogue, attempt):
            return fault
        if value := agreement.left_out(attempt, self._other_attempts(dialogue), dialogue):
            fault = f'It left out "{value}", which the task names.'
            if self._first_to_hear(dialogue, fault):
                return fault
        if fault := await self._read_files(dialogue, job, attempt):
            return fault
        if not job.is_last or (job.files and not job.asks_too):
            return ""
        form, printed = find_form(dialogue.request), filling.tidy(attempt.output)
        if _INFINITE.search(printed):
            return _DIVIDED_BY_ZERO
        if not printed:
            return "It printed nothing."
        if filling.is_void(printed) or (form and not filling.could_fill(form, printed)):
            return f"It printed this, which is not the answer:\n{printed[:300]}"
        unnamed = self.audits and form and None in filling.from_output(form, printed)
        if unnamed and self._first_to_hear(dialogue, _UNNAMED):
            return _UNNAMED
        zero = not form and re.fullmatch(r"\D*\b0(?:\.0+)?\b\D*|\[\]|\{\}", printed, re.A)
        return _FOUND_NOTHING if zero and self._first_to_hear(dialogue, _FOUND_NOTHING) else ""

    async def _read_files(self, dialogue: Dialogue, job: Job, attempt: Attempt) -> str:
        """Logs what they hold, for comparing attempts; or says what is wrong with them."""
        unread = [path for path in job.due if path not in attempt.written]
        if not unread:
            return ""
        arguments = {"root": ".", "names": unread}
        opened = await self.role.sandbox.call("proof.deliverables", "read", arguments, timeout=120)
        files = {}
        for path, found in opened.items():
            if "error" in found or found.get("empty") or path in job.untouched:
                return f"It did not save {job.spoken(path)}, or left it empty or unreadable."
            files[path] = _as_written(path, found, attempt)
            if (
                "\\\\n" in attempt.code
                and "\\n" in files[path].text
                and self._first_to_hear(dialogue, _ESCAPED)
            ):
                return _ESCAPED
            if _INFINITE.search(files[path].text):
                return _DIVIDED_BY_ZERO
            if files[path].rows == 0 and self._first_to_hear(dialogue, _FOUND_NOTHING):
                return _FOUND_NOTHING
        for path, file in files.items():
            attempt.written[path] = file
            self.run.emit(MessageAdded(thread=self.thread.id, text=file.as_message(path)))
        return ""

    def _first_to_hear(self, dialogue: Dialogue, fault: str) -> bool:
        """For what is most often a mistake, but is believed when it comes twice."""
        return all(each.fault != fault for each in dialogue.attempts)

    def _audit(self, dialogue: Dialogue) -> Attempt | None:
        """The attempt that disagreed, while the answer is being mended."""
        if dialogue.mended_from is None or not views.disputed(self.run):
            return None
        auditors = [t for t in self.run.state.threads.values() if t.started.role == "auditor"]
        return Dialogue.of(self.run, auditors[-1]).latest

    def _other_attempts(self, dialogue: Dialogue) -> list[Attempt]:
        first = Dialogue.of_actor(self.run).last_that_worked if self.audits else None
        return [first] if first else self._rivals(dialogue)

    def _rivals(self, dialogue: Dialogue) -> list[Attempt]:
        """After an audit that disagreed, a result must be found twice."""
        audit = self._audit(dialogue)
        return [attempt for attempt in (*dialogue.attempts[:-1], audit) if not attempt.fault] if audit else []

    async def _answer(self, dialogue: Dialogue, job: Job, attempt: Attempt) -> View | Ending | str:
        form = find_form(dialogue.request)
        if not job.is_last or (job.files and not (attempt.output and (form or job.asks or job.asks_too))):
            return await self._report(job, attempt)
        if form and None not in (filled := filling.from_output(form, attempt.output)):
            return await self.judge(form.filled([value or "" for value in filled]))
        if any(before.code == attempt.code and not before.fault for before in dialogue.recent[-2:-1]):
            # Asked for a sentence, it wrote the script again.
            return await self.judge(filling.tidy(attempt.output))
        return views.answer(self.run, dialogue, job, attempt)

    async def _report(self, job: Job, attempt: Attempt) -> Ending | str:
        files = ", ".join(job.due or [attempt.file])
        said = f"已写入 {files}。" if job.chinese else f"I wrote {files}."
        if bare := ", ".join(path for path, file in attempt.written.items() if file.rows == 0):
            said += f"{bare} 没有数据。" if job.chinese else f" There are no rows in {bare}."
        return await self.judge(said)


def _invents_a_unit(answer: str, shown: str) -> bool:
    """As when a height in centimetres is given in kilometres. A currency is let pass, since few tables state theirs."""
    after = re.findall(r"\d ?([A-Za-z°]+|[\u4e00-\u9fff]{1,3})", answer)
    starts = ([word] if word[0] < "\u4e00" else [word, word[:2], word[:1]] for word in after)
    stated = {next(filter(None, map(unit_of, each)), "") for each in starts}
    return bool(stated - MONEY - {"", "pcs", "day", "month"} - set(units_in(shown)))


def _as_written(path: str, opened: Json, attempt: Attempt) -> Written:
    if chart := attempt.chart(path):
        return Written(chart_text(chart.model_copy(update={"title": ""})).strip())
    tables = opened["tables"]
    text = "\n".join(
        [opened["text"][:_LONGEST_RESULT], *(f"#{t['digest']}" for t in tables if not t["small"])]
    )
    return Written(text, sum(t["rows"] for t in tables) if tables else 0 if text in ("{}", "[]") else None)
