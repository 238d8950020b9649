"""Joins a run to its sandboxes' gate: tells it what the log says, and puts its questions to the person."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from milepost.config import Settings
from milepost.engine import people
from milepost.engine.endings import Halt
from milepost.engine.kept_hosts import keep_host, kept_hosts
from milepost.engine.run import Run
from milepost.engine.state import RunState
from milepost.errors import MilepostError
from milepost.events import NETWORK, Event, HostReached, InputAnswered, InputRequested, RunResumed
from milepost.messages import coded
from milepost.sandbox.addresses import Address, hosts_named_in, written_in
from milepost.sandbox.gate import Attempt, Gate, nobody_to_ask

_MOST_OPEN = 3
_MOST_NOTICES = 10
_STOPPED = "Milepost's network policy refused the request: the run has stopped."


def gate_of(state: RunState, settings: Settings) -> Gate:
    """For work on a stored run, with nobody to ask."""
    gate = Gate(private=False)
    _Briefing(gate, state, settings).update()
    return gate


class _Briefing:
    """Keeps a gate level with the log, reading each thing once."""

    def __init__(self, gate: Gate, state: RunState, settings: Settings) -> None:
        self._gate, self._exposure, sandbox = gate, state.exposure, settings.sandbox
        self._lent = bool(sandbox.mounts or sandbox.env) or sandbox.backend == "none"
        own_words = " ".join([settings.instructions, *sandbox.setup, *sandbox.env.values()])
        self._named = hosts_named_in(own_words) | set(kept_hosts(state.started))
        self._said = self._addresses = 0

    def update(self) -> None:
        gate, exposure = self._gate, self._exposure
        self._named.update(*map(hosts_named_in, exposure.said[self._said :]))
        gate.learn(filter(None, map(Address.of, exposure.addresses[self._addresses :])))
        self._said, self._addresses = len(exposure.said), len(exposure.addresses)
        allowed = {host for host, yes in exposure.decided.items() if yes}
        gate.hosts = frozenset(self._named | allowed | {request.host for request in exposure.permissions})
        if (exposure.private or self._lent) and not gate.private:
            gate.close_in()


class Gatekeeper:
    """`decide` and `reached` are called from the proxy's threads, and the rest on the run's loop."""

    def __init__(self, run: Run) -> None:
        self._run, self._loop = run, asyncio.get_running_loop()
        self._exposure = run.state.exposure
        self._briefing = _Briefing(run.gate, run.state, run.settings)
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._held: dict[Future[str | None], str] = {}
        """The connections that wait, each with its host."""
        self._news: dict[str, None] = {}
        self._refused: set[str] = set()
        self._halt: BaseException | None = None
        self._briefing.update()
        run.gate.keeper = self

    def hear(self, event: Event) -> None:
        if isinstance(event, RunResumed) and event.adopted:
            self._briefing = _Briefing(self._run.gate, self._run.state, self._run.settings)
        self._briefing.update()
        if isinstance(event, InputAnswered) and event.keep and event.approved:
            request = self._run.state.requests[event.request]
            if request.is_about_host:
                keep_host(self._run.state.started, request.host)

    def vouched_for(self, call: str, output: str) -> tuple[str, ...]:
        """The addresses in a web tool's result that came from outside, to be logged for a resumed run."""
        gate = self._run.gate
        if self._run.settings.sandbox.network != "ask":
            return ()
        # While the run holds nothing private, no address can.
        harmless = not gate.private and not self._exposure.running.get(call, True)
        found = [address for address in written_in(output) if harmless or gate.link(address)]
        return tuple(dict.fromkeys(map(str, found)))

    async def settle(self, earlier: Sequence[InputRequested] = ()) -> str:
        """Wait until no question is open, and return what the model has not been told."""
        late = [*earlier, *self._exposure.open.values()]
        for request in late:
            self._put(request)
        if self._questions:
            await asyncio.wait(self._questions.values())
        for request in late:
            if (answer := self._run.state.answers.get(request.request)) and answer.approved:
                self._news[f"The user has now allowed {request.host}. Repeat what failed for want of it."] = (
                    None
                )
        news, self._news = " ".join(self._news), {}
        return news

    def tell(self, news: str) -> None:
        """Add this to the result of the call in progress."""
        self._news[news] = None

    def raise_halt(self, *, waiting: bool = True) -> None:
        """A question is put beside the work, so the stop that it met is raised here."""
        if self._halt and (waiting or not (isinstance(self._halt, Halt) and self._halt.status == "waiting")):
            raise self._halt

    async def close(self) -> None:
        self._run.gate.keeper = None
        for question in self._questions.values():
            question.cancel()
        await asyncio.gather(*self._questions.values(), return_exceptions=True)
        await asyncio.sleep(0)  # What the proxy's threads have queued.

    def reached(self, host: str) -> None:
        if host not in self._exposure.reached:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._log_reached, host)

    def decide(self, attempt: Attempt) -> str | None:
        verdict = Future[str | None]()
        try:
            self._loop.call_soon_threadsafe(self._consider, attempt, verdict)
        except RuntimeError:
            return _STOPPED
        return verdict.result()

    def _log_reached(self, host: str) -> None:
        if host not in self._exposure.reached and not self._run.state.stopped:
            with suppress(MilepostError):  # The run's next event meets the same fault.
                self._run.emit(HostReached(host=host))

    def _consider(self, attempt: Attempt, verdict: Future[str | None]) -> None:
        run, host, exposure = self._run, attempt.host, self._exposure
        asked = next((request for request in exposure.open.values() if request.host == host), None)
        refusal: str | None = _STOPPED
        try:
            if run.gate.keeper is not self or self._halt:
                return
            if host in exposure.decided or run.gate.opens(host):
                refusal = self._outcome(host)
            elif not self._can_ask():
                refusal = self._turn_away(host)
            elif not asked and len(exposure.open) >= _MOST_OPEN:
                refusal = (
                    f"Milepost's network policy put off {host}: the user is being asked about other hosts."
                )
                self._news[refusal] = None
            else:
                self._put(asked or run.emit(self._question(attempt)))
                self._held[verdict] = host
        except MilepostError as error:
            self._halt = error
        finally:
            if verdict not in self._held:
                verdict.set_result(refusal)

    def _can_ask(self) -> bool:
        run = self._run
        # In a fleet the person is reached by stopping as `waiting`.
        return run.settings.approve != "never" and bool(
            run.person or run.patience or run.settings.fleet.temporal
        )

    def _turn_away(self, host: str) -> str:
        refusal = nobody_to_ask(host)
        if host not in self._refused and len(self._refused) < _MOST_NOTICES:
            self._refused.add(host)
            self._news[f"{refusal}."] = None
            self._run.notify(refusal, warning=True)
        return refusal

    def _question(self, attempt: Attempt) -> InputRequested:
        shown = {
            "request": attempt.request,
            "headers": attempt.headers,
            "bytes": attempt.size,
            "content": attempt.content,
        }
        return InputRequested(
            request=f"n{self._run.state.seq + 1}",
            kind="approval",
            text=coded("approval.host", host=attempt.host),
            name=NETWORK,
            arguments={name: value for name, value in shown.items() if value},
            risk="high",
            host=attempt.host,
        )

    def _put(self, request: InputRequested) -> None:
        if request.request not in self._questions:
            self._questions[request.request] = asyncio.create_task(self._await_answer(request))

    async def _await_answer(self, request: InputRequested) -> None:
        refusal: str | None = _STOPPED
        try:
            answer = await people.answer_to(self._run, request.request)
            refusal = self._outcome(request.host)
            if answer.text:
                self._news[f"The user says of {request.host}: {answer.text}"] = None
        except (Halt, Exception) as halt:
            self._halt = self._halt or halt
        finally:
            for verdict in [verdict for verdict, host in self._held.items() if host == request.host]:
                del self._held[verdict]
                verdict.set_result(refusal)

    def _outcome(self, host: str) -> str | None:
        if self._run.gate.opens(host):
            return None
        refusal = f"Milepost's network policy refused {host}: the user said no."
        self._news[f"{refusal} Do not send this anywhere else."] = None
        return refusal
