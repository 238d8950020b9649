"""The catalogue of all that Milepost says to people, and the one way to say it in a language.

The entry for the code `run.busy` is in `run.toml` here, or in a feature's `messages.toml`. It has `en` and `zh`, with
`{name}` for each value, and `page.en` and `page.zh` where someone with no terminal is told otherwise.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from milepost import installation, secrets

LANGUAGES = ("en", "zh")
Entry = dict[str, Any]
Values = dict[str, Any]
"""Each is text, or a message of its own as `{"code": ..., "values": ...}`."""

_FOLDER = Path(__file__).parent


class Coded(str):
    """An English sentence that knows its code and values. Errors and events that are given one keep both."""

    code: str
    values: Values

    def __new__(cls, text: str, code: str = "", values: Values | None = None) -> Self:
        made = super().__new__(cls, text)
        made.code, made.values = code, values or {}
        return made


def coded(code: str, /, **values: object) -> Coded:
    data = {name: _as_data(value) for name, value in values.items()}
    return Coded(say(code, "en", data), code, data)


def say(code: str, language: str, values: Mapping[str, Any] | None = None, *, terminal: bool = True) -> str:
    """Values are put in as they are, and never read as a template."""
    texts = {
        name: say(value["code"], language, value["values"], terminal=terminal)
        if type(value) is dict
        else value
        for name, value in (values or {}).items()
    }
    return template(code, language, terminal=terminal).format_map(texts)


def template(code: str, language: str, *, terminal: bool = True) -> str:
    found, language = entry(code), "zh" if language.startswith("zh") else "en"
    return str(found[language] if terminal else found.get("page", {}).get(language, found[language]))


def templates(subject: str, language: str) -> dict[str, str]:
    """A subject's entries by name, for a page that fills them in itself."""
    return {code.partition(".")[2]: template(code, language) for code in entries(subject)}


def entry(code: str) -> Entry:
    """Reads only the subject's file, so that a run pays for no words that it does not say."""
    subject = code.partition(".")[0]
    own = _read(_FOLDER / f"{subject}.toml") if subject in _subjects() else {}
    return own[code] if code in own else _of_features()[code]


def entries(subject: str = "") -> dict[str, Entry]:
    """All of them, or those of one subject, in the order of their files."""
    files = [_read(_FOLDER / f"{name}.toml") for name in _subjects() if subject in ("", name)]
    return {
        code: found
        for file in (*files, _of_features())
        for code, found in file.items()
        if subject in ("", code.partition(".")[0])
    }


def language_of_locale() -> str:
    return "zh" if (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("zh") else "en"


def message_of(message: BaseException | str) -> Coded:
    """What an error or a text says. The code of plain text is empty."""
    said = message.args[0] if isinstance(message, BaseException) and message.args else message
    return said if isinstance(said, Coded) else Coded(str(message))


def edited(message: BaseException | str, edit: Callable[[str], str]) -> Coded:
    """The same message, with its text and each of its values changed alike."""

    def within(values: Values) -> Values:
        return {
            name: value | {"values": within(value["values"])} if isinstance(value, dict) else edit(value)
            for name, value in values.items()
        }

    said = message_of(message)
    return Coded(edit(str(said)), said.code, within(said.values))


def from_data(code: str, values: Values, text: str) -> Coded:
    """A message whose code and values came from outside, as from a sandbox. `text` stands if they fit no entry."""
    english = _attempt(Coded(text, code, values), "en", terminal=True)
    return Coded(english, code, values) if english else Coded(text)


def in_terminal(message: BaseException | str, language: str) -> str:
    """With its advice about options and commands. English is the text as it was logged."""
    said = message_of(message)
    if language == "en":
        return str(said)
    # An earlier release's sentence may have only the values that a page needs.
    return _attempt(said, language, terminal=True) or _attempt(said, language, terminal=False) or str(said)


@dataclass(frozen=True)
class Explained:
    code: str
    """Such as `model.auth`. Empty for a text that has no entry."""
    text: str


def explain(message: Exception | str, language: str = "en") -> Explained:
    """An error, a reason or a notice in `en` or `zh`, for someone with no terminal."""
    from milepost.messages.released import recognised

    said = message_of(message)
    if not (text := _attempt(said, language, terminal=False)):
        said = recognised(str(said))
        text = _attempt(said, language, terminal=False)
    if text:
        # A third part only tells apart the sentences of one kind of trouble.
        return Explained(".".join(said.code.split(".")[:2]), secrets.redact(text))
    text = str(said) if isinstance(message, str) else say("error.unlisted", language, {"text": str(said)})
    return Explained("", secrets.redact(text))


def in_each_language(message: Exception | str) -> dict[str, str]:
    """With its `code`, for a page that picks the language itself."""
    explained = {language: explain(message, language) for language in LANGUAGES}
    return {"code": explained["en"].code} | {language: each.text for language, each in explained.items()}


def words_if_coded(message: Coded) -> dict[str, str] | None:
    """For a text that may as well be a person's own, which is shown as it is."""
    return in_each_language(message) if message.code else None


def _attempt(said: Coded, language: str, *, terminal: bool) -> str:
    """A log may come from another release or a removed feature, and may have lost its values on the way."""
    try:
        return say(said.code, language, said.values, terminal=terminal) if said.code else ""
    except (LookupError, TypeError, AttributeError, RecursionError):
        return ""


def _as_data(value: object) -> str | Values:
    said = message_of(value) if isinstance(value, BaseException) else value
    return {"code": said.code, "values": said.values} if isinstance(said, Coded) and said.code else str(said)


@cache
def _subjects() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.toml")))


@cache
def _of_features() -> dict[str, Entry]:
    files = [folder / "messages.toml" for folder in installation.features()[0].values()]
    return {code: found for file in files if file.exists() for code, found in _read(file).items()}


@cache
def _read(file: Path) -> dict[str, Entry]:
    import tomllib

    return tomllib.loads(file.read_text(encoding="utf-8"))
