"""InfiAgent-DABench (Hu et al., 2024), read as published."""

from pathlib import Path

from pydantic import BaseModel, Field

from milepost.errors import UsageError
from milepost.evals.reading import lines_of, parsed
from milepost.evals.tasks import Suite, Task

QUESTIONS = "da-dev-questions.jsonl"
_LABELS = "da-dev-labels.jsonl"
_PLACES = (".", "data", "examples/DA-Agent/data")
_TABLES = ("da-dev-tables", "tables")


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
        fields = {
            "id": question.id,
            "goal": "\n\n".join(lead + text for lead, text in parts.items() if text),
            "level": question.level,
            "files": [(table or tables[0]).absolute()],
            # As in the official scorer, the last value counts when a name is repeated.
            "checks": [{"values": dict(labels[question.id].common_answers)}],
        }
        (present if table else absent).append(parsed(Task, fields, place))
    return Suite("dabench", tuple(present), tuple(absent))


def score(task: Task, answer: str) -> bool:
    """Accuracy by question: every `@name[value]` is the label's text, or within 1e-6 of its number."""
    return not any(check.fault(answer) for check in task.checks)
