"""Months: finding one in a file or a text, and writing one as a script spells it."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import lru_cache

from milepost.features.recipes.shapes import Shape
from milepost.guest.text.dates import MONTH, MONTHS

Month = tuple[int, int]
PERIOD = re.compile(
    rf"(?<![A-Za-z\d])(?:{MONTH}(?![a-z])|[QH][1-4](?!\d)|FY ?\d+|(?:[Ww]eek |W)\d\d?|(?:19|20)\d\d(?![\d,.]\d|\d))"
    r"|\d\d?月|[一二三四1-4]季度|[上下]半年|第\d+周"
)
"""The name of a month, a quarter, a year or a week."""
_CHINESE = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
_DAYS = r"\d\d?(?: ?[-–] ?\d\d?)?"
# Longest first, so that a year stays with its month.
_SPELLINGS = (
    *(
        "%Y年%-m月",
        "%Y年%m月",
        "%Y 年 %-m 月",
        "%Y-%m",
        "%Y/%m",
        "%Y_%m",
        "%Y.%m",
        "%Y%m",
        "%m/%Y",
        "%m.%Y",
        "%m-%Y",
    ),
    *(f"{name}{gap}%Y" for name in ("%B", "%b", "%^B", "%#B", "%#b") for gap in (" ", ", ", "-", "_")),
    *("%-m月", "%m月", "%-m 月", "%O月", "%B", "%b", "%^B", "%#B", "%#b"),
)


_QUARTERS = ("Q%q", "%q季度", "%o季度")
_DAY_SPELLINGS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%Y年%-m月%-d日", "%-m月%-d日"),
    *("%-d %B %Y", "%B %-d, %Y", "%-d %b %Y", "%b %-d, %Y", "%-d %B", "%B %-d", "%-d %b", "%b %-d"),
)
_WEEKS = ("W%V", "Week %-V", "week %-V", "第%-V周")


def spelt_day(day: date, form: str) -> str:
    week = day.isocalendar().week
    for code, text in {
        "%d": f"{day.day:02}",
        "%-d": str(day.day),
        "%V": f"{week:02}",
        "%-V": str(week),
    }.items():
        form = form.replace(code, text)
    return spelt((day.year, day.month), form)


def with_day_blanks(text: str, first: date) -> str:
    """Put {{day+N:FORM}} where the text has a day or a week near the period's first."""
    spellings = [
        *((by, form) for form in _DAY_SPELLINGS for by in range(-35, 36)),
        *((by, form) for form in _WEEKS for by in (0, -7)),
    ]
    for by, form in spellings:
        if (word := spelt_day(first + timedelta(by), form)) in text:
            blank = f"{{{{day{f'{by:+}' if by else ''}:{form}}}}}"
            text = re.sub(rf"(?<![A-Za-z\d]){re.escape(word)}(?!\d|[a-z])", blank, text)
    return text


