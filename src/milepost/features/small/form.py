"""The answer template that a task asks for, such as `@total[value]`, `Total: <number>` or `{"n": <count>}`."""

import re
from dataclasses import dataclass

_CUE = re.compile(
    r"(?:^|[.\n] ?|\b(?:this|following|exact) )(?:format|template)\s*[:：]"
    r"|\b(?:answer|reply|respond|response|output|result)s?\b[^.:\n]{0,40}?"
    r"(?:\b(?:(?:form|format|template)\b[^.:\n]{0,20}|as|like|with|follows|this)[:：]"
    r"|\bin the (?:form|format)\b(?: of\b)?)"
    r"|(?:(?:回答|答案|输出|结果|以下|如下)[^。:：\n]{0,6}|^|[。，\n])(?:格式|模板)[^。:：\n]{0,10}[:：]",
    re.I,
)
_TAGGED = re.compile(r"@\w+\[")
_BLANK = re.compile(
    r"\[([^\[\]\n]{1,300})\]|<(?!\w+://)([^\s<>=][^<>\n]{0,119})>|\{([^{}\"':\n]{1,120})\}|_{3,}"
)
_REMARKS = re.compile(r"\bwhere\b|\bexample\b|\be\.g\.|其中|例如|\n\s*\n", re.I)
_SENTENCE_END = re.compile(r"\.(?:\s|$)|[。\n]")
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "「": "」"}
_QUOTED = re.compile(r"\"([^\"\n]+)\"|(?<!\w)'([^'\n]+)'(?!\w)|“([^”\n]+)”")
_COUNTS = {word: n for n, word in enumerate(("zero", "one", "two", "three", "four", "five", "six"))}
_COUNTS |= {word: n for n, word in enumerate("零一二三四五六")} | {"两": 2}
_PLACES = re.compile(rf"(?<![a-z\d])(\d\d?|{'|'.join(_COUNTS)})(?:[ -]decimal| ?位小数)", re.I)
_WHOLE = re.compile(r"nearest (?:whole|integer)|取整", re.I)
_NUMERIC = re.compile(
    r"\b(?:number|float|integer|int|decimal|count|percentage)s?\b|数字|数值|整数|小数", re.I
)
_TEXTUAL = re.compile(r"\b(?:string|list|text|name|date)s?\b|\.\.\.|名称|列表|字符串|日期", re.I)
_BARE_OPTIONS = re.compile(r"\b(true|yes) or (false|no)\b|\bbool(?:ean)?\b(?!.* or )", re.I)
_LONGEST_GAP = 60
_MOST_BLANKS = 20


@dataclass(frozen=True)
class Blank:
    before: str
    """The template's own text since the last blank."""
    name: str
    placeholder: str
    numeric: bool
    places: int | None
    options: tuple[str, ...]
    """The only values that the task allows."""


@dataclass(frozen=True)
class Form:
    template: str
    blanks: tuple[Blank, ...]
    after: str

    def in_words(self) -> str:
        """The blanks as a list. Shown the template, a small model tries to write it as code."""
        return ", ".join(
            b.name if b.placeholder in ("", b.name) else f"{b.name} ({b.placeholder})" for b in self.blanks
        )

    def wanted(self) -> str:
        """What a script has to print."""
        return ", ".join(
            f"{b.name} ({' or '.join(map(_in_quotes, b.options))})" if b.options else b.name
            for b in self.blanks
        )

    def filled(self, values: list[str]) -> str:
        return "".join(b.before + value for b, value in zip(self.blanks, values, strict=True)) + self.after


def find_form(task: str) -> Form | None:
    """The last template that the task announces; with no announcement, one made of `@name[...]` tags."""
    starts = [cue.end() for cue in _CUE.finditer(task)][::-1]
    starts += [tag.start() for tag in _TAGGED.finditer(task)][:1]
    return next(filter(None, (_form_at(task, start) for start in starts[:_MOST_BLANKS])), None)


def tags_in(text: str) -> set[str]:
    return set(_TAGGED.findall(text))


