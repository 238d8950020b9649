"""One message from a paired person: it starts, steers, answers or stops a run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from milepost import messages
from milepost.errors import UsageError
from milepost.events import InputAnswered, InputRequested, Json
from milepost.interfaces.chat import admission, posting
from milepost.interfaces.chat.sender import BUTTON, RUNS, Sender
from milepost.interfaces.chat.wording import say
from milepost.messages import coded
from milepost.proof.receipt import language_of
from milepost.reports.leaving.departure import OWNER
from milepost.reports.receipt_text import remedies_of
from milepost.runs import slash
from milepost.runs.choices import chosen, offered_models
from milepost.runs.outbox import Outgoing
from milepost.runs.service import Runs

_OPEN = ("queued", "running", "waiting")
_IN_PUBLIC = {"memory": {"use": False, "learn": False}}


class Turn:
    where: slash.Where = "chat"

    def __init__(self, runs: Runs, sender: Sender) -> None:
        self.runs, self._sender, self._message, self._waiting_files = (
            runs,
            sender,
            sender.message,
            sender.waiting_files,
        )
        self._set_going = ""
        self.owner: str = self._sender.person["owner"]
        self.is_public = bool(self._message.group)

    @property
    def language(self) -> str:
        return self._sender.language

    def act(self) -> Outgoing:
        """The reply to a message that sets a run going becomes that run's progress message."""
        text = self._reply()
        self._sender.note_taken()
        return Outgoing(text=text, progress_of=self._set_going)

    def _say(self, phrase: str, **values: object) -> str:
        return say(self._sender.language, phrase, **values)

    def _ask(self, phrase: str, **values: object) -> str:
        return self._say(phrase, **values) + self._say("mention_me") * bool(self._message.group)

    def _reply(self) -> str:
        text = self._message.text.strip()
        if admission.code_in(self._message):
            return f"{self._say('paired', account=self._sender.person['owner'] or 'me')}\n\n{self._help()}"
        if data := self._message.button or self._numbered(text):
            return self._press(data)
        if typed := slash.parse(text, self.where):
            return self._obey(*typed)
        if not text:
            names = ", ".join(file.name for file in self._waiting_files.files())
            return self._ask("holding", names=names) if names else self._say("unreadable")
        if self.runs.exists(self._sender.new_run):
            return self._start(text)
        if focus := self._sender.here.get("focus"):
            self._sender.remember(focus=None)
            run, seq = focus
            return self._answer(run, self._request(run, seq), text=text) if seq else self._steer(run, text)
        return self._continue(text)

    def _numbered(self, text: str) -> str:
        """A number whose request is over may be the answer to a question."""
        place = f"{self._message.channel}:{self._message.place or self._message.sender}"
        text = re.split(r"\n\s*\n", text)[0] if self._sender.channel.signed_off else text
        if not (found := BUTTON.fullmatch(posting.numbered(self.runs.records, place, text))):
            return ""
        current = self._sender.here.get("run", "")
        asked = any(request.kind == "question" for request in self._pending(current))
        return found[0] if not asked or any(r.seq == int(found[3]) for r in self._pending(found[2])) else ""

    def _continue(self, text: str) -> str:
        run = self._sender.here.get("run", "")
        if not self.runs.exists(run) or not (self._message.threaded or self.runs.status(run).status in _OPEN):
            return self._start(text)
        waiting = self._pending(run)
        questions = [request for request in waiting if request.kind == "question"]
        if len(questions) > 1 and self._sender.channel.has_buttons:
            return self._say("several_questions")
        if questions:
            return self._answer(run, questions[0], text=text)
        return self._steer(run, text) + (self._say("still_waits") if waiting else "")

    def _help(self) -> str:
        return "\n".join([self._say("help"), *messages.templates("help", self.language).values()])

    def _obey(self, command: str, text: str, known: slash.Command | None) -> str:
        if known is None or command == "help":
            return self._help()
        if known.obey:
            return known.obey(self, text)
        if command == "new" and text:
            return self._start(text)
        if command == "new":
            self._waiting_files.forget()
            self._sender.remember(run="", focus=None)
            return self._say("next_is_new")
        if command == "language":
            return self._choose_language(text)
        if command == "model":
            return self._choose("model", text)
        if command == "set":
            return self._choose(*slash.setting(text, self.where))
        if not self.runs.exists(run := self._sender.here.get("run", "")):
            return self._say("no_run")
        if command == "fork" and not self._is_theirs(run):
            return self._say("only_owner", run=run)
        if command == "fork":
            return self._fork(run, text)
        if command == "fix":
            message = self.runs.remedy(run, slash.doubt_number(text))
            return self._steer(run, message) if message else self._resume(run)
        if command == "more" or (command == "resume" and (text or self._waiting_files.files())):
            return self._steer(run, text) if text or self._waiting_files.files() else self._help()
        return {"resume": self._resume, "stop": self._stop, "status": self._status}[command](run)

    def _stop(self, run: str) -> str:
        if self.runs.stop(run):
            return self._say("stopping", run=run)
        self._sender.remember(run="", focus=None)
        return self._say("not_running", run=run)

    def _status(self, run: str) -> str:
        plan = "".join(
            f"\n{m.id}. {m.title}: {messages.say(f'milestone.{m.status}', self.language)}"
            for m in self.runs.state(run).plan
        )
        plan = self.runs.files.departure(run, OWNER).text(plan)
        summary = self.runs.status(run).summary
        status = self._say(f"is_{summary.status}")
        if summary.status == "done":
            status += f" ({self._say(f'is_{summary.verdict}')})"
        return self._say("status", run=run, status=status, plan=plan, seq=summary.last_seq)

    def _choose(self, option: str, name: str) -> str:
        """The choice holds for new runs, and for a stopped one when it goes on. With no name, it is dropped."""
        self.runs.settings_for(self._chosen({option: name}))
        self._sender.choose(**{option: name or None})
        if name:
            return self._say("using", name=name)
        if option != "model":
            return self._say("servers_setting")
        return self._say("servers_model", names=", ".join(offered_models(self.runs.settings())))

    def _choose_language(self, name: str) -> str:
        language = {"en": "en", "english": "en", "zh": "zh", "chinese": "zh", "中文": "zh"}.get(name.lower())
        if language or not name:
            self._sender.choose(language=language)
        return say(language or self._sender.language, "language")

    def _press(self, data: str) -> str:
        # A client can send any data, so the run must be shown to be this person's, or their group's.
        found = BUTTON.fullmatch(data)
        record = (self.runs.records.record(RUNS, found[2]) if found else None) or {}
        in_this_group = bool(record.get("group")) and record["place"] == self._message.place
        if not found or not (self._sender.owns(found[2]) or in_this_group) or not self.runs.exists(found[2]):
            return self._say("not_your_button")
        verb, run, seq = found[1], found[2], int(found[3])
        if not self._is_theirs(run) and (
            verb in ("yes", "keep", "no") or not (in_this_group and record["threaded"])
        ):
            return self._say("other_account") if self._sender.owns(run) else self._say("only_owner", run=run)
        if verb == "fix":
            return self._fix(run, seq)
        if verb == "more":
            self._sender.remember(focus=[run, 0])
            return self._ask("write_follow_up", run=run)
        request = self._request(run, seq)
        if request.kind == "question":
            self._sender.remember(focus=[run, seq])
            return self._ask("write_answer", question=request.text[:200])
        if verb == "answer":
            return self._help()
        return self._answer(run, request, approved=verb in ("yes", "keep"), keep=verb == "keep")

    def _fix(self, run: str, seq: int) -> str:
        """Takes up the worst doubt that a run can do something about."""
        state = self.runs.state(run)
        remedies = remedies_of(state, state.stopped, self._sender.language)
        if not remedies or not state.stopped or state.stopped.seq != seq or self.runs.status(run).going:
            return self._say("old_receipt", run=run)
        self._sender.remember(run=run)
        message = next(iter(remedies.values())).message
        return self._steer(run, message) if message else self._carry_on(run)

    def _start(self, goal: str) -> str:
        sender = self._sender
        # A bridge may be a program that reads our English.
        if not sender.person.get("language") and sender.channel.name != "webhook":
            sender.language = language_of(goal)
            sender.choose(speaks=sender.language)
        with self._beginning() as run, self._waiting_files.handing_in() as files:
            self.runs.start(goal, files=files, changes=self._changes(), owner=sender.person["owner"], run=run)
        return self._say("started", run=run)

    def begin(self, start: Callable[[slash.Job], str], paths: Sequence[str] = ()) -> str:
        if paths:
            raise UsageError(coded("slash.no_paths"))
        with self._beginning() as run, self._waiting_files.handing_in() as files:
            start(
                slash.Job(
                    self._changes(), run, [file for file in files if file.name != "quoted.txt"] or files
                )
            )
        return self._say("started", run=run)

    def begin_from_run(self, start: Callable[[str, slash.Job], str]) -> str:
        if not self.runs.exists(run := self._sender.here.get("run", "")):
            return self._say("no_run")
        if not self._is_theirs(run):
            return self._say("only_owner", run=run)
        self._sender.claim_new_run()
        self._set_going = start(run, slash.Job(self._changes(), self._sender.new_run))
        return self._say("started", run=self._set_going)

    def _fork(self, run: str, text: str) -> str:
        at, message = slash.fork_point(text)
        with self._beginning() as new, self._waiting_files.handing_in() as files:
            self.runs.fork(run, at, self._changes(), message=message or None, files=files, new=new)
        return self._say("forked", run=new, original=run)

    def _resume(self, run: str) -> str:
        standing = self.runs.status(run)
        if standing.going or standing.status in ("waiting", "done"):
            return self._say("not_resumed", run=run, status=self._say(f"is_{standing.status}"))
        return self._carry_on(run)

    def _carry_on(self, run: str) -> str:
        self.runs.resume(run, self._changes() if self._is_theirs(run) else {})
        self._sender.choose(may_change=None)
        self._set_going = run
        return self._say("resuming", run=run)

    def _steer(self, run: str, text: str) -> str:
        going = self.runs.status(run).going
        changes = self._changes() if not going and self._is_theirs(run) else {}
        with self._waiting_files.handing_in() as files:
            self.runs.send(run, text, files, changes)
        self._sender.remember(run=run)
        if changes:
            self._sender.choose(may_change=None)
        self._set_going = "" if going else run
        names = ", ".join(file.name for file in files)
        return self._say("passed_on_with" if files else "passed_on", run=run, names=names)

    def _answer(
        self, run: str, request: InputRequested, *, text: str = "", approved: bool = True, keep: bool = False
    ) -> str:
        # A pressed button says nothing about the files that wait.
        with self._waiting_files.handing_in() if text else nullcontext(list[Path]()) as files:
            self.runs.answer(
                run, InputAnswered(request=request.request, text=text, approved=approved, keep=keep), files
            )
        return self._say("answered" if text else "approved" if approved else "denied")

    @contextmanager
    def _beginning(self) -> Iterator[str]:
        self._sender.claim_new_run()
        yield self._sender.new_run
        self._sender.remember(run=self._sender.new_run, focus=None)
        self._sender.choose(may_change=None)
        self._set_going = self._sender.new_run

    def _is_theirs(self, run: str) -> bool:
        return self._sender.owns(run) and self.runs.summary(run).owner == self._sender.person["owner"]

    def _changes(self) -> Json:
        """Callers forget `may_change` once it is used, since it would weaken the proof of every later task."""
        return self._chosen(self._sender.person) | (_IN_PUBLIC if self._message.group else {})

    def _chosen(self, choices: Json) -> Json:
        given: Json = {option: choices.get(option) or None for option in ("model", "timezone", "audit")}
        return chosen(self.runs.settings(), **given, may_change=(choices.get("may_change") or "").split())

    def _pending(self, run: str) -> list[InputRequested]:
        return list(self.runs.status(run).pending) if self.runs.exists(run) else []

    def _request(self, run: str, seq: int) -> InputRequested:
        for request in self._pending(run):
            if request.seq == seq:
                return request
        raise UsageError(coded("reply.answered_already"))
