"""From a scan to the pandas line that loads the table, and what that line gives."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..text.dates import ISO
from .kinds import filled
from .profile import PANDAS_GAPS, Profile, in_brief
from .scan import Scan
from .table import Column, DataTable, doubt, literal, load_call, quoted, run, span

_DATE_NAME = re.compile(r"(?<![a-z])date|日期", re.IGNORECASE)


class LoadLine:
    """`options` tell pandas how to read the values, and `statements` follow the call."""

    def __init__(self, scan: Scan, merged: Mapping[int, int] | None = None) -> None:
        """`merged` is given for a sheet: how many empty cells of each column are merged with the one above."""
        self.scan, self.merged = scan, merged
        self.options: dict[str, object] = {}
        self.notes, self.warnings = list(scan.header.notes), scan.header.warnings + scan.ledger.warnings
        self.chained, self.statements = "", list[str]()
        self.as_text: list[str] = []
        names = scan.header.names
        named = [bool(name.strip() and scan.header.rows) for name in names]
        self.used = [at for at, profile in enumerate(scan.profiles) if named[at] or _has_cells(profile)]
        self.used = self.used or list(range(len(names)))
        keys = _as_pandas_names(names)
        self.keys = [keys[at] for at in self.used]

    def table(self, reader: str, path: str, opening: dict[str, object], plain: bool) -> DataTable:
        """`opening` tells pandas how to open the file. `plain` is false if that cannot give the table."""
        scan = self.scan
        profiles = {key: scan.profiles[at] for at, key in zip(self.used, self.keys, strict=True)}
        self._account_for_rows()
        self._choose_gaps(profiles)
        names = [key.strip() for key in profiles]
        if len(set(names)) < len(names):
            names = list(profiles)
        elif names != list(profiles):
            self.chained += ".rename(columns=str.strip)"
        styles = self._number_styles(profiles, semicolons=opening.get("sep") == ";")
        columns = []
        for at, key, name in zip(self.used, self.keys, names, strict=True):
            profile = scan.profiles[at]
            column = Column(name, "str", sum(profile.markers[m] for m in profile.gap_markers(key)))
            if key in styles:
                self._number(column, key, profile, styles[key])
            elif profile.dates.formats:
                self._date(column, key, profile)
            else:
                self._text(column, key, profile)
            if self.merged and at in self.merged:
                self._merged(column, self.merged[at])
            columns.append(column)
        if self.as_text:
            self.options["dtype"] = dict.fromkeys(self.as_text, str)
        call = load_call(reader, path, opening | self.options) + self.chained
        load = "; ".join([call, *self.statements]) if plain and self._is_all_of_the_file() else ""
        first_rows = [[row[at] for at in self.used if at < len(row)] for row in scan.first_rows]
        table = DataTable(load, scan.rows, columns, first_rows, scan.examined, title=scan.header.title)
        table.notes, table.warnings, table.totals = self.notes, self.warnings, len(scan.ledger.totals)
        return table

    def finish(self, frame: Any) -> Any:
        """Does to a frame what the line does after its call."""
        return run("; ".join([f"df = df{self.chained}", *self.statements]), df=frame)

    def _is_all_of_the_file(self) -> bool:
        scan = self.scan
        left_out = scan.skipped or scan.footnotes or scan.padded or scan.longer
        return scan.header.plain and not left_out and len(self.used) == len(scan.profiles)

    def _account_for_rows(self) -> None:
        scan, totals = self.scan, self.scan.ledger.totals
        if scan.overflow is not None:
            self.warnings.append(
                doubt(
                    "table.long_row",
                    f"Row {scan.overflow + 1} has more fields than the header, perhaps from a separator without "
                    "quotes. The extra fields are dropped; check such rows.",
                    row=scan.overflow + 1,
                )
            )
        if scan.shorter is not None:
            self.warnings.append(
                doubt(
                    "table.short_row",
                    f"Row {scan.shorter + 1} has fewer fields than the header; the rest are gaps.",
                    row=scan.shorter + 1,
                )
            )
        unnamed = sum(key.startswith("Unnamed: ") for key in self.keys)
        if unnamed > max(2, len(self.keys) / 2):
            self.warnings.insert(
                0,
                doubt(
                    "table.unnamed",
                    f"{unnamed} columns have no name, so this may not be one table. Look at it with read_file.",
                    count=unnamed,
                ),
            )
        whole = [total.row for total in totals if total.whole][-1:]
        left_out = [f"the totals row {quoted(' | '.join(filled(row)))}" for row in whole]
        left_out += [quoted(" | ".join(filled(row))) for row in scan.footnotes[:2]]
        counts = {
            "more footnote": len(scan.footnotes[2:]),
            "subtotal": len(totals) - len(whole),
            "repeated header": len(scan.repeated),
        }
        left_out += [f"{count} {kind} row{'s' * (count > 1)}" for kind, count in counts.items() if count]
        if left_out:
            self.notes.append(f"Left out: {', '.join(left_out)}.")
        self.notes += scan.ledger.notes

    def _choose_gaps(self, profiles: dict[str, Profile]) -> None:
        gaps = {key: profile.gap_markers(key) for key, profile in profiles.items()}
        if keeping := [key for key, profile in profiles.items() if profile.na_is_a_value(key)]:
            self.notes.append(f'"NA" in {quoted(keeping[0])} is kept as a value, not read as a gap.')
            self.options["keep_default_na"] = False
            only_empty = all(markers in ([], [""]) for markers in gaps.values())
            self.options["na_values"] = (
                [""] if only_empty else {key: sorted({"", *gaps[key]}) for key in gaps}
            )
        elif extra := {key: found for key in gaps if (found := sorted(set(gaps[key]) - PANDAS_GAPS))}:
            self.options["na_values"] = extra
        for key, markers in gaps.items():
            if words := [m for m in markers if m.strip() in ("NA", "None") and not profiles[key].numeric]:
                self.warnings.append(
                    doubt(
                        "table.word_as_gap",
                        f"{quoted(words[0])} in {quoted(key)} is read as a gap; keep_default_na=False keeps it.",
                        value=quoted(words[0]),
                        column=quoted(key),
                    )
                )
                break

    def _number_styles(self, profiles: dict[str, Profile], semicolons: bool) -> dict[str, str]:
        """Each number column's decimal mark. Where its own values fit both, the other columns decide."""
        numbers = {key: profile.numbers for key, profile in profiles.items() if profile.numeric}
        sure = {
            found.best_styles[0]
            for found in numbers.values()
            if not {"point", "comma"} <= set(found.best_styles)
        }
        styles = {}
        for key, found in numbers.items():
            styles[key] = found.best_styles[0]
            if found.two_ways and {"point", "comma"} <= set(found.best_styles):
                if sure == {"comma"} or (not sure and semicolons and "," in found.two_ways):
                    styles[key] = "comma"
                if len(sure) != 1 and (semicolons or "," in found.two_ways):
                    mark = "," if styles[key] == "comma" else "."
                    meaning = "a decimal mark" if mark in found.two_ways else "a thousands separator"
                    self.warnings.append(
                        doubt(
                            "table.read_as_decimal" if mark in found.two_ways else "table.read_as_thousands",
                            f"{quoted(found.two_ways)} in {quoted(key)} is ambiguous; it is read with {meaning}.",
                            value=quoted(found.two_ways),
                            column=quoted(key),
                        )
                    )
        marked = {key: found for key, found in numbers.items() if found.characters & {",", "."}}
        # pandas has one setting for the whole file, and applies it to a sheet's real numbers too.
        if self.merged is None and any(found.extras == {","} for found in marked.values()):
            if {styles[key] for key in marked} == {"comma"}:
                self.options["decimal"] = ","
                if any("." in found.characters for found in marked.values()):
                    self.options["thousands"] = "."
            elif {styles[key] for key in marked} == {"point"}:
                self.options["thousands"] = ","
        return styles

    def _number(self, column: Column, key: str, profile: Profile, style: str) -> None:
        numbers, reading = profile.numbers, profile.numbers.styles[style]
        marks = {"point": ".eE", "comma": ",", "either": ".,"}[style]
        column.type = "float" if column.gaps or numbers.characters & set(marks) else "int"
        column.detail = span(reading.low, reading.high) + "".join(f", in {unit}" for unit in numbers.units)
        by_options = {self.options.get("decimal", "."), self.options.get("thousands")}
        odd = numbers.extras | (numbers.characters & {"."} if style == "comma" else set())
        if odd - by_options or (style == "comma" and "decimal" not in self.options):
            self.as_text.append(key)
            self._assign(column, numbers.conversion(_series(column), style))
        if _DATE_NAME.search(key) and reading.low > 15_000 and reading.high < 75_000:
            self.warnings.append(
                doubt(
                    "table.serial_dates",
                    f"{quoted(column.name)} looks like spreadsheet serial dates: "
                    f'pd.to_datetime({_series(column)}, unit="D", origin="1899-12-30").',
                    column=quoted(column.name),
                )
            )

    def _date(self, column: Column, key: str, profile: Profile) -> None:
        dates, series = profile.dates, _series(column) + ".str.strip()" * profile.padded
        if "thousands" in self.options and "." in dates.example:
            self.as_text.append(key)
        if dates.ambiguous:
            column.detail = "ambiguous dates"
            choices = " or ".join(f"format={literal(form)}" for form in dates.formats)
            self.warnings.append(
                doubt(
                    "table.day_or_month",
                    f"The dates in {quoted(column.name)}, such as {quoted(dates.example)}, are ambiguous: day or "
                    f"month may come first. They stay text; use pd.to_datetime({series}, ...) with {choices}.",
                    column=quoted(column.name),
                    value=quoted(dates.example),
                )
            )
            return
        form, ends = next(iter(dates.formats.items()))
        column.detail = " to ".join(str(end).removesuffix(" 00:00:00") for end in ends)
        if form == ISO and self.merged is None and not profile.padded:
            column.detail = f"dates {column.detail}"
            return
        column.type = "datetime"
        if not dates.real:
            if profile.padded:
                self.as_text.append(key)
            self._assign(column, f"pd.to_datetime({series}, format={literal(form)})")

    def _text(self, column: Column, key: str, profile: Profile) -> None:
        numbers, values = profile.numbers, profile.values.copy()
        values.update({m: n for m, n in profile.markers.items() if m not in profile.gap_markers(key)})
        if not values:
            column.type = "empty"
            return
        if {value.lower() for value in values} <= {"true", "false"}:
            column.type = "object" if column.gaps else "bool"
            column.detail = "True, False"
            return
        digits = all(re.fullmatch(r"[\d.,+ eE-]+", value) for value in values)
        # Otherwise pandas makes numbers of some cells or, for codes, of all.
        by_cell = self.merged is not None or self.scan.rows > 10_000
        if digits or numbers.codes or ((numbers.count or profile.has_a_number) and by_cell):
            self.as_text.append(key)
        values = self._tidied(column, values)
        column.detail = in_brief(values)
        self._warn_about_text(column, profile, values)

    def _tidied(self, column: Column, values: Counter[str]) -> Counter[str]:
        """Remove differences that nobody can see, where they would upset a filter or a grouping."""
        padded = sum(value != value.strip() for value in values)
        strip = padded > len(values) / 20 or len({value.strip() for value in values}) < len(values)
        compose = not all(unicodedata.is_normalized("NFC", value) for value in values)
        if not (strip or compose):
            return values
        self._assign(column, _series(column) + ".str.strip()" * strip + '.str.normalize("NFC")' * compose)
        tidied = Counter[str]()
        for value, count in values.items():
            tidied[unicodedata.normalize("NFC", value.strip() if strip else value)] += count
        return tidied

    def _warn_about_text(self, column: Column, profile: Profile, values: Counter[str]) -> None:
        numbers, name = profile.numbers, quoted(column.name)
        if numbers.codes:
            self.notes.append(f"{name} holds codes, kept as text so that no digit is lost.")
        elif numbers.mixed_units and numbers.count == profile.filled:
            units = ", ".join(sorted(numbers.units) + ["none"] * numbers.bare)
            self.warnings.append(
                doubt(
                    "table.units_or_none" if numbers.bare else "table.mixed_units",
                    f"{name} stays text because it mixes units: {units}.",
                    column=name,
                    units=", ".join(sorted(numbers.units)),
                )
            )
        elif numbers.misfits and numbers.count >= 0.6 * profile.filled:
            count, examples = f"{profile.filled - numbers.count:,}", ", ".join(map(quoted, numbers.misfits))
            self.warnings.append(
                doubt(
                    "table.not_numbers",
                    f"{name} stays text because some values ({count}) are not numbers: "
                    f'{examples}. pd.to_numeric(..., errors="coerce") drops them.',
                    column=name,
                    count=count,
                    examples=examples,
                )
            )
        elif profile.dates.example:
            self.warnings.append(
                doubt(
                    "table.mixed_dates",
                    f"{name} stays text because its dates do not all fit one format.",
                    column=name,
                )
            )
        spellings: dict[str, str] = {}
        for value in values if len(values) <= 200 else ():
            plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".。")
            if (other := spellings.setdefault(plain, value)) != value:
                self.warnings.append(
                    doubt(
                        "table.two_spellings",
                        f"{name} has one value spelt two ways: {quoted(other)} and {quoted(value)}.",
                        column=name,
                        one=quoted(other),
                        other=quoted(value),
                    )
                )
                break

    def _merged(self, column: Column, cells: int) -> None:
        if cells == column.gaps and column.type in ("str", "datetime"):
            self._assign(column, f"{_series(column)}.ffill()")
            column.gaps = 0
        else:
            self.warnings.append(
                doubt(
                    "table.merged",
                    f"{quoted(column.name)} has merged cells; only the first of each has the value.",
                    column=quoted(column.name),
                )
            )

    def _assign(self, column: Column, code: str) -> None:
        self.statements.append(f"{_series(column)} = {code}")


def _has_cells(profile: Profile) -> bool:
    return bool(profile.filled) or any(map(str.strip, profile.markers))


def _series(column: Column) -> str:
    return f"df[{literal(column.name)}]"


def _as_pandas_names(header: list[str]) -> list[str]:
    names = [name or f"Unnamed: {at}" for at, name in enumerate(header)]
    taken, seen = set(names), set()
    for at, name in enumerate(names):
        count = 0
        while name in seen and names[at] in taken:
            count += 1
            names[at] = f"{name}.{count}"
        seen.add(name)
        taken.add(names[at])
    return names
