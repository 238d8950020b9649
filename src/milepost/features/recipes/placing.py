"""Puts a matched file where the script will look for it, converted to what it expects."""

from __future__ import annotations

from milepost.events import Json
from milepost.features.recipes.drift import Fit
from milepost.features.recipes.format import Part
from milepost.features.recipes.sandbox import Bench
from milepost.proof.wording import note


async def place(bench: Bench, fit: Fit, source: str, target: str) -> None:
    """One that does not fit goes there as it is, for a repair to work on. If converting fails, `fit` says so."""
    if fit.changes or fit.found.kind not in ("table", "text"):
        for name, inner in () if fit.changes else fit.inner.items():
            await place(bench, inner, f"{source}/{name}", f"{target}/{name}")
            fit.faults += inner.faults
        await bench.call("move", source=source, target=target)
        return
    pairs = [
        _dumped(pair.expected, pair.found) | {"names": pair.names, "spellings": pair.spellings}
        for pair in fit.pairs
    ]
    if not await bench.call(
        "conform", source=source, target=target, pairs=pairs, **_dumped(fit.expected, fit.found)
    ):
        fit.faults.append(note("recipe_other_layout", file=fit.file))


def _dumped(expected: Part, found: Part) -> Json:
    return {"expected": expected.model_dump(mode="json"), "found": found.model_dump(mode="json")}
