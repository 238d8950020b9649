"""Pays for one request, attempt by attempt. An attempt whose bill never arrives is booked at its worst case."""

from __future__ import annotations

from milepost.engine.budget import Hold
from milepost.engine.run import Run
from milepost.events import Delta, Message, ModelReplied, Usage
from milepost.messages import coded
from milepost.models.base import Model, Reply, cost_at


class Meter:
    def __init__(
        self, run: Run, thread: str, model: Model, ceiling: int, wanted: int, *, is_step: bool = True
    ) -> None:
        self._steps = int(is_step)
        self._run, self._thread, self._name = run, thread, model.info.name
        self._ceiling, self._wanted = ceiling, wanted
        self._priced = model.price() is not None
        self._price = model.price() or model.info.cautious_price
        self._hold: Hold | None = None
        if not self._priced and self._name not in run.unpriced:
            run.unpriced.add(self._name)
            self._tell_of_price()

    @property
    def attempt(self) -> str:
        return _attempt(self._hold) if self._hold else ""

    async def reserve(self) -> int:
        if self._hold is None:
            self._hold = await self._run.budget.reserve(
                self._thread,
                self._ceiling,
                self._wanted,
                self._price,
                priced=self._priced,
                steps=self._steps,
                on_wait=lambda: self._status(
                    "Waiting for other runs' calls, which hold part of today's budget."
                ),
            )
        return self._hold.worst.output_tokens

    def failed(self, *, billed: bool, usage: Usage | None = None) -> None:
        if hold := self._hold:
            known = self._with_assumed_cost(usage) if usage else None
            self._hold = None
            _write_off(self._run, hold, known, billed=billed, model=self._name)

    def charge(self, reply: Reply) -> Usage:
        """What to log for a reply. Where the provider gave no count, the caps count the most that it can be."""
        assert self._hold
        usage = self._with_assumed_cost(reply.usage).model_copy(update={"steps": self._steps})
        if not (usage.estimated and self._price):
            return usage
        worst = self._hold.worst
        output = worst.output_tokens if reply.most_output is None else reply.most_output
        most = Usage(
            input_tokens=worst.input_tokens, cache_write_tokens=worst.input_tokens, output_tokens=output
        )
        margin = cost_at(self._price, most) - (usage.cost or 0)
        return usage.model_copy(update={"assumed_cost": max(0.0, margin)})

    def settle(self, logged: Usage) -> None:
        assert self._hold
        hold, self._hold = self._hold, None
        self._run.budget.settle(hold, logged, self._name)

    def _with_assumed_cost(self, usage: Usage) -> Usage:
        if usage.cost is not None or self._price is None:
            return usage
        return usage.model_copy(update={"assumed_cost": cost_at(self._price, usage)})

    def _tell_of_price(self) -> None:
        fix = coded("model.give_price")
        if price := self._price:
            rates = coded("model.rates", input=f"{price.input:g}", output=f"{price.output:g}")
            self._run.notify(
                coded("model.assumed_price", model=self._name, rates=rates, fix=fix),
                warning=True,
            )
        elif not self._run.state.turns[1:]:
            self._status(coded("model.own_server", model=self._name, fix=fix))

    def _status(self, text: str) -> None:
        self._run.listener(Delta(kind="status", text=text, run=self._run.state.id, thread=self._thread))


def book_abandoned(run: Run) -> None:
    """Book the attempts that were under way when the run's last driver was killed."""
    for hold in run.budget.abandoned():
        later = (
            event for event in run.store.events(run.state.id, after=hold.seq) if event.thread == hold.thread
        )
        replies = (event for event in later if isinstance(event, ModelReplied))
        if logged := next((event for event in replies if event.attempt == _attempt(hold)), None):
            run.budget.settle(hold, logged.usage, logged.message.model)
        else:
            _write_off(run, hold, None, billed=True)


def _attempt(hold: Hold) -> str:
    """A thread takes one step at a time, so a step needs no name."""
    return "" if hold.worst.steps else hold.key


def _write_off(run: Run, hold: Hold, known: Usage | None, *, billed: bool, model: str = "") -> None:
    if not (billed and hold.worst.charge):
        return run.budget.settle(hold, Usage())
    usage = (known or hold.worst).model_copy(update={"steps": 0})
    nothing = Message(role="assistant", model=model)
    # The log comes first: a kill between the two leaves the hold, which the next driver settles.
    lost = ModelReplied(thread=hold.thread, message=nothing, usage=usage, purpose="discarded", lost=True)
    run.emit(lost.model_copy(update={"attempt": _attempt(hold)}))
    run.budget.settle(hold, usage, model)
    bill = coded("model.billed") if known else coded("model.maybe_billed")
    run.notify(coded("model.lost_attempt", bill=bill, rest=f"{usage.charge:.4f}."), thread=hold.thread)
