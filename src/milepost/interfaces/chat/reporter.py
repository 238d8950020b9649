"""Queues what should be said about any run, whichever process drives it."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from milepost.config.host import Occasion
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.events import CANCELLED, InputRequested, Json, RunStopped
from milepost.interfaces.chat import admission, posting, wording
from milepost.interfaces.chat.admission import SEEN, SEEN_SECONDS
from milepost.interfaces.chat.channels.base import Channel
from milepost.interfaces.chat.notes import StoredNotes
from milepost.interfaces.chat.sender import RUNS
from milepost.reports.leaving.departure import OWNER, Audience, Departure
from milepost.reports.receipt_text import remedies_of
from milepost.runs import outbox
from milepost.runs.outbox import Outgoing
from milepost.runs.service import Runs, RunSummary, StoreUnavailable, UnknownRun

_TIDY_SECONDS = 3600
_POLLS_AN_EDIT = 5


class Reporter:
    def __init__(self, runs: Runs, channels: Mapping[str, Channel]) -> None:
        self._runs, self._store, self._channels = runs, runs.records, channels
        first = self._store.update_record("chat-since", "", lambda old: old or {"v": 1, "time": time.time()})
        self._since: float = (first or {})["time"]
        """What happened before chat was first started is no news."""
        self._read: dict[str, int] = {
            run: record.get("seq", 0) for run, record in self._store.records(RUNS).items()
        }
        self._next_tidy = self._next_edit = 0.0
        self._edit_seconds = _POLLS_AN_EDIT * runs.settings().chat.poll_seconds
        self._moved: dict[str, RunSummary] = {}
        self._shown: dict[str, str] = {}

    def look(self) -> None:
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            self._forget_old()
        for summary in self._runs.follow_all():
            with suppress(UnknownRun):
                self._look_at(summary)
        if time.monotonic() >= self._next_edit:
            self._next_edit = time.monotonic() + self._edit_seconds
            while self._moved:
                run, summary = self._moved.popitem()
                with suppress(UnknownRun):
                    self._show_progress(self._runs.state(run, upto=summary.last_seq), summary)

    def _look_at(self, summary: RunSummary) -> None:
        run = summary.id
        if summary.last_seq > self._read.get(run, 0) and self._is_new(summary.updated):
            try:
                self._catch_up(summary)
            except StoreUnavailable:
                raise
            except MilepostError as error:
                # One damaged run must not silence the rest. It is read again at the next start.
                logging.getLogger("milepost").warning("No news of run %s can be sent: %s", run, error)
                self._read[run] = summary.last_seq

    def _is_new(self, stamp: str) -> bool:
        return datetime.fromisoformat(stamp).timestamp() >= self._since - 0.001

    def _catch_up(self, summary: RunSummary) -> None:
        run, seq = summary.id, summary.last_seq
        events = self._runs.events(run, after=self._read.get(run, 0), upto=seq)
        news = [e for e in events if isinstance(e, InputRequested | RunStopped) and self._is_new(e.time)]
        name = (self._store.record(RUNS, run) or {}).get("person", "").partition(":")[0]
        if name in self._channels and self._channels[name].edits:
            self._moved[run] = summary
        if news:
            state = self._runs.state(run, upto=seq)
            for event in news:
                if event.seq <= (state.started.forked_at or 0):
                    continue
                if isinstance(event, InputRequested) and event in state.pending:
                    self._ask(state, event)
                elif isinstance(event, RunStopped) and event.status != "waiting":
                    self._report(state, event)
            self._note(run, {"seq": seq})
        self._read[run] = seq

    def _ask(self, state: RunState, request: InputRequested) -> None:
        key = f"{state.id}.{request.seq}"
        self._announce(state, key, "waiting", request)
        if place := self._place(state):
            channel, to, record = place
            language = record.get("language", "en")
            departure = self._runs.files.departure(state.id, OWNER)
            plan = list(map(departure.value, state.plan))
            # A mask in a call that awaits approval could hide what it does.
            shown = departure.event(request).model_copy(update={"arguments": request.arguments})
            message = wording.asking(shown, plan, language).model_copy(update={"language": language})
            if record.get("group") and (request.kind == "question" or not channel.has_buttons):
                message = message.model_copy(
                    update={"text": f"{message.text}\n{wording.say(language, 'mention_me')}"}
                )
            posting.post(self._store, key, channel, to, message)

    def _show_progress(self, state: RunState, summary: RunSummary) -> None:
        if place := self._place(state):
            channel, to, record = place
            run, status = state.id, self._runs.status(state.id).status
            text = wording.progress(state, status, summary.usage, record.get("language", "en"))
            text = self._departure(run, record).text(text)
            if text != self._shown.pop(run, ""):
                edit = Outgoing(text=text, run=run, progress_of=run, edit=True)
                pieces = posting.in_pieces(channel, edit)[:1]
                first = [edit.model_copy(update={"text": piece.text}) for piece in pieces]
                outbox.post(self._store, f"{run}.{summary.last_seq}.progress", channel.name, to, first)
            if status == "running":
                self._shown[run] = text

    def _report(self, state: RunState, stop: RunStopped) -> None:
        run, key = state.id, f"{state.id}.{stop.seq}"
        if stop.status != "interrupted":
            occasion: Occasion = "finished" if stop.status == "done" else "failed"
            self._announce(state, key, occasion, stop)
        elif stop.code == CANCELLED:  # By a shut-down, after which the run is resumed.
            return
        if place := self._place(state):
            channel, to, record = place
            then, language = self._runs.state(run, upto=stop.seq), record.get("language", "en")
            tree, worst = then.tree, next(iter(remedies_of(then, stop, language).values()), None)
            departure, sent = self._departure(run, record), record.get("tree")
            files, left_out = wording.files(
                self._runs.files, departure, stop, tree, sent, channel.largest_file, channel.bundles
            )
            result = wording.result(departure.event(stop), left_out, language, worst)
            posting.post(self._store, key, channel, to, result, files)
            self._note(run, {"tree": tree, "seq": stop.seq})

    def _announce(
        self, state: RunState, key: str, occasion: Occasion, news: InputRequested | RunStopped
    ) -> None:
        settings, owner = self._runs.settings(), state.started.owner
        if not outbox.listeners(settings, occasion, owner):
            return
        departure = self._runs.files.departure(state.id, Audience())
        if isinstance(news := departure.event(news), RunStopped):
            title, text = f"run {wording.headline(news)}", wording.outcome(news)
        else:
            title, text = f"run {state.id} needs you", news.text
        notice = Outgoing(
            title=title, text=f"{departure.text(state.started.goal)[:200]}\n\n{text}", run=state.id
        )
        outbox.announce(self._store, settings, key, occasion, owner, notice)

    def _departure(self, run: str, record: Json) -> Departure:
        """A private chat is with the run's owner. A group has others in it."""
        return self._runs.files.departure(run, Audience() if record.get("group") else OWNER)

    def _place(self, state: RunState) -> tuple[Channel, str, Json] | None:
        """Where to write, if the run came from someone who is still paired, and any group is still allowed."""
        record = self._store.record(RUNS, state.id) or {}
        name, _, to = record.get("person", "").partition(":")
        person = admission.paired(self._store, record["person"]) if name in self._channels else None
        if person and person["owner"] == state.started.owner:
            channel = self._channels[name]
            if channel.settings.answers_in(record.get("group", "")):
                return channel, record.get("place") or to, record
        return None

    def _note(self, run: str, fields: Json) -> None:
        self._store.update_record(RUNS, run, lambda old: (old or {"v": 1}) | fields)

    def _forget_old(self) -> None:
        for kind in (SEEN, outbox.SENT, admission.CODES):
            for key, record in self._store.records(kind).items():
                if record["time"] < time.time() - SEEN_SECONDS:
                    self._store.update_record(kind, key, lambda old: None)
        for name in self._channels:
            StoredNotes(self._store, name).forget_old()
