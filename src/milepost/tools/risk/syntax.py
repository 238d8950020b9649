"""Splits bash into pipelines of commands. Lenient: any text gives some answer.

Control flow is flattened, since a rating cares about what may run and not about when.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Substitution:
    script: Script
    quoted: bool = False


Word = list[str | Variable | Substitution]


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    """The files that its output is redirected to."""
    inputs: list[Word] = field(default_factory=list)
    fed: Word = field(default_factory=list)
    """The text of its here-documents and here-strings."""
    subshell: Script | None = None


Script = list[list[Command]]

_REDIRECT = re.compile(r"\d*(<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>](?!\())")
_SEPARATOR = re.compile(r"\|\||&&|\|&?|[;&\n]")
_BLANK = re.compile(r"([ \t\r]|\\\n)+|#[^\n]*")
_PLAIN = re.compile(r"""[^ \t\r\n|&;()<>'"\\$`]+""")
_QUOTED_PLAIN = re.compile(r"""[^"\\$`]+""")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*|[\d@*#?$!-])|\{(\w+)(?::?\?[^}$`]*)?\})")
_ARITHMETIC = re.compile(r"\(\((?:[^()`]|(?<!\$)\([^()`]*\))*\)\)")
_SINGLE = re.compile(r"'([^']*)'?|\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)


def parse(text: str) -> Script:
    return _Parser(text).script()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.awaited: list[tuple[Command, str, bool, bool]] = []

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def skip(self, *starts: str) -> bool:
        for start in starts:
            if self.text.startswith(start, self.at):
                self.at += len(start)
                return True
        return False

    def script(self, *, nested: bool = False) -> Script:
        script: Script = [[Command()]]
        while self.at < len(self.text):
            command = script[-1][-1]
            if self.take(_BLANK) or self.take(_ARITHMETIC):
                continue
            if redirect := self.take(_REDIRECT):
                self.redirect(command, redirect[1])
            elif separator := self.take(_SEPARATOR):
                if separator[0] == "\n":
                    self.here_documents()
                if separator[0] in ("|", "|&"):
                    script[-1].append(Command())
                elif command != Command():  # A pipeline goes on past the end of a line.
                    script.append([Command()])
            elif self.skip("("):
                if command != Command():
                    script.append([Command()])
                script[-1][-1].subshell = self.script(nested=True)
            elif self.skip(")"):
                if nested:
                    break
                script.append([Command()])
            else:
                command.words.append(self.word())
        pipelines = [[command for command in pipeline if command != Command()] for pipeline in script]
        return [pipeline for pipeline in pipelines if pipeline]

    def redirect(self, command: Command, operator: str) -> None:
        self.take(_BLANK)
        start = self.at
        word = self.word()
        spelt = self.text[start : self.at]
        if operator == "<<<":
            command.fed += word
        elif operator.startswith("<<"):
            delimiter = re.sub(r"""['"\\]""", "", spelt)
            command.inputs.append([])
            self.awaited.append((command, delimiter, delimiter != spelt, operator == "<<-"))
        elif ">" not in operator:
            command.inputs.append(word)
        elif not (operator == ">&" and re.fullmatch(r"\d+|-", spelt)):
            command.outputs.append(word)

    def here_documents(self) -> None:
        for command, delimiter, literal, indented in self.awaited:
            indent = "\t*" if indented else ""
            end = re.compile(rf"^{indent}{re.escape(delimiter)}\r?$", re.MULTILINE).search(self.text, self.at)
            body = self.text[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.text)
            command.fed += [body] if literal else _Parser(body).quoted(closing=False)
        self.awaited = []

    def word(self) -> Word:
        word: Word = []
        while self.at < len(self.text):
            if plain := self.take(_PLAIN):
                word.append(plain[0])
            elif single := self.take(_SINGLE):
                word.append(single[1] or single[2] or "")
            elif self.skip('"', '$"'):
                word += self.quoted(closing=True)
            elif self.skip("<(", ">("):
                word.append(Substitution(self.script(nested=True)))
            elif self.skip("\\"):
                word.append(self.text[self.at : self.at + 1].strip("\n"))
                self.at += 1
            elif self.text[self.at] in "$`":
                word.append(self.expansion(quoted=False))
            else:
                break
        return word

    def quoted(self, *, closing: bool) -> Word:
        word: Word = [""]
        while self.at < len(self.text):
            if plain := self.take(_QUOTED_PLAIN):
                word.append(plain[0])
            elif self.skip('"'):
                if closing:
                    break
                word.append('"')
            elif self.skip("\\"):
                escaped = self.text[self.at : self.at + 1]
                word.append(escaped.strip("\n") if escaped in '$`"\\\n' else "\\" + escaped)
                self.at += 1
            else:
                word.append(self.expansion(quoted=True))
        return word

    def expansion(self, *, quoted: bool) -> str | Variable | Substitution:
        if backticks := self.take(_BACKTICKS):
            return Substitution(parse(re.sub(r"\\([`$\\])", r"\1", backticks[1])), quoted)
        if variable := self.take(_VARIABLE):
            return Variable(variable[1] or variable[2])
        self.skip("$")
        if self.take(_ARITHMETIC):
            return "0"
        if self.skip("("):
            return Substitution(self.script(nested=True), quoted)
        # The rest of a form such as ${name%.csv} is read as text, with any substitution inside it.
        return Variable("") if self.skip("{#", "{") else "$"
