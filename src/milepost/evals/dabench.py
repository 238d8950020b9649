"""InfiAgent-DABench (Hu et al., 2024), read as published."""

import re
from pathlib import Path

from pydantic import BaseModel, Field

from milepost.errors import UsageError
from milepost.evals.reading import lines_of, parsed
from milepost.evals.tasks import Suite, Task, Typed
from milepost.events import Json

QUESTIONS = "da-dev-questions.jsonl"
_LABELS = "da-dev-labels.jsonl"
_PLACES = (".", "data", "examples/DA-Agent/data")
_TABLES = ("da-dev-tables", "tables")
_TAG = re.compile(r"@(\w+)\[(.*?)\]")
_QUOTED = re.compile(r"\"([^\"\n]+)\"|(?<!\w)'([^'\n]+)'(?!\w)")
_NUMERIC = re.compile(r"\b(?:number|float|integer|int|decimal|count|percentage)s?\b", re.I)
_TEXTUAL = re.compile(r"\b(?:string|list|text|name|date|dictionary|boolean)s?\b|\.\.\.", re.I)
_COUNTS = ("zero", "one", "two", "three", "four", "five", "six")
_DECIMALS = re.compile(rf"\b(\d|{'|'.join(_COUNTS)})[ -]decimal", re.I)


class _Question(BaseModel):
    id: int
    question: str
    constraints: str = ""
    format: str
    file_name: str = Field(pattern=r"^[^/\\\x00]+$")
    level: str = ""


class _Label(BaseModel):
    id: int
    common_answers: list[tuple[str, str]]


def find(path: Path) -> Path | None:
    """The data folder, given itself, its questions file or a clone of the repository."""
    top = path.parent if path.name == QUESTIONS else path
    return next((top / place for place in _PLACES if (top / place / QUESTIONS).is_file()), None)


def load(path: str | Path) -> Suite:
    if (folder := find(Path(path))) is None:
        raise UsageError(f"{path} has no {QUESTIONS}. Name DABench's data folder.")
    labels = {label.id: label for label in (parsed(_Label, *line) for line in lines_of(folder / _LABELS))}
    present: list[Task] = []
    absent: list[Task] = []
    for line, place in lines_of(folder / QUESTIONS):
        question = parsed(_Question, line, place)
        if question.id not in labels:
            raise UsageError(
                f"{place}: question {question.id} has no label. Use the {_LABELS} that came with it."
            )
        tables = [folder / name / question.file_name for name in _TABLES]
        table = next(filter(Path.is_file, tables), None)
        parts = {
            "": question.question,
            "Constraints: ": question.constraints,
            "Answer format: ": question.format,
        }
        goal = "\n\n".join(lead + text for lead, text in parts.items() if text)
        fields = {
            "id": question.id,
            "goal": goal,
            "typed": _typed(goal, question.format),
            "level": question.level,
            "files": [(table or tables[0]).absolute()],
            # As in the official scorer, the last value counts when a name is repeated.
            "checks": [{"values": dict(labels[question.id].common_answers)}],
        }
        (present if table else absent).append(parsed(Task, fields, place))
    return Suite("dabench", tuple(present), tuple(absent))


def _typed(goal: str, form: str) -> Typed | None:
    """From the question's own words, and never from its label. A name that comes again is an example."""
    tags: dict[str, str] = {}
    for name, placeholder in _TAG.findall(form):
        tags.setdefault(name, placeholder)
    labels, remarks = {*tags, *tags.values()}, _TAG.sub("", form)
    fields, places = {}, {}
    for name, placeholder in tags.items():
        said = " ".join([placeholder, *_remarks_on({name, placeholder}, labels, remarks)])
        fields[name] = {"title": placeholder, **_rules(said, labels)}
        if len(asked := _places(said) or _places(form) or _places(goal)) == 1:
            places[name] = asked.pop()
    return Typed(goal=_TAG.sub(r"\1 (\2)", goal), fields=fields, places=places) if fields else None


def _remarks_on(own: set[str], labels: set[str], text: str) -> list[str]:
    """Clauses such as `"a" and "b" are integers`, each of which runs until the next label is named."""
    names = "|".join(re.escape(label) for label in sorted(labels, key=len, reverse=True) if label)
    label = rf"(?:[\"'`<](?:{names})[\"'`>]|(?<=where )(?:{names})\b)"
    parts = re.split(rf"({label}(?:(?:,| |and)+{label})*)", text)
    return [
        re.split(r"\.(?:\s|$)|\n", remark)[0]
        for subjects, remark in zip(parts[1::2], parts[2::2], strict=True)
        if own & {found.strip("\"'`<>") for found in re.findall(label, subjects)}
    ]


def _rules(said: str, labels: set[str]) -> Json:
    options = [each for each in dict.fromkeys(map("".join, _QUOTED.findall(said))) if each not in labels]
    if len(options) > 1 and re.search(r"\b(?:or|either|one of)\b", said):
        return {"type": "string", "enum": options}
    numeric, textual = bool(_NUMERIC.search(said)), bool(_TEXTUAL.search(said))
    return {"type": ["number", "string"] if numeric == textual else "number" if numeric else "string"}


def _places(text: str) -> set[int]:
    return {int(word) if word.isdigit() else _COUNTS.index(word.lower()) for word in _DECIMALS.findall(text)}


def score(task: Task, answer: str) -> bool:
    """Accuracy by question: every `@name[value]` is the label's text, or within 1e-6 of its number."""
    return not any(check.fault(answer) for check in task.checks)
