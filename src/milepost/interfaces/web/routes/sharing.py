"""What the dialogs for sharing and exporting show of each file. For the owner alone, and not part of the API."""

from fastapi import APIRouter

from milepost.events import Json
from milepost.interfaces.web.access import TheRun, TheSite
from milepost.interfaces.web.files import shown_path
from milepost.interfaces.web.schemas import Shown
from milepost.reports.leaving.departure import Audience

router = APIRouter()


@router.post("/leaving")
def what_would_leave(site: TheSite, run: TheRun, body: Shown) -> list[Json]:
    """A file's `mark` says what it is even when it leaves."""
    stored = site.runs.files
    entries = stored.listing(run)
    chosen, strict = stored.departure(run, body.audience()), stored.departure(run, Audience())
    rows = []
    for path, entry in entries.items():
        if entry.kind != "folder":
            leaving, why = chosen.file(path, entry)
            mark = strict.file(path, entry).why if why in (None, "chosen") else why
            is_masked = bool(leaving and leaving.digest != entry.digest)
            rows.append(
                {"path": shown_path(path), "leaves": bool(leaving), "mark": mark, "masked": is_masked}
            )
    return rows
