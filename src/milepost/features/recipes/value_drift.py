"""What has changed in the labels, values, rows and period of a table whose layout fits."""

from __future__ import annotations

import re

from milepost.features.recipes import named_values, usual
from milepost.features.recipes.fit import Fit, Pair
from milepost.features.recipes.named_values import plain
from milepost.features.recipes.shapes import Column, Table
from milepost.guest.text.prose import is_key_column
from milepost.messages import from_data
from milepost.proof.wording import listed


def wording_of(warning: str) -> str:
    return " ".join(re.findall(r"[A-Za-z]{3,}", re.sub(r'"[^"]*"', "", warning))[:5])


def hold_period(fit: Fit, pair: Pair) -> None:
    old, new = pair.dated
    if old and new:
        usual.period(fit.say, old, new, pair.found.rows, is_a_grid=bool(pair.expected.grain))


def hold_labels(fit: Fit, pair: Pair, old: Column, new: Column) -> None:
    """A script that leaves out "Void" would count "VOID" and "Cancelled"."""
    usual_ways = {*old.known, *old.named}
    known = {plain(value): value for value in (*old.known, *sorted(old.named, key=old.named.__getitem__))}
    strange = [value for value in new.keys if value not in usual_ways] if known else []
    padded = {value: known.get(plain(value).zfill(len(old.style))) for value in strange}
    if spellings := {value: usual_way for value, usual_way in padded.items() if usual_way}:
        pair.spellings[new.name] = spellings
    unknown = [value for value in strange if value not in spellings] if old.known else []
    if unknown and not usual.turns_over(old.known, new.keys):
        rows = sum(new.counts.get(value, 0) for value in unknown)
        fit.say(
            "new_values",
            column=new.name,
            values=listed(v[:40] for v in unknown),
            known=listed(old.known),
            count=rows or len(unknown),
        )
        fit.suspects.append({"column": old.name, "values": unknown[:200]})
    scale = pair.found.rows / pair.expected.rows if pair.found.rows and pair.expected.rows else 1
    if not named_values.recoded(fit.say, old, new, spellings, scale):
        usual.labels(fit.say, old, new, spellings)
    if old.unique and old.identifies and new.doubles > pair.found.repeats:
        fit.say("key_repeats", column=new.name, count=new.doubles)
        fit.suspects.append({"column": old.name, "values": []})


def _currency(column: Column) -> str:
    return re.sub(r"\{,?\}| ", "", column.style).replace("￥", "¥").replace("元", "¥") * (
        column.type == "number"
    )


def hold_values(fit: Fit, old: Column, new: Column, pair: Pair) -> None:
    rows = pair.expected.rows, pair.found.rows
    if old.type != new.type and (old.type in ("number", "date") or (new.type == "empty" and not old.gaps)):
        if new.type == "empty":
            return fit.fault("empty_column", column=new.name)
        return fit.fault(f"not_{old.type}s", column=new.name, example=new.odd or f"{new.typical:g}")
    if new.unread and new.form != old.form:
        return fit.fault("not_dates" if new.odd else "other_dates", column=new.name, example=new.odd)
    if _currency(old) and _currency(new) and _currency(old) != _currency(new):
        fit.say("other_unit", old=_currency(old), new=_currency(new))
    if new.gaps and not old.gaps:
        fit.say("gaps", column=new.name, count=new.gaps)
    elif usual.more_than_chance(old.gaps, rows[0], new.gaps, rows[1]):
        fit.say("more_gaps", column=new.name, count=new.gaps, old=old.gaps)
    # A whole column that has lost its zeros gets them back for certain.
    if 0 < len(new.shortest) < old.least_width and not (old.style and new.type == "number"):
        fit.say(
            "zeros_restored" if old.style and new.width else "zeros_lost",
            column=new.name,
            example=new.shortest,
        )
    elif new.spellings and not old.spellings:
        fit.say("spellings", column=new.name, values=new.spellings)
    if old.type == "number" and not old.identifies and not is_key_column(old.name):
        usual.amounts(fit.say, old, new, *rows)
    if usual.piles_up(old, new, *rows) and new.zeros < new.pile:
        fit.say("pile", column=new.name, value=new.commonest[:40], count=new.pile, old=old.pile)


def hold_rows(fit: Fit, pair: Pair) -> None:
    old, new = pair.expected, pair.found
    keyed = any(column.unique and column.type != "date" for column in old.columns)
    # Without a key, a long file has a few rows alike by chance.
    many = old.rows >= 20 and usual.more_than_chance(
        old.repeats * new.rows // old.rows, old.rows, new.repeats, new.rows
    )
    doubled = new.rows >= 8 and new.repeats / new.rows >= old.repeats / max(old.rows, 1) + 0.45
    if (new.repeats and (keyed or old.grain) and not old.repeats) or many or doubled:
        fit.say("repeats", count=new.repeats)
        fit.suspects.append({"column": "", "values": []})
    elif old.grain and new.alike and {pair.names.get(name) for name in old.grain} <= set(new.grain):
        fit.say("key_repeats", column=" + ".join(old.grain), count=new.alike)
    elif old.twins is not None and _more_twins(old, new):
        fit.say("twins", count=new.twins, old=old.twins)
    if new.ragged and not old.ragged:
        fit.say("ragged", count=new.ragged)
    unused = {c.name for c in new.columns} - {pair.names.get(c.name) for c in old.columns if not c.optional}
    for warning in new.warnings:
        if wording_of(warning) not in old.warnings and not warning.startswith(
            tuple(f'"{c}"' for c in unused)
        ):
            said = from_data(*new.warning_codes.get(warning, ("", {})), warning)
            fit.say("warning", warning=said, warned=said.code)
    fewest = old.fewest or old.rows
    if new.rows and fewest >= 20 and new.rows < min(fewest * 0.55, fewest - 4 * fewest**0.5):
        fit.say("few_rows", old=old.rows, new=new.rows)


def _more_twins(old: Table, new: Table) -> bool:
    # By chance they grow with the square of the rows.
    before = (old.twins or 0) * max(new.rows, old.rows) // max(old.rows, 1)
    return usual.more_than_chance(before, old.rows, new.twins or 0, new.rows)
