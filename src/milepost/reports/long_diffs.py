"""A diff in time that grows with the lines. difflib's is shorter where lines repeat, but can take minutes."""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher


def hunks(old: list[str], new: list[str], ends: tuple[bool, bool], most: int) -> Iterator[str]:
    """`ends` says of each side whether its file ends there. Only the first `most` changes are told apart."""
    for group in _Walk(old, new, ends, most).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@\n"
        for kind, old_from, old_to, new_from, new_to in group:
            yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_from:old_to])
            yield from (f"+{line}" for line in new[new_from:new_to] if kind != "equal")


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _Walk(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str], ends: tuple[bool, bool], most: int) -> None:
        super().__init__()
        self._old, self._new, self._ends, self._most = old, new, ends, most

    def get_matching_blocks(self) -> list[Match]:
        old, new, blocks, at = self._old, self._new, list[Match](), (0, 0)
        while len(blocks) <= self._most and (met := self._meeting(*at)):
            i, j = met
            while i < len(old) and j < len(new) and old[i] == new[j]:
                i, j = i + 1, j + 1
            blocks.append(Match(*met, i - met[0]))
            at = i, j
        # Where one side was read no further, what the other has left is no change.
        is_cut = (at[0] == len(old) and not self._ends[0]) or (at[1] == len(new) and not self._ends[1])
        return [*blocks, Match(*at, 0) if is_cut else Match(len(old), len(new), 0)]

    def _meeting(self, i: int, j: int) -> tuple[int, int] | None:
        """The nearest line that both have from there on."""
        old, new, in_old, in_new = self._old, self._new, dict[str, int](), dict[str, int]()
        while (i < len(old) and new) or (j < len(new) and old):
            if i < len(old):
                if old[i] in in_new:
                    return i, in_new[old[i]]
                in_old.setdefault(old[i], i)
            if j < len(new):
                if new[j] in in_old:
                    return in_old[new[j]], j
                in_new.setdefault(new[j], j)
            i, j = i + 1, j + 1
        return None
