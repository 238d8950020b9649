"""What a command tells a person, in the language of their locale. Ids, paths and JSON are echoed as they are."""

from __future__ import annotations

import unicodedata

import click

from milepost.messages import in_terminal, language_of_locale, template


def worded(message: BaseException | str) -> str:
    return in_terminal(message, language_of_locale())


def tell(message: str, *, err: bool = False) -> None:
    from milepost.reports.lines import printable

    click.echo(printable(worded(message)), err=err)


def word(value: str, width: int = 0, *, right: bool = False) -> str:
    """One of a field's fixed values, such as a status, filled out to a column's width on the screen."""
    text = template(f"value.{value}", language_of_locale())
    width -= sum(unicodedata.east_asian_width(each) == "W" for each in text)
    return text.rjust(width) if right else text.ljust(width)
