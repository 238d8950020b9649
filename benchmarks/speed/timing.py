"""What a trial gives, and the targets that it is held to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.speed.bench import Bench

GROWTH = 10


class Target(NamedTuple):
    times: float
    plus: float = 0

    def __str__(self) -> str:
        return " + ".join([f"{self.times:g}×"] * bool(self.times) + [f"{self.plus:g} s"] * bool(self.plus))


EVERY_FEATURE = Target(3, 1)


@dataclass(frozen=True)
class Timing:
    job: str
    ours: float
    plain: float
    target: Target = EVERY_FEATURE
    megabytes: float = 0
    most_megabytes: float = 0

    @property
    def is_met(self) -> bool:
        in_time = self.ours <= self.target.times * self.plain + self.target.plus
        return in_time and self.megabytes <= self.most_megabytes


@dataclass(frozen=True)
class Trial:
    name: str
    usual: int
    unit: str
    measure: Callable[[Bench, int], Iterator[Timing]]


TRIALS: list[Trial] = []


def trial(usual: int, unit: str) -> Callable[[Callable[[Bench, int], Iterator[Timing]]], None]:
    return lambda measure: TRIALS.append(Trial(measure.__name__, usual, unit, measure))


def grows_too_fast(small: Timing, large: Timing) -> bool:
    """A fifth is allowed for noise."""
    return large.ours > 1.2 * GROWTH * small.ours
