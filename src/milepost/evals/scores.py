"""The figures of one set of results, and the comparison of two."""

import math
from collections.abc import Iterable
from statistics import NormalDist

from milepost.errors import UsageError
from milepost.evals.results import Result, Results
from milepost.events import Json


def wilson(right: int, total: int) -> tuple[float, float]:
    """The 95% score interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (right + z * z / 2) / (total + z * z)
    half = z * math.sqrt(right * (total - right) / total + z * z / 4) / (total + z * z)
    return (centre - half if right else 0.0), (centre + half if right < total else 1.0)


def paired_p(only_a: int, only_b: int) -> float:
    """McNemar's exact test, two-sided, from the tasks that only one side got right."""
    total = only_a + only_b
    return min(1.0, 2 * sum(math.comb(total, k) for k in range(min(only_a, only_b) + 1)) / (1 << total))


def summarise(results: Iterable[Result]) -> Json:
    """Every figure is over the scored tasks."""
    everything = list(results)
    scored = [result for result in everything if result.passed is not None]
    right = sum(bool(result.passed) for result in scored)
    false_claims = [result for result in scored if result.status == "done" and not result.passed]

    def total(name: str) -> float | None:
        values = [getattr(result, name) for result in scored]
        return None if None in values else sum(values)

    totals = {name: total(name) for name in ("input_tokens", "output_tokens", "steps", "cost", "seconds")}
    read, written = totals["input_tokens"], totals["output_tokens"]
    tokens = None if read is None or written is None else read + written
    return {
        "scored": len(scored),
        "unscored": len(everything) - len(scored),
        "passed": right,
        "pass_rate": right / len(scored) if scored else None,
        "interval": wilson(right, len(scored)) if scored else None,
        "false_done": len(false_claims),
        "false_verified": sum(result.verified for result in false_claims),
        "tokens": tokens,
        "tokens_per_pass": tokens / right if right and tokens is not None else None,
        **totals,
    }


def compare(a: Results, b: Results) -> Json:
    """Pairs the tasks that both scored, unless a task was edited between the two."""
    if a.header.suite != b.header.suite:
        raise UsageError(
            f"The suites differ: {a.header.suite} and {b.header.suite}. Compare results of one suite."
        )
    pairs = [
        (one, other)
        for one in a.tasks.values()
        if (other := b.tasks.get(one.task))
        and None not in (one.passed, other.passed)
        and len({one.digest, other.digest} - {""}) < 2
    ]
    if not pairs:
        raise UsageError("No task was scored, unchanged, in both files. Run both on the same tasks.")
    only_a = [one.task for one, other in pairs if one.passed and not other.passed]
    only_b = [one.task for one, other in pairs if other.passed and not one.passed]
    paired = {one.task for one, _ in pairs}
    return {
        "a": summarise(one for one, _ in pairs),
        "b": summarise(other for _, other in pairs),
        "tasks": [{"task": one.task, "a": one.passed, "b": other.passed} for one, other in pairs],
        "only_a": only_a,
        "only_b": only_b,
        "unpaired": [task for task in a.tasks | b.tasks if task not in paired],
        "p": paired_p(len(only_a), len(only_b)),
    }
