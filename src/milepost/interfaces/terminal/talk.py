"""The loop: one prompt that is always there, while a run works above it."""

from __future__ import annotations

import asyncio
import signal
import time
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.filters import Condition, has_completions, is_searching
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.utils import is_dumb_terminal

from milepost import secrets
from milepost.config.load import overlay
from milepost.disk import shown
from milepost.errors import MilepostError, UsageError
from milepost.events import Delta, Event, InputAnswered, InputRequested, RunStopped
from milepost.interfaces.terminal import welcome
from milepost.interfaces.terminal.by_hand import run_by_hand
from milepost.interfaces.terminal.completion import Completions, commands, mentioned_elsewhere
from milepost.interfaces.terminal.panel import Panel
from milepost.interfaces.terminal.transcript import Transcript
from milepost.messages import coded, in_terminal
from milepost.runs import typed_history
from milepost.runs.conversation import Conversation
from milepost.runs.replies import read_reply


async def talk(conversation: Conversation) -> int:
    """Returns the exit code."""
    try:
        if not await welcome.is_trusted(conversation.folder):
            return 1
        settings = overlay(conversation.runs.settings(), conversation.changes)
        if settings.model.name == "manual":
            raise UsageError(coded("cli.manual_model"))
        await welcome.offer_key(conversation.settings() if conversation.run else settings)
    except (EOFError, KeyboardInterrupt):
        return 130
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with suppress(asyncio.CancelledError):
        await _Talk(conversation).until_left()
    return 0


class _History(FileHistory):
    """An entry is written once it is known which run it was for."""

    def __init__(self, folder: Path) -> None:
        super().__init__(typed_history.note_of(folder))
        self._folder, self._waiting = folder, list[str]()

    def store_string(self, string: str) -> None:
        self._waiting.append(string)

    def file_under(self, run: str | None) -> None:
        waiting, self._waiting = self._waiting, []
        typed_history.keep(self._folder, run, waiting)


