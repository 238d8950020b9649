"""One owner's skills: the project's, those distilled from runs, and those in the home folder."""

from __future__ import annotations

import builtins
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from milepost.config import Settings, paths
from milepost.disk import disk_errors, remove_tree
from milepost.errors import UsageError
from milepost.features.memory import files, skill_files, skill_history
from milepost.features.memory.skill_files import SkillFolder
from milepost.features.memory.skill_history import Record, Status
from milepost.locks import file_lock
from milepost.messages import coded
from milepost.store.named_folders import NamedFolders
from milepost.text import brief

SkillOrigin = Literal["project", "learned", "home"]
_MOST_SKILLS = 500


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    source: SkillOrigin
    path: str
    version: str
    status: Status
    successes: int
    failures: int


class Skills:
    """Only a learned skill's files are ever written. For the others, only a history is kept."""

    def __init__(self, owner: str, project: str | Path | None, settings: Settings) -> None:
        self.owner, self.settings = owner, settings
        self.project = Path(project).resolve() if project else None
        if owner and self.project == Path.home().resolve():
            self.project = None
        self.learned = paths.owner_home(owner) / "skills"
        self._folders = NamedFolders(self.learned, "SKILL.md", skill_files.NAME)

    def list(self) -> builtins.list[Skill]:
        """Of skills with one name, the project's hides a learned one, which hides the home folder's."""
        found: dict[str, Skill] = {}
        for source, (root, path) in self._places().items():
            for name in skill_files.names_under(root, path)[:_MOST_SKILLS]:
                if name not in found and (skill := self._read(name, source)):
                    found[name] = skill
        return [found[name] for name in sorted(found)]

    def show(self, name: str) -> Skill:
        if skill := self._find(name):
            return skill
        raise _unknown(name)

    def contents(self, skill: Skill) -> dict[str, bytes]:
        return self._folder(skill.name, skill.source).contents()

    def history(self, name: str) -> builtins.list[Record]:
        """Oldest first. It outlives a learned skill that was rolled back to nothing."""
        skill = self._find(name)
        records = skill_history.read(self._history_file(name, skill.source if skill else "learned"))
        if not skill and not records:
            raise _unknown(name)
        return records

    def approve(self, name: str) -> None:
        """Make an unreviewed or retired skill active, on a person's word."""
        skill = self.show(name)
        with self._changing(name, skill.source) as history_file:
            skill_history.append(history_file, Record("approved", self._keep(name, skill.source), "active"))

    def retire(self, name: str) -> None:
        skill = self.show(name)
        with self._changing(name, skill.source) as history_file:
            skill_history.append(history_file, Record("retired", self._keep(name, skill.source), "retired"))

    def rollback(self, name: str, to: int | None = None) -> Record:
        """Undo the last change, or return to how things stood after line `to` (from 1) of the history."""
        self.history(name)
        source = skill.source if (skill := self._find(name)) else "learned"
        with self._changing(name, source) as history_file:
            records = skill_history.read(history_file)
            if to is None:
                to = max((at for at, record in enumerate(records) if record.status), default=0)
            if not 1 <= to <= len(records) or not (target := skill_history.last_change(records[:to])):
                raise UsageError(coded("skill.no_earlier", name=name))
            version = target.version
            if source == "learned":
                self._install(name, version)
            else:
                version = self._keep(name, source)
            record = Record("rolled_back", version, target.status, detail=f"to line {to}")
            skill_history.append(history_file, record)
            return record

    def learn(self, name: str, contents: Mapping[str, bytes], *, run: str, untrusted: bool) -> None:
        """Store a distilled skill whose validation has passed."""
        with self._changing(name, "learned") as history_file:
            version = self._store(name, contents)
            status: Status = "unreviewed" if untrusted else "active"
            # The status goes first, so that a crash cannot leave unreviewed files active.
            skill_history.append(history_file, Record("distilled", version, status, run))
            self._install(name, version)

    def distilled_from(self, runs: Collection[str]) -> builtins.list[str]:
        history_files = sorted((self.learned / ".history").glob("*.jsonl"))
        return [
            history_file.stem
            for history_file in history_files
            if any(r.action == "distilled" and r.run in runs for r in skill_history.read(history_file))
        ]

    def erase(self, name: str) -> None:
        """Remove a learned skill with its history and every version."""
        self._find(name)
        history_file = self._history_file(name, "learned")
        with disk_errors(f"remove the skill {name}"), file_lock(history_file.with_suffix(".lock")):
            self._install(name, "")
            remove_tree(self.learned / ".history" / "versions" / name)
            history_file.unlink(missing_ok=True)

    def reject(self, name: str, *, run: str, reason: str) -> None:
        with self._changing(name, "learned") as history_file:
            skill_history.append(history_file, Record("rejected", run=run, detail=brief(reason, 200)))

    def record_use(self, name: str, version: str, *, run: str, succeeded: bool) -> None:
        """Note how a run that loaded the skill ended, and retire the skill if it keeps failing."""
        if not (skill := self._find(name)):
            return
        with self._changing(name, skill.source) as history_file:
            outcome = "succeeded" if succeeded else "failed"
            skill_history.append(history_file, Record("used", version, run=run, detail=outcome))
            most = self.settings.memory.skill_failures
            latest = skill_history.outcomes(skill_history.read(history_file), skill.version)[-most:]
            if skill.status == "active" and latest == [False] * most:
                reason = f"{most} failed runs in a row"
                skill_history.append(
                    history_file, Record("retired", self._keep(name, skill.source), "retired", run, reason)
                )

    def _places(self) -> dict[SkillOrigin, tuple[Path, str]]:
        places: dict[SkillOrigin, tuple[Path, str]] = {}
        if self.project:
            places["project"] = (self.project, ".agents/skills")
        places["learned"] = (self.learned, ".")
        if not self.owner:
            places["home"] = (Path.home() / ".agents" / "skills", ".")
        return places

    def _folder(self, name: str, source: SkillOrigin) -> SkillFolder:
        root, path = self._places()[source]
        # People link their own skills in from elsewhere, and no model can write to those folders.
        return SkillFolder(root, f"{path}/{name}") if source == "project" else SkillFolder(root / name, ".")

    def _find(self, name: str) -> Skill | None:
        if not skill_files.NAME.fullmatch(name):
            raise _unknown(name)
        return next(filter(None, (self._read(name, source) for source in self._places())), None)

    def _read(self, name: str, source: SkillOrigin) -> Skill | None:
        folder = self._folder(name, source)
        if not (text := folder.text()).strip():
            return None
        version, records = files.digest(text), skill_history.read(self._history_file(name, source))
        status: Status = "active"
        # An edit gives a retired skill a new chance, but is not a review.
        change = skill_history.last_change(records)
        if change and change.status and (change.version.startswith(version) or change.status == "unreviewed"):
            status = change.status
        uses = list(
            {r.run: r.detail for r in records if r.action == "used" and r.version == version}.values()
        )
        description, body = skill_files.parse(text)
        path = str(folder.root / folder.path)
        return Skill(
            name,
            description,
            body,
            source,
            path,
            version,
            status,
            uses.count("succeeded"),
            uses.count("failed"),
        )

    def _history_file(self, name: str, source: SkillOrigin) -> Path:
        suffix = {"learned": "", "home": "@home", "project": f"@{files.digest(str(self.project))}"}[source]
        return self.learned / ".history" / f"{name}{suffix}.jsonl"

    @contextmanager
    def _changing(self, name: str, source: SkillOrigin) -> Iterator[Path]:
        """Lock the history, and first note any change made by hand so that it too can be returned to."""
        files.require_learning(self.settings)
        history_file = self._history_file(name, source)
        with disk_errors(f"change the skill {name}"), file_lock(history_file.with_suffix(".lock")):
            skill, change = (
                self._read(name, source),
                skill_history.last_change(skill_history.read(history_file)),
            )
            version = self._keep(name, source)
            if change is None or change.version != version:
                skill_history.append(
                    history_file, Record("found", version, skill.status if skill else "absent")
                )
            yield history_file

    def _keep(self, name: str, source: SkillOrigin) -> str:
        """Name the present version, and keep a copy if the skill is a learned one."""
        folder = self._folder(name, source)
        if not (text := folder.text()).strip():
            return ""
        return self._store(name, folder.contents()) if source == "learned" else files.digest(text)

    def _store(self, name: str, contents: Mapping[str, bytes]) -> str:
        version = f"{files.digest(files.decode(contents['SKILL.md']))}-{files.digest(repr(sorted(contents.items())))}"
        copy = self.learned / ".history" / "versions" / name / version
        # SKILL.md goes last, and so marks a whole copy.
        if not (copy / "SKILL.md").exists():
            for path in sorted(contents, key=lambda path: path == "SKILL.md"):
                files.write(copy / path, contents[path])
        return version

    def _install(self, name: str, version: str) -> None:
        copy = self.learned / ".history" / "versions" / name / version
        if version and not (copy / "SKILL.md").is_file():
            raise UsageError(coded("skill.version_gone", version=version))
        with self._folders.locked(), self._folders.staging() as staging:
            if version:
                self._folders.replace(name, shutil.copytree(copy, staging / "new"))
            else:
                self._folders.remove(name)


def _unknown(name: str) -> UsageError:
    return UsageError(coded("skill.unknown", name=repr(name)))
