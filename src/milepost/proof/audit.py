"""What an auditor is asked, and how its values are compared. It is shown no code and no result of the actor's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from math import log10
from pathlib import PurePosixPath
from string import ascii_uppercase

from milepost.events import Json
from milepost.guest.text.numbers import Reading, numerals
from milepost.guest.text.prose import is_a_year, unwrapped
from milepost.proof import file_roles
from milepost.proof.blind import masked
from milepost.proof.case import digest
from milepost.proof.claims import Claim, Table
from milepost.proof.findings import Findings
from milepost.proof.sources import is_calculated
from milepost.proof.wording import plain

MOST_BLANKS = 600
LABEL = "label"
"""An auditor's value for a number that is no result."""
ANSWER = "answer"
"""The key of the blank for the name, or the yes or no, that was asked for."""
_SHOWN_WHOLE = 6000
_ROUNDED_AWAY = 0.05


@dataclass
class Blanks:
    """A blank's key is its line without the figures, so a value holds for as long as the words stay."""

    findings: Findings
    keys: dict[Claim, str] = field(default_factory=dict)
    letters: dict[str, str] = field(default_factory=dict)
    """From the key of each blank that is being asked for."""
    tables: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._texts = {file: unwrapped(text) for file, text in self.findings.texts.items()}
        self._on_line: dict[tuple[str, int], list[Claim]] = {}
        for claim in self.findings.claims:
            if claim.origin != "goal":
                self._on_line.setdefault((claim.file, claim.stated.offset), []).append(claim)
        seen: Counter[object] = Counter()
        places: dict[object, tuple[str, str]] = {}
        for (file, offset), claims in self._on_line.items():
            words = file, *(self._line(file, start) for start in (*self._context(claims[0]), offset))
            seen[words] += 1
            place = digest((words, seen[words]))
            # The same line in another form, as on a slide, is the same claim.
            line = (
                claims[0].stated.header.replace("*", ""),
                claims[0].stated.line.replace("*", "").strip("-# "),
            )
            form, first = places.setdefault((line, len(claims)), (file_roles.suffix(file), place))
            place = place if form == file_roles.suffix(file) else first
            self.keys |= {claim: f"{place}.{number}" for number, claim in enumerate(claims)}

    def ask(self, known: Mapping[str, object], *, for_the_answer: bool) -> None:
        """Letter what no auditor has been asked yet."""
        findings = self.findings
        self.tables = [
            table for table in findings.tables if table.status == "unchecked" and not table.comparison
        ]
        long = [table for table in findings.tables if not table.is_small]
        wanted = [self.keys[c] for c in findings.open_claims if not any(table.holds(c) for table in long)]
        wanted = list(dict.fromkeys(key for key in wanted if key not in known))[:MOST_BLANKS]
        wanted += [key for table in self.tables if table.is_small and (key := rows_key(table)) not in known]
        self.tables = [table for table in self.tables if rows_key(table) in wanted or not table.is_small]
        wanted += [ANSWER] if for_the_answer and ANSWER not in known else []
        self.letters = dict(zip(wanted, _letters(), strict=False))

    def task(self) -> Json:
        """The values of the auditor's prompt."""
        asked = [claim for claim in self.findings.open_claims if self.keys.get(claim) in self.letters]
        passages = []
        first = {self.keys[claim]: claim.file for claim in reversed(asked)}
        for file in dict.fromkeys(claim.file for claim in asked if claim.file in first.values()):
            passages += [f"In {file or 'the answer'}:", *self._passages(file, asked), ""]
        return {
            "passages": passages,
            "written": {self.letters[self.keys[claim]]: claim.text for claim in asked if _is_shown(claim)},
            "tables": [
                table.outline
                | {
                    "name": table.name,
                    "path": places_of(table)[0],
                    "example": masked(table.outline["example"]),
                    # It may be a total, which the auditor would not think to add.
                    "last": masked(table.outline.get("last", "")),
                }
                | {"letter": self.letters.get(rows_key(table))}
                for table in self.tables
            ],
            "answer": self.letters.get(ANSWER),
        }

    def against_the_words(self, values: Mapping[str, object]) -> list[str]:
        """The lines in which a value differs from the figure by its sign alone, as they would then read."""
        lines = []
        for claim in self.findings.open_claims:
            letter = self.letters.get(self.keys.get(claim, ""), "")
            theirs = _number(values.get(letter))
            if theirs and theirs < 0 and claim.stated.minus is None and agrees(claim, -theirs):
                lines.append(
                    self._line(claim.file, claim.stated.offset, {claim: f"[{letter}={plain(theirs)}]"})
                )
        return lines

    def settle(self, values: Mapping[str, object]) -> None:
        """`values` are the auditors', by key."""
        for claim in self.findings.open_claims:
            if (key := self.keys.get(claim, "")) not in values:
                continue
            given, theirs = values[key], _number(values[key])
            if theirs is None:
                is_a_label = str(given).lower() == LABEL and _could_be_a_label(claim)
                claim.status, claim.beyond_the_auditor = "label" if is_a_label else "unchecked", True
            elif agrees(claim, theirs):
                claim.confirm("audit")
            else:
                claim.status, claim.other = "disputed", as_written(claim, theirs)
        for table in self.findings.tables:
            if table.status == "unchecked" and not table.comparison:
                self._settle_by_its_cells(table, _number(values.get(rows_key(table))))

    def _settle_by_its_cells(self, table: Table, rows: float | None) -> None:
        own = [
            claim for claim in self.findings.claims if claim.file == table.file and claim.status != "label"
        ]
        if rows is None:
            return
        if rows != table.outline["rows"]:
            table.status, table.comparison = (
                "disputed",
                {"rows": table.outline["rows"], "their_rows": int(rows)},
            )
        elif not rows or (own and not any(claim.is_open for claim in own)):
            table.status, table.by = (
                "confirmed" if all(c.status == "confirmed" for c in own) else "label",
                "audit",
            )

    def _passages(self, file: str, asked: Sequence[Claim]) -> Iterator[str]:
        text, own = self._texts[file], [claim for claim in asked if claim.file == file]
        marks = {claim: f"[{self.letters[self.keys[claim]]}]" for claim in own}
        if len(text) <= _SHOWN_WHOLE:
            starts = [line.start() for line in re.finditer(r"^.*\S", text, re.M)]
        else:
            starts = sorted({0, *(start for c in own for start in (*self._context(c), c.stated.offset))})
        return (self._line(file, start, marks) for start in starts)

    def _context(self, claim: Claim) -> list[int]:
        """Where the heading above it starts, and its table's first row."""
        text, stated = self._texts[claim.file], claim.stated
        heading = max(text.rfind(mark, 0, stated.offset) for mark in ("\n#", "\n[Sheet ")) + 1
        starts = [heading] if text.startswith(("#", "[Sheet "), heading) and heading < stated.offset else []
        return starts + ([text.rfind(stated.header, 0, stated.offset)] if stated.header else [])

    def _line(self, file: str, start: int, marks: Mapping[Claim, str] = {}) -> str:
        text = self._texts[file]
        line = text[start : len(text) if (end := text.find("\n", start)) < 0 else end]
        for claim in reversed(self._on_line.get((file, start), ())):
            stated, at = claim.stated, claim.stated.numeral.start - start
            before = line[:at] if stated.minus is None else line[: stated.minus] + line[stated.minus + 1 : at]
            line = before + marks.get(claim, "…") + line[at + len(_written(claim)) :]
        return line


