"""Filling a form's blanks, only ever with what a script printed or with one of the task's own options."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

from milepost.models.grammar import literal
from milepost.models.small.form import Blank, Form

_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?(?!\w|\.\d)", re.ASCII
)
_NUMPY = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_FOOTER = re.compile(r"^(?:(?:Name|Length): .*)?dtype: \w+$", re.M)
_NOTHING = ("nan", "none", "<na>", "nat", "")
_MOST_NUMBERS = 40
_LONGEST_VALUE = 200


def from_output(form: Form, output: str) -> list[str | None]:
    """For each blank, the value that the output leaves no doubt about."""
    output = _tidy(output)
    values = [_held(blank, _labelled(blank, output), output) for blank in form.blanks]
    if values == [None]:
        blank = form.blanks[0]
        if blank.numeric or blank.options or "\n" not in output:
            return [_held(blank, output if blank.numeric else re.split("[:：] ", output)[-1], output)]
    return values


def from_reply(form: Form, output: str, reply: str) -> list[str | None]:
    """The model's choice where the output left doubt, if the output bears that choice out."""
    tidy = _tidy(output)
    pattern = "".join(rf"{_loosely(blank.before)}(.+?)" for blank in form.blanks)
    whole = re.match(rf"{pattern}(?:{_loosely(form.after) or '$'})", reply[:2000].strip(), re.M)
    said = whole.groups() if whole else [_labelled(blank, reply) for blank in form.blanks]
    if len(form.blanks) == 1 and not said[0]:
        said = [reply]
    return [
        _held(blank, text, tidy) if known is None else known
        for blank, known, text in zip(form.blanks, from_output(form, output), said, strict=True)
    ]


def could_fill(form: Form, output: str) -> bool:
    """False when the script printed fewer numbers than the form has blanks for."""
    return len(_NUMBER.findall(_tidy(output))) >= sum(blank.numeric for blank in form.blanks)


def grammar(form: Form, output: str) -> str:
    """Admits the template alone, with a printed number in each blank that takes one."""
    numbers = _numbers(_tidy(output))[-_MOST_NUMBERS:]
    parts = []
    for blank, known in zip(form.blanks, from_output(form, output), strict=True):
        choices = (blank.options or (numbers if blank.numeric else ())) if known is None else [known]
        value = " | ".join(map(literal, choices)) or rf'[^\n\]"]{{1,{_LONGEST_VALUE}}}'
        parts += [literal(blank.before), f"({value})"]
    return f"root ::= {' '.join(parts)} {literal(form.after)}"


def _tidy(output: str) -> str:
    return _FOOTER.sub("", _NUMPY.sub(r"\1", output)).strip()


def _loosely(text: str) -> str:
    return r"\s*".join(map(re.escape, text.split()))


def _numbers(text: str) -> list[str]:
    return list(dict.fromkeys(number.replace(",", "") for number in _NUMBER.findall(text)))


def _labelled(blank: Blank, text: str) -> str:
    """What follows the blank's name in `name: value`, `name 12` or `@name[value]`, the last time."""
    for label in (blank.name, blank.placeholder):
        name = "[ _-]".join(map(re.escape, re.split("[ _-]", label)))
        pattern = rf"(?:@{name}\[(.*?)\]|^[ \t@]*{name}(?:[ \t]*[:=：][ \t]*|[ \t]+(?=-?\d))(.+))"
        if label and (found := re.findall(pattern, text, re.I | re.M)):
            return "".join(found[-1])
    return ""


def _held(blank: Blank, text: str, output: str) -> str | None:
    """The value in `text`, in the shape that the blank wants; None if the script did not print it."""
    text = text.strip()
    if blank.options:
        # The longest first, since "not normal" holds "normal".
        options = sorted(blank.options, key=len, reverse=True)
        found = re.findall("|".join(rf"(?<![a-z]){re.escape(o)}(?![a-z])" for o in options), text, re.I)
        meant = {option for option in options for words in found if words.lower() == option.lower()}
        return meant.pop() if len(meant) == 1 else None
    if blank.numeric or _NUMBER.fullmatch(text):
        said = _numbers(text)
        if len(said) != 1:
            return None
        places = None if "e" in said[0].lower() else len(said[0].partition(".")[2])
        printed = _numbers(output)
        near = (n for n in printed if Decimal(_rounded(n, places)) == Decimal(said[0]))
        number = said[0] if said[0] in printed else next(near, None)
        return number and _rounded(number, blank.places)
    items = [item.strip(" '\"") for item in text.strip("[]").split(",")]
    if text.lower() in _NOTHING or len(text) > _LONGEST_VALUE or not all(item in output for item in items):
        return None
    return ", ".join(items) if text.startswith("[") else text


def _rounded(number: str, places: int | None) -> str:
    if places is None or number.lstrip("-").isdigit():
        return number
    room = Context(prec=len(number) + 1100, rounding=ROUND_HALF_UP)
    rounded = Decimal(number).quantize(Decimal(10) ** -places, context=room)
    return f"{rounded or abs(rounded):f}"
