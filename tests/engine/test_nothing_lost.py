"""Seeded mixes of a run's writes, the user's writes, large files, git and undo, in a real sandbox."""

import os
import random
import threading
from hashlib import sha256

import pytest

from milepost.runs.undo import redo, undo
from milepost.store.snapshots import Snapshots
from tests.support.repositories import git, repository
from tests.support.runs import done, engine_for, shell, wait_for
from tests.support.scripted import ScriptedServer

LARGE = 1_500_000
NAMES = ["a", "b", "d/c", "d/e", "big"]
ON_A_FILE = [
    "echo run{n} > {p}",
    "echo run{n} >> {p}",
    "rm {p}",
    "gzip -1f {p}",
    "mv {p} moved{n}",
    "sort -u {p} > {p}",
    "head -c 1600000 /dev/urandom > {p}",
]
ON_ALL = [
    "git add -A; git commit -qm run{n}",
    "git checkout -qb run{n}; git commit -qam run{n}",
    "git status",
    "git add -A",
    "git stash -uq",
    "git reset -q --hard; git clean -fdq",
    "git reset -q --hard HEAD~1",
    "git gc -q --prune=now",
    "mv d d{n}",
]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


class User:
    def __init__(self, folder, chance):
        self.folder, self.chance, self.wrote, self.commits = folder, chance, {}, []

    def write(self, name):
        self.wrote[name] = self.chance.randbytes(LARGE if name == "big" else 20)
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(self.wrote[name])

    def act(self, names, commits):
        for _ in range(self.chance.randrange(3)):
            kind = self.chance.random()
            if kind < 0.6:
                self.write(self.chance.choice(names))
            elif kind < 0.85 or not commits:
                git(self.folder, "status")
            else:
                self.write(name := f"note{len(self.wrote)}")
                git(self.folder, f"add {name}")
                git(self.folder, f"commit -qm mine {name}")
                self.commits.append(git(self.folder, "rev-parse HEAD").strip())


@pytest.mark.parametrize("seed", range(int(os.environ.get("MILEPOST_TEST_SEEDS", 12))))
async def test_no_byte_of_the_users_is_lost(tmp_path, monkeypatch, seed):
    monkeypatch.setitem(Snapshots.__init__.__kwdefaults__, "max_file_bytes", LARGE - 1)
    chance, folder = random.Random(seed), tmp_path / "work"
    user, signal = User(folder, chance), folder / "__pycache__" / "waiting"
    repository(folder, {".gitignore": b"__pycache__\n"})
    for name in NAMES:
        user.write(name)
        if chance.random() < 0.6:
            git(folder, f"add {name}")
            git(folder, "commit -qm more")
    steps, script = [], []
    for n in range(6):
        path, everywhere = chance.choice(NAMES), chance.random() < 0.45
        command = chance.choice(ON_ALL if everywhere else ON_A_FILE).format(n=n, p=path)
        # What the user writes during a command that then destroys it was never in a snapshot.
        steps.append([f"new{n}", *(name for name in NAMES if name != path)])
        pause = "mkdir -p __pycache__; touch __pycache__/waiting; while [ -e __pycache__/waiting ]; do sleep .01; done"
        steps[-1] = [f"new{n}"] if everywhere else steps[-1]
        script += [shell(f"{{ {command}; }} 2>&1; {pause}"), *[done()] * (n % 3 == 2)]

    def during(names):
        for each in names:
            wait_for(signal.exists)
            try:
                user.act(each, commits=False)
            finally:
                signal.unlink()

    with ScriptedServer(script) as server:
        engine = engine_for(
            server, plan={"enabled": False}, proof={"audit": "never"}, memory={"learn": False}
        )
        run = engine.create("Go", workspace=folder)
        for turn in (steps[:3], steps[3:]):
            (thread := threading.Thread(target=during, args=(turn,))).start()
            assert (await engine.advance(run)).status == "done"
            thread.join()
            user.act(NAMES, commits=True)
            if turn == steps[:3]:
                engine.inbox.send(run, "Go on")

    left = files_in(folder)
    report, _ = undo(engine, run)
    now, history = files_in(folder), git(folder, "rev-list --all").split()
    git(folder, "fsck --no-dangling")
    for name, data in user.wrote.items():
        if now.get(name) != data:
            # Only a commit that the user built on keeps a file from its place, and a snapshot has it then.
            assert report.built_on and engine.blobs.has(sha256(data).hexdigest()), (name, report)
    assert set(user.commits) <= set(history) or report.built_on
    if report.restored or report.removed:
        redo(engine, run)
    assert left.items() <= files_in(folder).items()
