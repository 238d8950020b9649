"""Filling a form's blanks, only ever with what a script printed or with one of the task's own options."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import pairwise

from milepost.features.small.form import Blank, Form
from milepost.models.grammar import literal

_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?(?!\w|\.\d)", re.ASCII
)
_NUMPY = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_FOOTER = re.compile(r"^(?:(?:Name|Length): .*)?dtype: \S+$", re.M)
_SERIES = re.compile(rf"^([^:：\n]*[:：] )?((?:\d+ {{3}}.+\n){{1,100}}){_FOOTER.pattern}", re.M)
_WARNING = re.compile(
    r"^.*:\d+: (?:\w*Warning|ChainedAssignmentError): .*\n?(?:(?:.*\n){0,12}?  \S.*\n?)?", re.M
)
_MIDNIGHT = re.compile(r"(?<=\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?(?![.+\d])")
_AFTER_LABEL = r"(?: \([^()\n]*\))?[ \t]*[:=：]"
_NOTHING = ("nan", "none", "<na>", "nat", "")
_GARBLED = re.compile(r"\w\([^()]*=|<[\w.]+ .*>|\bdtype\b|\b(?:array|Index|Timestamp)\(|@\w+\[|\S {3,}\S")
"""How Python shows an object, a piece of a template, or the columns of a table."""
_MOST_NUMBERS = 40
_LONGEST_VALUE = 200


def from_output(form: Form, output: str) -> list[str | None]:
    """For each blank, the value that the output leaves no doubt about."""
    output = _a_line_each(form, tidy(output))
    values = [_held(blank, _labelled(blank, output), output) for blank in form.blanks]
    if values == [None]:
        blank = form.blanks[0]
        if blank.numeric or blank.options or "\n" not in output:
            return [_held(blank, output if blank.numeric else re.split("[:：] ", output)[-1], output)]
    return values


def from_reply(form: Form, output: str, reply: str) -> list[str | None]:
    """The model's choice where the output left doubt, if the output bears that choice out."""
    printed = tidy(output)
    pattern = "".join(rf"{_loosely(blank.before)}(.+?)" for blank in form.blanks)
    whole = re.match(rf"{pattern}(?:{_loosely(form.after) or '$'})", reply[:2000].strip(), re.M)
    said = whole.groups() if whole else [_labelled(blank, reply) for blank in form.blanks]
    if len(form.blanks) == 1 and not said[0]:
        said = [reply]
    return [
        _held(blank, text, printed) if known is None else known
        for blank, known, text in zip(form.blanks, from_output(form, output), said, strict=True)
    ]


def read_back(form: Form, answer: str) -> list[str] | None:
    """The value in each blank. None if the answer is not the template, with one fitting value in each."""
    pattern = "".join(f"{re.escape(blank.before)}(.*?)" for blank in form.blanks) + re.escape(form.after)
    longest = len(form.filled([""] * len(form.blanks))) + _LONGEST_VALUE * len(form.blanks)
    whole = re.fullmatch(pattern.strip(), answer.strip()) if len(answer) <= longest else None
    values = list(whole.groups()) if whole else []
    return values if whole and all(map(_fits, form.blanks, values)) else None


def _fits(blank: Blank, value: str) -> bool:
    if blank.options or blank.numeric:
        return value in blank.options if blank.options else bool(_NUMBER.fullmatch(value))
    balanced = all(value.count(one) == value.count(other) for one, other in ("()", "[]", "{}"))
    labelled = re.match(rf"{_spellings(blank.name)}{_AFTER_LABEL}", value, re.I)
    return balanced and not (labelled or _GARBLED.search(value))


def are_the_same(value: str, other: str) -> bool:
    """The second may have more decimal places."""
    if not (_NUMBER.fullmatch(value) and _NUMBER.fullmatch(other)):
        return value.casefold().split() == other.casefold().split()
    a, b = (Decimal(each.replace(",", "")) for each in (value, other))
    places = len(value.partition(".")[2])
    slack = Decimal(5).scaleb(-places - 1) if places and "e" not in value.lower() else 0
    return abs(a - b) <= slack + abs(a) / 10**9