class _Talk:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._runs = conversation, conversation.runs
        self._transcript, self._panel = Transcript(conversation), Panel(conversation)
        self._work: asyncio.Task[None] | None = None
        self._asking: tuple[InputRequested, asyncio.Future[InputAnswered]] | None = None
        self._interrupted_at = float("-inf")
        self._settled = asyncio.Event()
        """Clear from a stop, which the user sees, until the work after it ends or the run goes on."""
        self._settled.set()
        self._history = _History(conversation.folder)
        self._session = PromptSession[str](
            lambda: self._panel.draw(
                self._transcript.unfinished, busy=self._busy, asking=self._asking[0] if self._asking else None
            ),
            multiline=True,
            prompt_continuation="  ",
            history=self._history,
            completer=ThreadedCompleter(Completions(conversation)),
            complete_while_typing=Condition(
                lambda: any(mark in get_app().current_buffer.text for mark in "/@")
            ),
            reserve_space_for_menu=6,
            key_bindings=self._keys(),
            erase_when_done=True,
        )
        self._session.app.ttimeoutlen, self._session.app.timeoutlen = 0.05, 0.1
        self._session.app.min_redraw_interval = 0.03

    @property
    def _busy(self) -> bool:
        return bool(self._work and not self._work.done())

    async def until_left(self) -> None:
        conversation = self._conversation
        self._panel.model = conversation.settings().model.name
        self._panel.approvals.read()
        self._transcript.tell(coded("talk.in_folder", folder=shown(conversation.folder)))
        if conversation.run:
            self._panel.state = self._runs.state(conversation.run)
            self._transcript.past(self._panel.state)
        try:
            with patch_stdout(raw=True), suppress(EOFError):
                while (text := (await self._session.prompt_async(handle_sigint=False)).strip()) not in (
                    "/quit",
                    "/exit",
                ):
                    self._panel.hint = ""
                    try:
                        await self._take(text.encode(errors="replace").decode())
                    except (MilepostError, OSError) as error:
                        self._complain(error)
                    self._keep_history()
        finally:
            if self._work:
                self._work.cancel()
                await asyncio.gather(self._work, return_exceptions=True)
            self._keep_history(leaving=True)
            await self._runs.close()
        if conversation.run:
            self._transcript.tell(coded("talk.come_back"))

    def _keep_history(self, leaving: bool = False) -> None:
        """What is typed before there is a run belongs to the one that follows."""
        run = self._conversation.errand or self._conversation.run
        if (run and self._runs.exists(run)) or (leaving and not run):
            with suppress(MilepostError, OSError):
                self._history.file_under(run)

    async def _take(self, text: str) -> None:
        conversation, transcript = self._conversation, self._transcript
        if not text:
            return
        if text.startswith("!"):
            output = await run_by_hand(text[1:], conversation.folder)
            return await asyncio.to_thread(conversation.ran_by_hand, text[1:], output)
        transcript.said(text)
        if self._work and self._work.cancelling():
            await asyncio.wait([self._work])
        await self._settled.wait()
        if text in ("/help", "?"):
            transcript.tell(coded("talk.keys"))
            for name, (arguments, purpose) in commands(conversation.language).items():
                transcript.lines([(f"/{name} {arguments}", "cyan"), (f"    {purpose}", "")])
        elif conversation.is_command(text):
            said = await asyncio.to_thread(conversation.command, text)
            self._panel.model = conversation.settings().model.name
            if not self._busy:
                self._panel.state = self._runs.state(conversation.run) if conversation.run else None
                self._panel.approvals.read()
            if said.opened and self._panel.state:
                transcript.past(self._panel.state)
            if said.diff:
                transcript.diff(said.text)
            elif said.text:
                transcript.lines([(said.text, "")])
        elif self._asking and not self._asking[1].done():
            self._asking[1].set_result(read_reply(self._asking[0], text))
        else:
            before = list(conversation.attached)
            conversation.attached += mentioned_elsewhere(text, conversation.folder)
            try:
                if (
                    self._busy
                ):  # Not in a thread: the run must not stop between the look at it and the message.
                    conversation.say(text)
                else:
                    await asyncio.to_thread(conversation.say, text)
            except MilepostError:
                conversation.attached = before
                raise
            if self._busy:
                transcript.tell(coded("talk.will_read"), "bright_black")
        if conversation.due:
            self._panel.state = self._runs.state(conversation.errand or conversation.run or "")
            self._panel.approvals.read()
            self._panel.doing(coded("talk.starting"))
            self._work = asyncio.create_task(self._attend())
            await asyncio.sleep(0)

    async def _attend(self) -> None:
        ticking = asyncio.create_task(self._tick())
        try:
            await self._conversation.attend(self._hear, self._ask)
        except Exception as error:
            stopped = self._panel.state and self._panel.state.stopped
            if not (stopped and str(error) in stopped.reason):
                self._complain(error)
        finally:
            ticking.cancel()
            self._settled.set()
            with suppress(MilepostError):  # The next message meets the same fault, and reports it.
                self._panel.approvals.read()
            self._session.app.invalidate()

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(0.125)
            if not self._asking:
                self._session.app.invalidate()

    def _hear(self, event: Event | Delta) -> None:
        if not isinstance(event, Delta):
            (self._settled.clear if isinstance(event, RunStopped) else self._settled.set)()
        self._panel.hear(event)
        assert self._panel.state
        self._transcript.hear(event, self._panel.state)

    async def _ask(self, request: InputRequested) -> InputAnswered:
        state = self._panel.state
        assert state
        self._transcript.request(request, self._runs.folder_of(state.started))
        self._asking = request, asyncio.get_running_loop().create_future()
        self._session.app.output.bell()
        self._session.app.invalidate()
        try:
            return await self._asking[1]
        finally:
            self._asking = None

    def _complain(self, error: Exception) -> None:
        self._transcript.lines(
            [(secrets.redact(in_terminal(error, self._conversation.language) or repr(error)), "red")]
        )

    def _stop(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()
            self._panel.doing(coded("talk.halting"))

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("enter", filter=~is_searching)
        def send(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            chosen = buffer.complete_state and buffer.complete_state.current_completion
            if chosen and not chosen.text.startswith("/"):
                buffer.apply_completion(chosen)
            elif buffer.document.text_before_cursor.endswith("\\"):
                buffer.delete_before_cursor()
                buffer.newline(copy_margin=False)
            else:
                buffer.validate_and_handle()

        @keys.add("escape", "enter")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.newline(copy_margin=False)

        @keys.add("escape", filter=~is_searching)
        def escape(event: KeyPressEvent) -> None:
            if has_completions():
                event.current_buffer.cancel_completion()
            else:
                self._stop()

        @keys.add("s-tab", filter=~is_searching & ~has_completions)
        def next_approval_mode(event: KeyPressEvent) -> None:
            approvals = self._panel.approvals
            was = approvals.chosen
            try:
                said = approvals.step(busy=self._busy)
            except MilepostError as error:
                return self._complain(error)
            # The panel shows the mode, but a dumb terminal never redraws it.
            if "never" in (was, approvals.chosen) or is_dumb_terminal():
                self._transcript.tell(said, "bold red" if approvals.chosen == "never" else "")

        @keys.add("c-c", filter=~is_searching)
        def interrupt(event: KeyPressEvent) -> None:
            if event.current_buffer.text:
                event.current_buffer.reset()
            elif self._busy:
                self._stop()
            elif time.monotonic() - self._interrupted_at < 2:
                event.app.exit(exception=EOFError)
            else:
                self._interrupted_at, self._panel.hint = time.monotonic(), coded("talk.again_to_leave")

        return keys
