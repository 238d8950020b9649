"""SpreadsheetBench Verified (Ma et al., 2024), read as published."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, RootModel

from milepost.errors import UsageError
from milepost.evals.reading import parsed, read_text
from milepost.evals.tasks import Suite, Task

DATASET = "dataset.json"
RESULT = "output.xlsx"


class _Question(BaseModel):
    id: str = Field(coerce_numbers_to_str=True)
    instruction: str
    spreadsheet_path: str = Field(pattern=r"^\w[\w-]*(/\w[\w-]*)*$")
    instruction_type: str = ""
    answer_position: str
    answer_sheet: str = ""


class _Dataset(RootModel[list[_Question]]):
    pass


def find(path: Path) -> Path | None:
    folder = path.parent if path.name == DATASET else path
    return folder if (folder / DATASET).is_file() else None


def load(folder: Path) -> Suite:
    present: list[Task] = []
    absent: list[Task] = []
    for question in parsed(_Dataset, read_text(folder / DATASET), str(folder / DATASET)).root:
        own = (folder / question.spreadsheet_path).absolute()
        given, golden = (next(iter(sorted(own.glob(f"*{kind}*.xlsx"))), None) for kind in ("init", "golden"))
        sheet = f" (Sheet: {question.answer_sheet})" if question.answer_sheet else ""
        goal = (
            f"Follow the instruction below in {given and given.name}, and save the result as {RESULT}.\n\n"
            f"Write your answer to: {question.answer_position}{sheet}\n\nInstruction:\n{question.instruction}"
        )
        cells = {"file": RESULT, "golden": golden or own, "ranges": _ranges(question)}
        fields = {
            "id": question.id,
            "goal": goal,
            "level": question.instruction_type.partition("-")[0].lower(),
            "files": [given or own],
            "checks": [{"cells": cells}],
        }
        (present if given and golden else absent).append(
            parsed(Task, fields, f"{folder / DATASET}, {question.id}")
        )
    return Suite("spreadsheetbench", tuple(present), tuple(absent))


def _ranges(question: _Question) -> list[str]:
    """Its quotation marks stand anywhere, and a sheet's name may hold a comma. A range with no sheet has none here."""
    area = r"[A-Z]+\d*(?::[A-Z]*\d*)?|\d+:\d+"
    text = question.answer_position.replace("：", ":").replace("$", "")
    found = re.findall(rf"(?:({area})|([^!]+)!'?({area}))['\s]*(?:,\s*|$)", text.strip())
    if not found:
        raise UsageError(
            f"Task {question.id} has the answer_position {text!r}, which names no cells. Mend it."
        )
    usual = question.answer_sheet.strip("'")
    return ["!".join([sheet.strip("'") or usual, named or bare]) for bare, sheet, named in found]