def could_fill(form: Form, output: str) -> bool:
    """False when the script printed fewer numbers than the form has blanks for."""
    return len(_NUMBER.findall(tidy(output))) >= sum(blank.numeric for blank in form.blanks)


def is_void(printed: str) -> bool:
    """All that it gives is a missing value or an empty table."""
    return bool(re.search(r"^Empty DataFrame|^(?:.*[:=] )?Series\(\[\]", printed, re.M)) or all(
        re.search(r"(?<!\w)(?:nan|nat|none|<na>)\W*$", line, re.I) for line in printed.splitlines()
    )


def grammar(form: Form, output: str) -> str:
    """Admits the template alone, with a printed number in each blank that takes one."""
    numbers = _numbers(tidy(output))[-_MOST_NUMBERS:]
    parts = []
    for blank, known in zip(form.blanks, from_output(form, output), strict=True):
        choices = (blank.options or (numbers if blank.numeric else ())) if known is None else [known]
        value = " | ".join(map(literal, choices)) or rf'[^\n\]"]{{1,{_LONGEST_VALUE}}}'
        parts += [literal(blank.before), f"({value})"]
    return f"root ::= {' '.join(parts)} {literal(form.after)}"


def tidy(output: str) -> str:
    """Without warnings, and without what numpy and pandas print around a value."""
    output = _SERIES.sub(_without_index, _NUMPY.sub(r"\1", _WARNING.sub("", output)))
    return _MIDNIGHT.sub("", _FOOTER.sub("", output)).strip()


def _without_index(series: re.Match[str]) -> str:
    """Several rows are moved off their label's line, where the first would pass for the value."""
    label, rows = series[1] or "", series[2].splitlines()
    return label + rows[0].split(maxsplit=1)[-1] if len(rows) == 1 else "\n".join([label.strip(), *rows])


def _a_line_each(form: Form, output: str) -> str:
    """Splits `low: 1, high: 2`, so that one value does not swallow the next."""
    names = "|".join(_spellings(blank.name) for blank in form.blanks)
    labels = re.compile(rf"(?<!\w)(?:{names}){_AFTER_LABEL}", re.I)
    lines = []
    for line in output.splitlines():
        starts = [label.start() for label in labels.finditer(line)] if labels.match(line.lstrip()) else []
        for start, end in pairwise([0, *starts[1:], None]):
            lines.append(line[start:end].rstrip(" ,;，；") if end else line[start:])
    return "\n".join(lines)


def _spellings(label: str) -> str:
    return "[ _-]".join(map(re.escape, re.split("[ _-]", label)))


def _loosely(text: str) -> str:
    return r"\s*".join(map(re.escape, text.split()))


def _numbers(text: str) -> list[str]:
    return list(dict.fromkeys(number.replace(",", "") for number in _NUMBER.findall(text)))


def _labelled(blank: Blank, text: str) -> str:
    """What follows the blank's name in `name: value`, `name 12` or `@name[value]`, the last time."""
    for label in (blank.name, blank.placeholder):
        name = _spellings(label)
        pattern = rf"(?:@{name}\[(.*?)\]|^[ \t@]*{name}(?:{_AFTER_LABEL}[ \t]*|[ \t]+(?=-?\d))(.+))"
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
    value = ", ".join(items) if text.startswith("[") else text
    return value if _fits(blank, value) else None


def _rounded(number: str, places: int | None) -> str:
    if places is None or number.lstrip("-").isdigit():
        return number
    room = Context(prec=len(number) + 1100, rounding=ROUND_HALF_UP)
    rounded = Decimal(number).quantize(Decimal(10) ** -places, context=room)
    return f"{rounded or abs(rounded):f}"