def _form_at(task: str, start: int) -> Form | None:
    text = task[start:].lstrip()
    if (tag := _TAGGED.search(text)) and not _BLANK.search(text, 0, tag.end()):
        text, ending = text[tag.start() :], ""
    else:
        text = re.sub(r"\A```\w*\n", "", text)
        ending = _QUOTES.get(text[:1], "") if not re.match(r"\"\w+\":", text) else ""
        text = text[len(ending) :]
    found: list[tuple[str, str]] = []
    end, closing = 0, ""
    for blank in _BLANK.finditer(text):
        gap = text[end : blank.start()]
        tagged = _TAGGED.search(text, end, blank.start() + 1)
        if (tag and not tagged) or (len(gap) > _LONGEST_GAP and not tagged) or (ending and ending in gap):
            break
        if tagged and any(before.endswith(tagged[0]) for before, _ in found):
            break  # An example.
        if tagged and re.search(r"\w", text[end : tagged.start()]):
            gap = "\n" + tagged[0][:-1]
        elif not tagged and (_REMARKS.search(gap) or re.search(r"[.。]\s", gap)):
            break
        # In name[value] and in JSON the brackets belong to the answer; elsewhere they only mark the blank.
        kept = blank[1] is not None and bool(re.search(r'(?:\w|": ?)\Z', gap, 0 if tagged else re.ASCII))
        found.append((closing + gap + "[" * kept, blank[1] or blank[2] or blank[3] or ""))
        end, closing = blank.end(), "]" * kept
    if not 0 < len(found) <= _MOST_BLANKS:
        return None
    after = "" if tag else _tail(text[end:], ending)
    blanks = tuple(_described(before, placeholder, found, text, task) for before, placeholder in found)
    return Form(text[:end] + after, blanks, closing + after)


def _tail(text: str, ending: str) -> str:
    """What follows the last blank and is still the template: a unit, or the end of a JSON object."""
    if closer := re.match(r'"?\s*\}(?:\s*[}\]])*', text):
        return closer[0]
    if ending and ending in text:
        return text.partition(ending)[0]
    tail = _REMARKS.split(_SENTENCE_END.split(text)[0])[0]
    tail = re.split(r"[,，;；(（]", tail)[0].rstrip()
    return tail if len(tail.split()) <= 1 else ""


def _name(before: str, placeholder: str) -> str:
    words = re.findall(r"\w+(?: \w+)*", before)
    return str(words[-1] if words else placeholder or "answer")


def _described(before: str, placeholder: str, found: list[tuple[str, str]], text: str, task: str) -> Blank:
    name = _name(before, placeholder)
    labels = {label for pair in found for label in (_name(*pair), pair[1])}
    remarks = " ".join([placeholder, *_remarks_on({name, placeholder}, labels, text)])
    options = [option for option in _quoted(remarks) if option not in labels]
    if len(options) < 2 or not re.search(r"\b(?:or|either|one of)\b|或", remarks):
        slashed = re.search(r"(?:\A|\()(\w[\w -]*(?:[/|]\w[\w -]*)+)(?:\Z|\))", placeholder)
        options = re.split(r"[/|]", slashed[1]) if slashed else []
    if not options and (pair := _BARE_OPTIONS.search(remarks)):
        options = list(pair.groups()) if pair[1] else ["True", "False"]
    numeric = bool(_NUMERIC.search(remarks)) and not options and not _TEXTUAL.search(remarks)
    asked = _places(remarks) or _places(text) or _places(task)
    places = asked.pop() if len(asked) == 1 else None
    return Blank(before, name, placeholder, numeric, places, tuple(dict.fromkeys(options)))


def _remarks_on(own: set[str], labels: set[str], text: str) -> list[str]:
    """Clauses such as `"a" and "b" are integers`, each of which runs until the next label is named."""
    names = "|".join(re.escape(label) for label in sorted(labels, key=len, reverse=True) if label)
    label = rf"(?:[\"'“`<](?:{names})[\"'”`>]|(?<=where )(?:{names})\b|(?<=其中)(?:{names}))"
    parts = re.split(rf"({label}(?:(?:,|、|和| |and)+{label})*)", text)
    return [
        _SENTENCE_END.split(remark)[0]
        for subjects, remark in zip(parts[1::2], parts[2::2], strict=True)
        if own & {found.strip("\"'“”`<>") for found in re.findall(label, subjects)} or subjects in own
    ]


def _in_quotes(text: str) -> str:
    return f'"{text}"'


def _quoted(text: str) -> list[str]:
    return ["".join(groups) for groups in _QUOTED.findall(text)]


def _places(text: str) -> set[int]:
    counts = {int(word) if word.isdigit() else _COUNTS.get(word.lower(), 0) for word in _PLACES.findall(text)}
    return counts | ({0} if _WHOLE.search(text) else set())
