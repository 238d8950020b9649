"""What the model has yet to hear of the user's undos and redos."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from milepost.disk import shown
from milepost.text import brief

_COMMIT, _OTHER_GIT = "/commit", "/git"
"""No file has a path like these."""
_OF_GIT = {_COMMIT: "your commit", _OTHER_GIT: "your changes to git's branches or staged files"}
_IN_GIT = re.compile(r"(?:^|/)\.git(?:/(.*))?$", re.DOTALL)


class _Piece(NamedTuple):
    is_undone: bool
    turns: Collection[int]
    things: set[str]


class UndoNews:
    def __init__(self) -> None:
        self._pieces: list[_Piece] = []

    def undone(self, turn: int, paths: Iterable[str], *, commit: bool = False) -> None:
        last = self._pieces[-1] if self._pieces else None
        cancels = bool(last and not last.is_undone and turn in last.turns)
        self._add(_Piece(True, [turn], _things(paths, commit)), cancels)

    def redone(self, turns: Collection[int], paths: Iterable[str], *, commit: bool = False) -> None:
        """A redo reverses the latest undo, whichever turn that was of."""
        cancels = bool(self._pieces and self._pieces[-1].is_undone)
        self._add(_Piece(False, turns, _things(paths, commit)), cancels)

    def _add(self, piece: _Piece, cancels: bool) -> None:
        pieces = [piece]
        if cancels:
            last = self._pieces.pop()
            pieces = [
                last._replace(things=last.things - piece.things),
                piece._replace(things=piece.things - last.things),
            ]
        self._pieces += [each for each in pieces if each.things]

    def __str__(self) -> str:
        return "".join(map(_sentence, self._pieces))


def _things(paths: Iterable[str], commit: bool) -> set[str]:
    found = {path: _IN_GIT.search(path) for path in paths}
    files = {path for path, in_git in found.items() if not in_git}
    parts = {(in_git[1] or "").partition("/")[0] for in_git in found.values() if in_git}
    if commit or ("objects" in parts and parts & {"refs", "HEAD"}):
        return files | {_COMMIT}
    return files | {_OTHER_GIT} if parts & {"refs", "HEAD", "index"} else files


def _sentence(piece: _Piece) -> str:
    what = [words for thing, words in _OF_GIT.items() if thing in piece.things]
    if files := sorted(piece.things - _OF_GIT.keys()):
        what.append(f"your changes to {brief(', '.join(map(shown, files)), 300)}")
    return f"I have {'undone' if piece.is_undone else 'brought back'} {' and '.join(what)}.\n"
