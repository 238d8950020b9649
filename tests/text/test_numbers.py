"""The one reader of numbers, which cells, prose and programs' output all go through."""

import random
import subprocess
import sys
from decimal import Decimal

import pytest

from milepost.guest.text.numbers import amount_in, number, numbers_in, numerals, printed, readings, rescaled


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234.567,89", 1234567.89),
        ("12,34,567.5", 1234567.5),
        ("1,234", 1234),
        ("1.234", 1.234),
        (".5", 0.5),
        ("1.5E3", 1500),
    ],
)
def test_a_cell_a_sentence_and_a_printout_agree(written, value):
    assert number(written) == value
    assert [each.value for each in numerals(f"It came to {written}.")] == [value]
    assert numbers_in(f"sum: {written}\n") == [value]


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("1,234", {"point": 1234, "comma": 1.234, "either": 1.234}),
        ("0,234", {"comma": 0.234, "either": 0.234}),
        ("1234,567", {"comma": 1234.567, "either": 1234.567}),
        ("1.234.567", {"comma": 1234567}),
        ("1\u2019234.50", {"point": 1234.5}),
        ("1\u202f234,5 €", {"comma": 1234.5}),
        ("($1,200.00)", {"point": -1200}),
        ("JPY \u22121,200,000", {"point": -1200000}),
        *((text, {}) for text in ("", "-", "12C", "A12", "1,2,3", "1.2.3", "1,234 567", "2024-01", "(5")),
    ],
)
def test_a_cell_is_read_in_each_style_that_it_fits_and_no_other(cell, found):
    assert readings(cell) == found


@pytest.mark.parametrize(
    ("output", "found"),
    [
        ("12,5", [12, 5]),
        ("100 200", [100, 200]),
        ("north,1.234,5", [1.234, 5]),
        ("1.234,5,7", [1.234, 5, 7]),
        ("0,234", [0, 234]),
        ("x1 v2.5 3-4 -5 1e999", [3, 4, -5]),
    ],
)
def test_a_programs_cells_are_not_run_together(output, found):
    assert numbers_in(output) == found


def test_any_number_in_any_locale_is_read_back():
    chance = random.Random(1)
    for _ in range(3000):
        group, mark = chance.choice(
            [",.", ".,", " ,", " .", "'.", "\u2019.", "\u00a0,", ("", "."), ("", ",")]
        )
        places = chance.randrange(5)
        exact = Decimal(chance.randrange(10 ** chance.randrange(1, 13))).scaleb(-places)
        digits = f"{exact:,f}".translate({ord(","): group, ord("."): mark})
        dress, sign = chance.choice([("{}", 1), ("-{}", -1), ("(€{})", -1), ("{} kg", 1), ("USD -{}", -1)])
        assert readings(dress.format(digits))["point" if mark == "." else "comma"] == sign * float(exact)

        (numeral,) = numerals(f"about {digits} in all")
        assert {value for value, _ in numeral.readings} == set(readings(digits).values())
        assert (float(exact), 0.5 * 10.0**-places) in numeral.readings
        assert number(rescaled(numeral, 1.07)) != numeral.value
        if mark == "." and group in ("", ","):
            assert [Decimal(each.plain) for each in printed(f"a  -{digits}\n")] == [-exact]


def test_no_text_makes_the_reader_fail():
    chance = random.Random(2)
    for _ in range(5000):
        text = "".join(chance.choices("0011259.,,' -+()e$%万亿k１²٣\u2212\n", k=chance.randrange(12)))
        amount = amount_in(text, any_unit=True)
        assert amount is None or amount.readings
        assert all(text[each.start : each.end] == each.text for each in numerals(text))
        assert all(Decimal(each.plain).is_finite() for each in printed(text))


def test_the_package_brings_nothing_else_with_it():
    code = (
        "import pkgutil, sys, milepost.guest.text as text; before = set(sys.modules)\n"
        "for each in pkgutil.iter_modules(text.__path__): __import__(f'{text.__name__}.{each.name}')\n"
        "print(*(name for name in set(sys.modules) - before if not name.startswith(text.__name__)))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in loaded} <= sys.stdlib_module_names
