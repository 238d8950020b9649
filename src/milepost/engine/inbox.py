"""What a person tells a run. Any process may post it; whoever drives the run reads it, in people.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from milepost import secrets
from milepost.config import Settings
from milepost.disk import private_folder
from milepost.engine import people, run_settings
from milepost.engine.folders import Folders
from milepost.engine.state import RunState, state_of
from milepost.errors import UsageError
from milepost.events import InputAnswered, Json, RunStarted
from milepost.messages import coded
from milepost.store.base import Blobs, Store

MAX_TEXT = 200_000


class Inbox:
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        glance: Callable[[str], RunState],
        folders: Folders,
        machine: Callable[[], Settings],
    ) -> None:
        self._store, self._blobs, self._folders, self._machine = store, blobs, folders, machine
        self._glance = glance

    def send(self, run: str, text: str, files: Sequence[str | Path] = (), meanwhile: str = "") -> None:
        """Steer the run's next step or, once it has finished, give it a follow-up for the next `advance`.

        The files are read now, and put in the workspace by whoever drives the run.
        """
        letter = self.letter(state_of(self._store, run, upto=1).started, text, files)
        self._store.post(run, letter | ({"meanwhile": meanwhile} if meanwhile else {}))

    def letter(self, started: RunStarted, text: str, files: Sequence[str | Path]) -> Json:
        """A checked message for a run's inbox."""
        if started.action:
            raise UsageError(coded("run.fixed_step"))
        text = "" if files and not text.strip() else checked_text(text, "message")
        letter: Json = secrets.redact_json({"kind": "message", "text": text})
        if files:
            from milepost.engine.attachments import pack

            private_folder(self._folders.root)
            letter["files"] = pack(self._blobs, files, self._folders.root, started.workspace)
        return letter

    def answer(self, run: str, answer: InputAnswered, files: Sequence[str | Path] = ()) -> None:
        """Of two answers that differ the first stands, and the other raises UsageError."""
        state = state_of(self._store, run)
        wanted = next((request for request in state.pending if request.request == answer.request), None)
        if wanted is None:
            raise UsageError(coded("run.answered", run=run, request=repr(answer.request)))
        if wanted.kind == "plan" and answer.arguments is not None:
            people.edited_plan(
                state, run_settings.of_run(self._machine(), state), answer.arguments.get("milestones")
            )
        if files:  # First, so that they are there when the model reads the answer.
            self.send(run, "", files)
        posted = self._store.post(run, letter := people.answer_letter(answer))
        # The inbox is read before the log, since a letter leaves it only once it has been logged.
        queued = [content for _, content in self._store.letters(run) if content["kind"] == "answer"]
        later = self._store.events(run, after=state.seq)
        given = [*(people.answer_letter(e) for e in later if isinstance(e, InputAnswered)), *queued]
        first = next((other for other in given if other["answer"]["request"] == answer.request), None)
        if first != letter:
            self._store.discard(run, posted)
            raise UsageError(coded("run.answered.otherwise", request=repr(answer.request)))

    def reply(
        self,
        run: str,
        *,
        message: str | None = None,
        answer: str | None = None,
        approved: bool | None = None,
        files: Sequence[str | Path] = (),
        meanwhile: str = "",
    ) -> None:
        """Answer the first open question, decide every open approval, and send a message, as given."""
        pending = self._glance(run).pending
        questions = [request.request for request in pending if request.kind == "question"]
        approvals = [request.request for request in pending if request.kind != "question"]
        if answer is not None and not questions:
            raise UsageError(coded("run.no_question", run=run))
        if approved is not None and not approvals:
            raise UsageError(coded("run.answered.no_approval", run=run))
        if questions and answer is None:
            answer, message = message, None
        if message is not None or files:
            self.send(run, message or "", files, meanwhile)
        if answer is not None:
            self.answer(run, InputAnswered(request=questions[0], text=answer))
        for name in approvals if approved is not None else ():
            self.answer(run, InputAnswered(request=name, approved=bool(approved)))

    def edit_plan(self, run: str, milestones: object) -> None:
        """Replace the milestones that have not been started."""
        state = state_of(self._store, run)
        if not state.plan:
            raise UsageError(coded("run.no_plan"))
        people.edited_plan(state, run_settings.of_run(self._machine(), state), milestones)
        self._store.post(run, secrets.redact_json({"kind": "plan", "milestones": milestones}))

    def stop(self, run: str) -> bool:
        """Ask whoever drives the run to stop it. False when nobody does."""
        running = self._store.summary(run).status in ("running", "queued")
        # In a fleet, a run whose worker has died is about to be taken over.
        running = running or bool(
            self._machine().fleet.temporal and state_of(self._store, run).stopped is None
        )
        if running:
            self._store.post(run, {"kind": "stop"})
        return running

    def drop_stale_stops(self, run: str) -> None:
        for letter, content in self._store.letters(run):
            if content["kind"] == "stop":
                self._store.discard(run, letter)


def checked_text(text: str, what: str) -> str:
    if not text.strip():
        raise UsageError(coded("text.empty", what=what))
    if len(text) > MAX_TEXT:
        raise UsageError(coded("text.long", what=what, most=f"{MAX_TEXT:,}"))
    return text.strip()