def _written(claim: Claim) -> str:
    """What a blank hides. A unit after it stays in view."""
    numeral = claim.stated.numeral
    longer = re.match(rf"{re.escape(numeral.digits)}(?:[eE][-+]?\d+|亿\d+万)", numeral.text)
    return longer[0] if longer else numeral.digits


def _is_shown(claim: Claim) -> bool:
    """Other blanks could not be worked out without knowing a threshold or a year."""
    stated = claim.stated
    if stated.header and not stated.named:
        return False
    if is_a_year(stated.numeral) and stated.is_bare:
        return True
    return (
        claim.steers_code
        or (claim.origin == "none" and claim.may_be_a_label)
        or (stated.named and claim.origin != "code")
    )


def _letters() -> Iterator[str]:
    return ("".join(each) for length in count(1) for each in product(ascii_uppercase, repeat=length))


def rows_key(table: Table) -> str:
    return f"rows.{digest((table.name, table.outline['header']))}"


def places_of(table: Table) -> list[str]:
    """Where an auditor may save its own. A CSV file is the quickest to write and to read."""
    path, sheet = PurePosixPath(table.file), re.sub(r"[^\w-]", "_", table.outline["sheet"])
    return [*([f"{path.stem}-{sheet}.csv"] if sheet else []), table.file, path.name]


def _could_be_a_label(claim: Claim) -> bool:
    """An amount that code worked out is a result, whatever the auditor takes it for."""
    is_round = claim.stated.numeral.precision == 1 and not is_calculated(claim)
    return claim.origin != "code" or claim.stated.is_bare or is_round


def as_written(claim: Claim, theirs: float) -> str:
    """To as many places as the figure has, unless that would hide the value."""
    places = max(
        0, round(-log10(2 * claim.readings[-1].slack * (100 if claim.stated.numeral.percent else 1)))
    )
    return f"{theirs:,.{places}f}" if places and abs(theirs) >= 1 and theirs % 1 else plain(theirs)


def _number(value: object) -> float | None:
    if isinstance(value, int | float):
        return None if isinstance(value, bool) or value != value else float(value)
    plain_text = str(value).strip().lstrip("-\u2212+$€£¥ ")
    numeral = next(numerals(plain_text), None)
    if not numeral or numeral.text != plain_text:
        return None
    return -numeral.value if str(value).strip()[:1] in "-\u2212" else numeral.value


def agrees(claim: Claim, theirs: float) -> bool:
    """In the unit of the line, or in plain units. The sign counts."""
    numeral = claim.stated.numeral
    if theirs and numeral.value and (theirs < 0) != (claim.stated.value < 0):
        return False
    readings: Sequence[Reading] = numeral.readings
    if numeral.percent and abs(theirs) > 1:
        # Only a small value may be the share that a percentage stands for.
        readings = readings[: len(readings) // 2]
    decimals = len(repr(theirs).partition(".")[2].rstrip("0"))
    rounded = 0.5 * 10.0**-decimals if decimals and len(repr(abs(theirs)).strip("0.")) > 3 else 0.0
    return any(
        abs(value - abs(theirs)) <= max(slack, rounded, _roundness(claim, value)) + value * 1e-9
        for value, slack in readings
    )


def _roundness(claim: Claim, value: float) -> float:
    """1,200 may stand for 1,234, unless code gave exactly 1,200."""
    digits = claim.stated.numeral.digits
    zeros = len(plain_digits := re.sub(r"\D", "", digits)) - len(plain_digits.rstrip("0"))
    if claim.origin != "none" or not zeros or value != int(value) or re.search(r"\.\d{1,2}$", digits):
        return 0.0
    return min(0.5 * 10.0**zeros * value / int(plain_digits), value * _ROUNDED_AWAY) if value else 0.0
