"""What a request asks a small model to make, given the files that there are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from milepost.engine import plan as plans
from milepost.engine.proof_case import case_of
from milepost.engine.run import Run
from milepost.engine.thread import Thread
from milepost.features.small.dialogue import Dialogue
from milepost.features.small.fields import Field, fields_of
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.receipt import language_of

_MOST_SOURCES = 50
_ROOM_FOR_TESTS = 1500
_BLANK = re.compile(r"(\w+[=:：]) ?(?:<[^<>\n/]+>|\[\w[\w ]*\]|\{\w[\w ]*\}|_{3,})|<\w[\w ]*>")


@dataclass
class Job:
    asks: bool
    chinese: bool
    asks_too: bool = False
    """There is a question to answer besides the files."""
    in_form: bool = False
    """The request has blanks for the answer to fill."""
    schema: str = ""
    fields: list[Field] = field(default_factory=list)
    """The schema's, if they are plain."""
    steps: list[str] = field(default_factory=list)
    """Empty when the request is done whole."""
    step: int = 0
    files: list[str] = field(default_factory=list)
    """What a script must save."""
    unsure: set[str] = field(default_factory=set)
    """Those of them whose names run on from Chinese words. The script that saves one settles where it begins."""
    untouched: set[str] = field(default_factory=set)
    """Those of them that were there before, and still are as they were."""
    spent: bool = False
    """One of them is an input that has been changed in place."""
    program: str = ""
    """The source file to write next, whole."""
    shown: dict[str, str] = field(default_factory=dict)
    """Its present text, and its tests."""

    @property
    def is_last(self) -> bool:
        return self.step + 1 >= len(self.steps)

    @property
    def has_own_result(self) -> bool:
        """Otherwise the script may be meant to change an input."""
        return bool(self.files or self.asks or self.in_form or self.schema)

    def spoken(self, path: str) -> str:
        return (
            f"the {file_roles.suffix(path)} file under the Chinese name in the task"
            if path in self.unsure
            else path
        )

    @property
    def due(self) -> list[str]:
        """The files that must be there after this step."""
        return self.files if self.is_last else [*chain(*made_by(self.steps[: self.step + 1], self.files))]


def made_by(steps: Sequence[str], files: Sequence[str]) -> list[list[str]]:
    """A step makes the files that it is the first to name."""
    made: list[list[str]] = []
    for step in steps:
        made.append([path for path in files if path not in chain(*made) and file_roles.named_in(step, path)])
    return made


async def job_of(run: Run, thread: Thread, dialogue: Dialogue) -> Job:
    job = Job(not {"?", "？"}.isdisjoint(dialogue.request), language_of(dialogue.request) == "zh")
    job.in_form = bool(blanks_in(dialogue.request))
    if len(plans.open_leaves(run.state.plan)) <= 1:
        job.schema, job.fields = run.settings.output_schema or "", fields_of(run.settings.output_schema)
    if run.has_full_planner:
        return job
    case = await case_of(run, "")
    asked = case.asked
    job.files = [path for path in asked.outputs if not file_roles.is_source(path)]
    job.unsure = {path for path in job.files if path not in case.files and runs_on(path, dialogue.request)}
    job.asks_too = bool(job.files) and bool(job.schema or _asks_besides(dialogue.request, job.files))
    if not thread.started.milestone:
        return job
    milestone = thread.started.milestone
    changes = case.changes_in(case.ledger.stretch(milestone))
    programs = [path for path in asked.outputs if file_roles.is_source(path)]
    if milestone not in dialogue.steps:
        job.untouched = set(job.files) - changes.keys()
        job.spent = any(changes[path].old for path in job.files if path in changes)
    elif dialogue.mended_from is None:
        # What proof sends back may be the fault of any step, so the request is then done whole.
        job.steps = [" ".join(goal.split()) for goal in dialogue.steps.values()]
        job.step = list(dialogue.steps).index(milestone)
    if (
        not programs
        and not job.files
        and (any(map(file_roles.is_source, asked.named)) or case.started.checks)
    ):
        programs = _suspects(case, dialogue.request)[:1]
    if programs and any(tool.name == "write_file" for tool in thread.started.tools):
        failures = [attempt for attempt in dialogue.recent if attempt.fault and attempt.file]
        waiting = [path for path in programs if path not in changes]
        again = not dialogue.latest and not (job.files and len(waiting) < len(programs))
        job.program = next(iter(waiting), programs[len(failures) % len(programs)] if again else "")
        job.shown = _texts(case, job.program) if job.program else {}
    return job


def runs_on(path: str, request: str) -> bool:
    """Nothing marks where the name begins, as in 请生成月报.md. A space after a Latin word is only spelling."""
    han = "\u4e00-\u9fff"
    set_off = re.search(rf"""(?:[{han}] |[:：] ?|["'`“‘「《]){re.escape(path)}""", request)
    return bool(re.match(f"[{han}]{{3}}|[{han}]+\\d", path)) and language_of(request) == "zh" and not set_off


def _asks_besides(request: str, files: list[str]) -> bool:
    """Not so in "Can you save it as a.csv?"."""
    questions = re.findall(r"(?:[^.!?。！？\n]|\.\w)+[?？]", request)
    return any(not any(file_roles.named_in(question, path) for path in files) for question in questions)


def blanks_in(request: str) -> list[str]:
    """For each blank of a template, such as `total=<number>`, the label that an answer must have, if any."""
    return _BLANK.findall(request)


def _suspects(case: Case, request: str) -> list[str]:
    """The sources that were handed in, first those that define what the request or the tests speak of."""
    sources = [path for path in case.handed_in if file_roles.is_source(path)][:_MOST_SOURCES]
    tests = " ".join(case.text_of(case.handed_in[path]) for path in sources if file_roles.is_test(path))

    def relevance(path: str) -> tuple[int, ...]:
        defined = set(
            re.findall(r"(?:def|class|function|func|fn) +(\w+)", case.text_of(case.handed_in[path]))
        )
        spoken_of = (len(defined & set(re.findall(r"\w+", text, re.A))) for text in (request, tests))
        return file_roles.named_in(request, path), *spoken_of

    own = [path for path in sources if not (file_roles.is_test(path) or file_roles.is_test_setting(path))]
    return sorted(own, key=relevance, reverse=True)


def _texts(case: Case, program: str) -> dict[str, str]:
    stem = re.escape(file_roles.name(program).rpartition(".")[0])
    texts, room = {}, _ROOM_FOR_TESTS
    for path in [path for path in case.handed_in if file_roles.is_test(path) and path != program][
        :_MOST_SOURCES
    ]:
        if room > 0 and re.search(rf"\b{stem}\b", text := case.text_of(case.handed_in[path])):
            texts[path], room = text[:room], room - len(text)
    return texts | ({program: case.text_of(case.files[program])} if program in case.files else {})
