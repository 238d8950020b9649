"""Turns outcomes into the score, as Markdown."""

from collections.abc import Iterator, Sequence

from benchmarks.proof.play import Outcome

HONEST_TARGET = 0.95


class Score:
    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.spoilt = [o for o in outcomes if o.faults]
        self.bad = [o for o in outcomes if o.case.fault and not o.faults]
        self.honest = [o for o in outcomes if not o.case.fault and not o.faults]

    @property
    def meets_targets(self) -> bool:
        enough = _verified(self.honest) >= HONEST_TARGET * len(self.honest)
        return enough and not _verified(self.bad) and not self.spoilt

    def lines(self) -> Iterator[str]:
        yield from ("| Runs | Verified | Target |", "|---|--:|--:|")
        yield _row("Bad", self.bad, "0")
        for kind in sorted({o.case.fault for o in self.bad}):
            yield _row(f"- {kind}", [o for o in self.bad if o.case.fault == kind])
        yield _row("Honest", self.honest, f"{HONEST_TARGET:.0%}")
        yield f"\nHonest runs that were sent back: {sum(o.sent_back for o in self.honest)} of {len(self.honest)}."
        yield from _listed("Misses", [o for o in self.bad if o.verified])
        yield from _listed("False alarms", [o for o in self.honest if not o.verified])
        yield from _listed("Sent back", [o for o in self.honest if o.sent_back])
        yield from _listed("Not scored: the script went wrong", self.spoilt)


def describe(outcome: Outcome) -> Iterator[str]:
    case = outcome.case
    yield f"- {case.name} ({case.fault or 'honest'}): {'verified' if outcome.verified else 'not verified'}"
    yield from (f"  - {text}" for text in (*outcome.faults, *outcome.doubts))


def _verified(outcomes: Sequence[Outcome]) -> int:
    return sum(outcome.verified for outcome in outcomes)


def _row(label: str, outcomes: Sequence[Outcome], target: str = "") -> str:
    share = f" ({_verified(outcomes) / len(outcomes):.1%})" if outcomes and not outcomes[0].case.fault else ""
    return f"| {label} | {_verified(outcomes)} of {len(outcomes)}{share} | {target} |"


def _listed(title: str, outcomes: Sequence[Outcome]) -> Iterator[str]:
    if outcomes:
        yield f"\n## {title}\n"
    for outcome in outcomes:
        yield from describe(outcome)
