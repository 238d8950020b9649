"""A receipt in one language, as every way in shows it: the headline, assumptions, doubts, and then the rest."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from milepost.disk import shown
from milepost.engine.state import RunState
from milepost.events import Proof, Remedy, RunStopped, Value, Wording
from milepost.messages import templates

COLOURS = {"verified": "green", "disputed": "red", "unchecked": "yellow"}
_NO_REMEDY = Remedy(advice="")


@cache
def labels(language: str) -> dict[str, str]:
    return templates("label", language)


class Point(Value):
    text: str
    disputes: bool
    remedy: Remedy


class Receipt(Value):
    """One of an earlier release has no headline, assumptions or remedies."""

    headline: str
    assumptions: tuple[str, ...]
    doubts: tuple[Point, ...]
    established: tuple[str, ...]

    @classmethod
    def of(cls, proof: Proof, language: str = "") -> Receipt:
        """By default in the language of the goal."""
        words = proof.wordings.get(language or proof.language) or Wording(
            headline=proof.headline, assumptions=proof.assumptions, established=proof.established
        )
        texts, remedies = iter(words.doubts), iter(words.remedies)
        doubts = tuple(
            Point(text=next(texts, doubt.text), disputes=doubt.disputes, remedy=next(remedies, _NO_REMEDY))
            for doubt in proof.doubts
        )
        return cls(
            headline=words.headline,
            assumptions=words.assumptions,
            doubts=doubts,
            established=words.established,
        )


class Part(NamedTuple):
    text: str
    colour: str = ""
    depth: int = 0
    """0 for the headline or a heading, 1 for a point under it, and 2 for what to do about that."""
    command: str = ""


def is_blank(proof: Proof) -> bool:
    """As in a run from before there were receipts."""
    return not (proof.headline or proof.established or proof.doubts or proof.figures)


def can_be_taken_up(state: RunState, stop: RunStopped) -> bool:
    """Only the latest receipt can, and a fixed step has no model to tell."""
    return bool(state.stopped and stop.seq == state.stopped.seq and not state.started.action)


def remedies_of(state: RunState, stop: RunStopped | None, language: str = "") -> dict[int, Remedy]:
    """By the doubt's number."""
    if not stop or not can_be_taken_up(state, stop):
        return {}
    points = enumerate(Receipt.of(stop.proof, language).doubts, 1)
    return {number: point.remedy for number, point in points if point.remedy.button}


def parts(stop: RunStopped, language: str = "", fix: str = "") -> Iterator[Part]:
    """`fix` is the command that takes up a doubt, without its number."""
    receipt, words = Receipt.of(stop.proof, language), labels(language or stop.proof.language)
    if receipt.headline:
        yield Part(receipt.headline, COLOURS[stop.verdict])
    if receipt.assumptions:
        yield Part(words["assumptions"] + words["colon"])
        yield from (Part(f"• {shown(text)}", "", 1) for text in receipt.assumptions)
    if receipt.doubts:
        yield Part(words["doubts"] + words["colon"])
    for number, point in enumerate(receipt.doubts, 1):
        mark, colour = ("✗", "red") if point.disputes else ("?", "yellow")
        yield Part(
            f"{number}. {mark} {shown(point.text)}" if fix else f"{mark} {shown(point.text)}", colour, 1
        )
        if point.remedy.advice:
            yield Part(point.remedy.advice, "", 2)
        if fix and (globs := [shlex.quote(shown(each)) for each in point.remedy.may_change]):
            yield Part(words["if_meant"] + words["colon"], "cyan", 2, _setting(fix, "may-change", globs))
        if fix and point.remedy.button:
            yield Part(point.remedy.button + words["colon"], "cyan", 2, f"{fix} {number}")
    if fix and stop.files and {doubt.kind for doubt in stop.proof.doubts} & {"unproved", "weak_check"}:
        yield Part(words["own_check"] + words["colon"], "cyan", 1, _setting(fix, "check", ["COMMAND"]))
    if receipt.established:
        yield Part(words["established"] + words["colon"], "bright_black")
        yield from (Part(f"✓ {shown(text)}", "bright_black", 1) for text in receipt.established)


def _setting(fix: str, option: str, values: list[str]) -> str:
    """The command that sets an option, in the place where `fix` is typed."""
    if fix.startswith("/"):
        return " ".join([f"/{option.replace('-', '')}", *values])
    return " ".join([fix.removesuffix(" --fix"), *(f"--{option} {value}" for value in values)])


def marked_answer(stop: RunStopped, language: str = "") -> str:
    """For plain text: a figure that is not confirmed says so where it stands."""
    doubted = {
        number: figure
        for number, figure in enumerate(stop.proof.figures)
        if not figure.file and figure.status in ("disputed", "unchecked")
    }
    if not doubted:
        return stop.answer
    from milepost.reports import figure_marks

    words = labels(language or stop.proof.language)

    def mark(number: int, text: str) -> str:
        figure = doubted[number]
        return text + words["mark_other" if figure.other else f"mark_{figure.status}"].format(figure.other)

    return figure_marks.marked_text(stop.answer, doubted, mark)
