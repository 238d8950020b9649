"""What a small model is shown. The task always comes first and never changes, so a server's cache holds."""

from __future__ import annotations

from milepost.engine.context import View
from milepost.engine.run import Run
from milepost.events import Message
from milepost.features.small import fields, remedies
from milepost.features.small.dialogue import Attempt, Dialogue
from milepost.features.small.job import Job
from milepost.models.base import Steering
from milepost.models.small.script import CLOSE, OPEN, calls_in
from milepost.proof import file_roles
from milepost.proof.wording import advice

# With the line's end, so that an opening fence after prose does not stop the reply.
_END_OF_BLOCK = (f"{CLOSE}\n",)
_LONGEST_RESTATED = 200
_STEP = "\n# Step"
_BY_DEFINITION = "import numpy as np\n# With numpy, step by step from the definition:"
_CORRECTS_FOR_SAMPLES = {"std", "var", "sem", "skew", "kurt", "kurtosis"}
_LONGEST_OUTPUT = 1500


def disputed(run: Run) -> bool:
    """The last findings that were sent back include an audit that came to another result."""
    sent = run.state.ledger.sent
    return bool(sent) and any(note.code.startswith(("audit_", "table_")) for note in sent[-1])


def attempt(run: Run, dialogue: Dialogue, job: Job, audits: bool) -> View:
    actor = Dialogue.of_last(run, "actor") if audits else Dialogue()
    first = actor.last_that_worked or Attempt()
    gist = first.gist(actor.request)
    # An auditor that printed less than the actor would leave the rest unchecked.
    turns = _task(run, dialogue, job, bool(gist.names and gist.numbers), bool(first.remark(actor.request)))
    tries = sum(not remedies.is_all_it_lacked(run, dialogue, each) for each in dialogue.attempts)
    last = dialogue.recent[-1] if dialogue.recent else None
    if last and remedies.is_all_it_lacked(run, dialogue, last):
        again = f"{OPEN}{remedies.opening(run, dialogue, last.code)}\n"
        return _view(turns, Steering(again, (*_END_OF_BLOCK, _STEP)))
    error = last.fault if last else ""
    if not last and dialogue.mended_from is not None and not disputed(run):
        sent = [note for notes in run.state.ledger.sent[-1:] for note in notes]
        # The advice on a flaw ends in a way out that a small model does not have.
        error = "\n".join(note.text if "id" in note.values else advice(note) for note in sent)
    if error:
        failures = sum(bool(each.fault) for each in dialogue.recent)
        turns[-1] += "\n\n" + _result(run, job, "error", last or Attempt(), error, failures)
    if job.program:
        return _view(turns, Steering(_fence(job.program), _END_OF_BLOCK, vary=tries > 0, file=job.program))
    opening = remedies.opening(run, dialogue)
    start = f"{OPEN}{opening}\n" if opening else OPEN
    leads = _leads(dialogue, job, first if audits else None, bool(opening))
    stop: tuple[str, ...] = _END_OF_BLOCK
    if job.steps:
        # One script grows by a step at a time, so that a later step has the earlier ones' variables.
        if dialogue.script_so_far:
            start = f"{OPEN}{remedies.opening(run, dialogue, dialogue.script_so_far)}\n"
        start += f"{_STEP} {job.step + 1}: {job.steps[job.step]}\n"
        stop += () if job.is_last else (_STEP,)
    return _view(turns, Steering(start + leads[tries % len(leads)], stop, vary=tries >= len(leads)))


def _leads(dialogue: Dialogue, job: Job, audited: Attempt | None, loaded: bool) -> tuple[str, ...]:
    """Attempts differ by how they are made to begin. Sampling makes worse scripts, so it waits until these are spent.

    The auditor has none of the actor's: the same beginning would bring the same script, and prove nothing.
    """
    restated = " ".join(dialogue.request.split())
    simple = loaded and len(restated) <= _LONGEST_RESTATED and not (job.files or job.fields or job.in_form)
    if not audited:
        return "", "# Plan:" if simple else "# The task asks for"
    # A second call of the same method would share a default that the task may not want.
    if any(call.name in _CORRECTS_FOR_SAMPLES and call.is_bare for call in calls_in(audited.code)):
        return _BY_DEFINITION, "# Approach:"
    return f"# {restated}\nresult =" if simple else "# Plan:", "# Approach:"


def answer(run: Run, dialogue: Dialogue, job: Job, done: Attempt) -> View:
    turns = [
        *_task(run, dialogue, job),
        f"{OPEN}{done.code}{CLOSE}",
        _result(run, job, "printed", done),
    ]
    return _view(
        turns, Steering(grammar=fields.grammar(job.fields, done.printout) if job.fields else "root ::= [^`]+")
    )


def _task(
    run: Run, dialogue: Dialogue, job: Job, with_figure: bool = False, remarks: bool = False
) -> list[str]:
    """The user's worked examples, if there are any, and then the task."""
    request = dialogue.request
    files = [
        f"The file {path} holds this:\n{_fence(path)}{text.rstrip()}{CLOSE}"
        for path, text in job.shown.items()
    ]
    earlier = [f"Earlier task: {asked}\nIts answer: {given}" for asked, given in dialogue.earlier[-3:]]
    task = "\n\n".join(
        filter(None, [*(files or [remedies.overview(run, dialogue)]), *earlier, f"Task: {request}"])
    )

    def mentions(*words: str) -> bool:
        return any(word in request.lower() for word in words)

    *examples, _ = f"{run.prompt('local_example', mentions=mentions)}\n".split("\n---\n")
    parts = {
        "steps": job.steps,
        "asks": job.asks_too or remarks,
        "program": job.program,
        "with_figure": with_figure,
    }
    text = run.prompt(
        "local_task",
        task=task,
        schema=job.schema,
        fields=job.fields,
        files=[*map(job.spoken, job.files)],
        **parts,
    )
    return [*(example.strip() for example in examples[: len(examples) // 2 * 2]), text]


def _result(run: Run, job: Job, stage: str, last: Attempt, error: str = "", failures: int = 0) -> str:
    return run.prompt(
        "local_result",
        stage=stage,
        output=last.printout.text[-_LONGEST_OUTPUT:],
        error=error[-_LONGEST_OUTPUT:],
        failures=failures,
        schema=job.schema,
        fields=[field.name for field in job.fields],
        in_form=job.in_form,
        chinese=job.chinese,
        program=job.program,
    )


def _fence(path: str) -> str:
    return OPEN if path.endswith(".py") else f"```{file_roles.suffix(path)[1:]}\n"


def _view(turns: list[str], steering: Steering) -> View:
    messages = [Message(role="assistant" if n % 2 else "user", text=text) for n, text in enumerate(turns)]
    return View(messages, steering)
