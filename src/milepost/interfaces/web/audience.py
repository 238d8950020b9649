"""What a caller may see of a run: its owner all, and the holder of a link only what the link was made to show."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fastapi import HTTPException

from milepost.events import Event, Json, Proof, RunStopped
from milepost.interfaces.web import files
from milepost.messages import LANGUAGES, Coded, coded, explain
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.fields import Use
from milepost.reports.leaving.unshared import unshared
from milepost.runs.files import Change, Contents, Entry
from milepost.runs.service import Runs
from milepost.runs.status import RunDetail
from milepost.runs.titles import title_of

_DETAIL: dict[str, Use] = {
    **dict.fromkeys(("id", "usage", "started", "updated", "model", "files", "action", "limits"), "name"),
    **dict.fromkeys(("goal", "answer", "output"), "result"),
    **dict.fromkeys(("reason", "plan", "proofs", "checks", "pending"), "work"),
}


@dataclass(frozen=True)
class View:
    """The owner's."""

    runs: Runs
    run: str

    def shows(self) -> Json:
        return {"visitor": False, "history": True, "inputs": True}

    def moment(self, at: int | None) -> int | None:
        return at

    def detail(self, at: int | None) -> RunDetail:
        return self.runs.detail(self.run, at)

    def title(self, goal: str) -> Coded:
        return title_of(next(iter(self.runs.events(self.run, upto=1)), None), goal)

    def listing(self, at: int | None) -> dict[str, Entry]:
        return files.listing(self.runs.files, self.run, at)

    def contents(self) -> Contents:
        """Where the digests of `listing`, `changes` and `shown` lead."""
        return self.runs.files

    def changes(self, seq: int) -> list[Change]:
        return self.runs.files.changed_by(self.run, seq)

    def shown(self, event: Event) -> Event | None:
        return event

    def text(self, text: str) -> str:
        return text

    def unshared(self, stored: RunStopped, shown: RunStopped) -> list[str]:
        return []

    def event(self, seq: int) -> Event | None:
        return next(map(self.shown, self.runs.events(self.run, after=seq - 1, upto=seq)), None)


@dataclass(frozen=True)
class VisitorsView(View):
    audience: Audience

    def departure(self) -> Departure:
        return self.runs.files.departure(self.run, self.audience)

    def shows(self) -> Json:
        return {"visitor": True, "history": self.audience.history, "inputs": self.audience.inputs}

    def moment(self, at: int | None) -> int | None:
        return at if self.audience.history else None

    def detail(self, at: int | None) -> RunDetail:
        detail = super().detail(self.moment(at))
        listing = self.listing(detail.seq) if detail.files else {}
        # Receipts come with their events, which have been through `shown`.
        hidden: Json = {"forked_from": None, "proof": Proof(), "turns": [], "editable_plan": []}
        hidden["files"] = [path for path in detail.files if files.shown_path(path) in listing]
        if self.audience.history:
            hidden["pending"] = list(map(self.shown, detail.pending))
        else:
            hidden |= {
                "plan": [],
                "proofs": {},
                "checks": {},
                "pending": [],
                "reason": "",
                "code": "",
                "values": {},
            }
        return self.departure().value(detail.model_copy(update=hidden), _DETAIL)

    def title(self, goal: str) -> Coded:
        """Its values have not been through the filter, so they may say no more than the goal, which has."""
        title = super().title(goal)
        return title if any(explain(title, each).text == goal for each in LANGUAGES) else Coded(goal)

    def listing(self, at: int | None) -> dict[str, Entry]:
        everything = self.runs.files.listing(self.run, self.moment(at))
        return {files.shown_path(path): entry for path, entry in self.departure().files(everything).items()}

    def contents(self) -> Contents:
        return self.runs.files.contents_of(self.departure())

    def changes(self, seq: int) -> list[Change]:
        if not self.audience.history:
            raise HTTPException(404, coded("share.hidden"))
        stored, departure, shown = super().changes(seq), self.departure(), []
        for change in stored:
            old, new = (side and departure.file(change.path, side).entry for side in (change.old, change.new))
            is_folder = all(side.kind == "folder" for side in (change.old, change.new) if side)
            if (bool(old), bool(new)) == (bool(change.old), bool(change.new)) and not is_folder:
                shown.append(replace(change, old=old, new=new))
        return shown

    def text(self, text: str) -> str:
        return self.departure().text(text)

    def unshared(self, stored: RunStopped, shown: RunStopped) -> list[str]:
        return unshared(stored, shown, self.text(self.runs.summary(self.run).goal))

    def shown(self, event: Event) -> Event | None:
        if self.audience.history or (isinstance(event, RunStopped) and event.status == "done"):
            return self.departure().event(event)
        return None
