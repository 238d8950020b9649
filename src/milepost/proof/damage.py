"""An Office file that was handed in keeps its parts, whichever tool changed it, and so does a workbook's copy."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping

from milepost.events import Json, Note, ProofRan
from milepost.guest.documents import inventory
from milepost.proof import file_roles
from milepost.proof.case import Case
from milepost.proof.wording import note, term

_LARGEST = 100 * 2**20


async def prove(case: Case, edited: Mapping[str, Json]) -> tuple[Note, ...]:
    """`edited` are the workbooks that came from an input, with what was changed in them."""
    origins = {path: each["origin"] for path, each in edited.items()}
    in_place = (path for path, change in case.changes.items() if change.old and change.new)
    pairs = {path: path for path in in_place if file_roles.suffix(path) in inventory.SUFFIXES} | dict(origins)

    async def run() -> ProofRan:
        return ProofRan(notes=await asyncio.to_thread(_compare, case, pairs, edited))

    about = case.ledger.version, pairs, case.ledger.assumptions
    return (await case.once("damage", about, run)).notes if pairs else ()


def _compare(case: Case, pairs: Mapping[str, str], edited: Mapping[str, Json]) -> tuple[Note, ...]:
    notes = []
    for path, origin in pairs.items():
        versions = case.handed_in[origin], case.files[path]
        if not all(entry.digest and entry.size < _LARGEST for entry in versions):
            continue
        try:
            lost = inventory.lost(*(case.blobs.get(entry.digest) for entry in versions))
        except inventory.UNREADABLE:
            continue  # That it does not open is a doubt of its own.
        if path in edited and not edited[path]["flattens"]:
            lost.pop("formulas", None)
        if path != origin:
            # The user still has them in the original, and Excel works them out again.
            lost.pop(inventory.VALUES, None)
        if unmeant := {
            kind: n for kind, n in lost.items() if not case.assumption_about(inventory.loss_id(kind))
        }:
            words = {
                language: term("comma", language).join(
                    f"{term(kind, language)} ({n})" for kind, n in unmeant.items()
                )
                for language in ("en", "zh")
            }
            notes.append(
                note("parts_lost", file=path, id=", ".join(map(inventory.loss_id, unmeant)), **words)
            )
        elif not lost:
            notes.append(note("parts_kept", file=path))
    return tuple(notes)