@lru_cache(1024)
def spelt(month: Month, form: str) -> str:
    """Like strftime, but the same in every locale. ^ is upper case, # lower case, and %O Chinese.

    %L is the last day, %N the count of days from Monday to Friday, and %q the quarter, which is %o in Chinese.
    """
    year, number = month
    name = MONTHS[number - 1]
    parts = {"Y": str(year), "m": f"{number:02}", "-m": str(number), "B": name, "b": name[:3]}
    parts |= {"^B": name.upper(), "#B": name.lower(), "#b": name[:3].lower(), "O": _CHINESE[number - 1]}
    first, length = monthrange(2000 + year % 400, number)
    parts |= {"L": str(length), "N": str(sum((first + day) % 7 < 5 for day in range(length)))}
    parts |= {"q": str((number + 2) // 3), "o": _CHINESE[(number - 1) // 3]}
    return re.sub(r"%([-^#]?\w)", lambda code: parts.get(code[1], code[0]), form)


def shifted(month: Month, by: int) -> Month:
    year, index = divmod(month[0] * 12 + month[1] - 1 + by, 12)
    return year, index + 1


def mentioned(text: str, near: Month) -> list[Month]:
    """The months in a text. One without a year is the nearest to `near`, and rather later than earlier."""

    def dated(number: int, year: str | None) -> Month:
        return (int(year), number) if year else shifted(near, (number - near[1] + 3) % 12 - 3)

    year, number = r"((?:19|20)\d\d)", r"(0?[1-9]|1[0-2])"
    found = [
        (int(m[1]), int(m[2] or m[3]))
        for m in re.finditer(
            rf"(?<!\d){year}(?: ?[-/_.年] ?{number}|(0[1-9]|1[0-2])(?:[0-3]\d)?)(?!\d)", text
        )
    ]
    found += [(int(m[2]), int(m[1])) for m in re.finditer(rf"(?<![\d./-]){number}[-/.]{year}(?!\d)", text)]
    for index, name in enumerate(MONTHS, 1):
        word = rf"(?<![a-z])(?:{name}|{name[:3]}{'t?' if index == 9 else ''})(?![a-z])(?:\.?[ ,_-]*{year})?"
        found += [dated(index, m[1]) for m in re.finditer(word, text, re.I)]
        if re.search(rf"(?<![\d年十])(?<!年 )(?:0?{index}|{_CHINESE[index - 1]}) ?月", text):
            found.append(dated(index, None))
    return list(dict.fromkeys(found))


def of_inputs(shapes: Mapping[str, Shape], near: Month) -> Iterator[Month]:
    """The months that files seem to be about, by their dates, then their titles, then their names."""
    largest = (max(shape.tables, key=lambda table: table.rows) for shape in shapes.values() if shape.tables)
    for table in sorted(largest, key=lambda table: -table.rows)[:1]:
        dated = next((column for column in table.columns if column.type == "date"), None)
        yield from mentioned(dated.month, near) if dated else ()
    for text in (*(shape.title for shape in shapes.values()), *shapes):
        if len(found := mentioned(text, near)) == 1:
            yield found[0]
    for table in (
        table for shape in shapes.values() for table in (*shape.tables, *filter(None, [shape.fields]))
    ):
        # Rows of several months are about the last that has its share of them.
        for column in [column for column in table.columns if column.days][:1]:
            days = [day for day, count in column.days.items() for _ in range(min(count, 50))]
            yield from mentioned(days[int(0.9 * (len(days) - 1))][:7], near)
    yield from (each for shape in shapes.values() if shape.files for each in of_inputs(shape.files, near))


def with_blanks(text: str, month: Month) -> str:
    """Put {{month:FORM}} where the text has this month, and {{month-1:FORM}} for its neighbours."""
    calendar = (
        sum(bool(re.search(rf"\b{name[:3]}|(?<!\d){n}月", text)) for n, name in enumerate(MONTHS, 1)) > 5
    )
    quarters = sum(any(spelt((2000, n), form) in text for form in _QUARTERS) for n in (3, 6, 9, 12)) > 2
    for by, form in ((by, form) for by in (0, -3) for form in _QUARTERS if not quarters):
        text = _replaced(text, shifted(month, by), form, f"month{by:+}" if by else "month")
    for by in (0, -1, 1, -2, -12):
        blank = f"month{by:+}" if by else "month"
        text = _in_dates(text, shifted(month, by), blank)
        for form in _SPELLINGS:
            if "%Y" in form or not (calendar or by == -12):
                text = _replaced(text, shifted(month, by), form, blank)
        text = _last_day(text, shifted(month, by), blank)
    year, number = month
    text = re.sub(
        rf"(\bquarter\b['\"\])]* ?==? ?){(number + 2) // 3}(?![\d.])", r"\1{{month:%q}}", text, flags=re.I
    )
    text = re.sub(rf"(\bmonth\b['\"\])]* ?==? ?){number}(?![\d.])", r"\1{{month:%-m}}", text, flags=re.I)
    for by, blank in ((0, "{{month:%Y}}"), (1, "{{month-12:%Y}}")):
        text = re.sub(
            rf"(?<![A-Za-z\d.,/-]){year - by}(?:(?=-01-01|-12-31|-\{{)|(?![A-Za-z\d]|[.,/-]\d))", blank, text
        )
    return text


def _in_dates(text: str, month: Month, blank: str) -> str:
    """Dates in which the day parts the month from its year, and those that code builds from numbers."""
    year, number, name = (spelt(month, form) for form in ("%Y", "%-m", "%B"))

    def field(form: str) -> str:
        return f"{{{{{blank}:{form}}}}}"

    for pattern, form in (
        (rf"\b((?:date|datetime|Timestamp)\(){year}(, ?){number}(?=,)", rf"\1{field('%Y')}\2{field('%-m')}"),
        (rf"\b({name} {_DAYS}, ){year}\b", rf"\1{field('%Y')}"),
        (rf"(?<![\d/]){number:0>2}(/(?:1[3-9]|[23]\d)/){year}\b", rf"{field('%m')}\1{field('%Y')}"),
    ):
        text = re.sub(pattern, form, text)
    return text


def _last_day(text: str, month: Month, blank: str) -> str:
    """A filter that ends on 30 April would leave out 31 May."""
    day, field = spelt(month, "%L"), rf"\{{\{{{re.escape(blank)}:[^{{}}]*%[-^#]?[mBbO][^{{}}]*\}}\}}"
    last = f"{{{{{blank}:%L}}}}"
    text = re.sub(
        rf"({field}[-/. ]?(?:0?1日? ?(?:[-–—~至到]|to) ?)?){day}(?![\d%]|[.,]\d)", rf"\1{last}", text
    )
    text = re.sub(rf"(:%Y\}}\}}, ?{field}, ?){day}\b", rf"\1{last}", text)
    return re.sub(rf"(?<![\d.,]){day}(?=[-/. ]{field})", last, text)


def _replaced(text: str, month: Month, form: str, blank: str) -> str:
    if (word := spelt(month, form)) not in text:
        return text
    pattern = rf"(?<![A-Za-z\d十]){re.escape(word)}" + (
        "" if word.endswith(("月", "度")) else r"(?![A-Za-z\d])"
    )
    if form in ("%#B", "%#b"):
        # In lower case it is a word of the language or a variable, unless it is part of a file's name.
        pattern += r"(?=[\w-]*\.(?:md|csv|xlsx|docx|pdf|png|html|json|txt|pptx)\b)"
    elif word == "May":
        pattern += r"(?! (?:be|not|have|contain|include)\b)"
    elif form in ("%Y%m", "%Y.%m"):
        pattern = rf"(?<=['\"_/-]){pattern}"
    elif "%Y" not in form and form not in _QUARTERS:
        pattern = rf"(?<!年){pattern}(?![ ,]*\d{{4}})"
    return re.sub(pattern, lambda _: f"{{{{{blank}:{form}}}}}", text)
