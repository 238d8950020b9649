import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from milepost.errors import MilepostError
from milepost.features.fleet.memory_exchange import exchange
from milepost.store.blobs import FolderBlobs
from milepost.store.sqlite import SqliteStore


class Machines:
    def __init__(self, folder, store):
        self.store, self.blobs = store, FolderBlobs(folder / "blobs")
        self.a, self.b = folder / "a", folder / "b"

    def sync(self, *homes, owner=""):
        for home in homes or (self.a, self.b, self.a):
            exchange(self.store, self.blobs, owner, home)


@pytest.fixture
def two(tmp_path):
    with closing(SqliteStore(tmp_path / "store")) as store:
        yield Machines(tmp_path, store)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new.tmp").write_text(text)
    path.with_name("new.tmp").replace(path)


def contents(home):
    files = (path for path in home.rglob("*") if path.is_file() and path.name != ".shared.json")
    return {path.relative_to(home).as_posix(): path.read_text() for path in files}


def test_changes_on_two_machines_both_last(two):
    for name in ("memory/gone.md", "memory/edited.md", "skills/.history/s.jsonl"):
        write(two.a / name, "old\n")
    two.sync()
    for name in ("gone.md", "edited.md"):
        (two.a / "memory" / name).unlink()
    write(two.b / "memory/edited.md", "新")
    write(two.a / "skills/.history/s.jsonl", "old\na\n")
    write(two.b / "skills/.history/s.jsonl", "old\nb\n")
    two.sync()
    assert (
        contents(two.a)
        == contents(two.b)
        == {"memory/edited.md": "新", "skills/.history/s.jsonl": "old\na\nb\n"}
    )


def test_of_two_edits_of_one_file_the_earlier_is_kept_beside_the_later(two):
    names = ("persona.md", "memory/user/facts/a.md")
    for name in names:
        write(two.a / name, "old")
    two.sync()
    for name in names:
        write(two.a / name, "first")
        write(two.b / name, "second")
    two.sync()
    mark = hashlib.sha256(b"first").hexdigest()[:8]
    for root in (two.a, two.b):
        assert [(root / name).read_text() for name in names] == ["second"] * 2
        asides = (f".persona.md.{mark}", f"memory/user/facts/a-{mark}.md")
        assert [(root / name).read_text() for name in asides] == ["first"] * 2


def test_machines_that_share_at_once_lose_nothing(two, tmp_path):
    def learn(number):
        write(tmp_path / str(number) / f"memory/{number}.md", "x")
        two.sync(tmp_path / str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(learn, range(16)))
    two.sync(two.a)
    assert len(contents(two.a)) == 16


def test_keys_indexes_links_and_other_accounts_stay_where_they_are(two):
    for name in ("config.toml", "memory/.index/1.sqlite", "users/li/memory/a.md", "persona.md"):
        write(two.a / name, "x")
    (two.a / "memory/link.md").symlink_to(two.a / "config.toml")
    two.sync(two.a / "users/li", owner="li")
    two.sync()
    assert list(contents(two.b)) == ["persona.md"]


def test_a_tool_arrives_whole_and_keeps_its_notes_when_replaced(two):
    tool, copy = two.a / "toolbox/jq", two.b / "toolbox/jq"
    for name in ("tool.json", "layer/venv/pyvenv.cfg", "layer/venv/run"):
        write(tool / name, "1")
    (tool / "layer/venv/run").chmod(0o755)
    (tool / "layer/venv/python").symlink_to("/opt/in/the/sandbox")
    two.sync()
    assert os.access(copy / "layer/venv/run", os.X_OK)
    assert str((copy / "layer/venv/python").readlink()) == "/opt/in/the/sandbox"
    write(copy / "experience/a.note", "Use -r.")
    write(tool / "tool.json", "2")
    two.sync()
    assert contents(tool) == contents(copy)
    assert ((tool / "experience/a.note").read_text(), (copy / "tool.json").read_text()) == ("Use -r.", "2")
    shutil.rmtree(tool)
    two.sync()
    assert not copy.exists()


def test_joining_another_fleet_or_a_restored_one_deletes_nothing(two):
    write(two.a / "memory/1.md", "x")
    two.sync()
    backup = two.store.record("belongings", "")
    write(two.a / "memory/2.md", "x")
    two.sync()
    two.store.update_record("belongings", "", lambda _: backup)
    two.sync(two.a)
    assert len(contents(two.a)) == 2
    two.store.update_record("belongings", "", lambda _: backup | {"origin": "other", "number": 99})
    two.sync(two.a)
    assert len(contents(two.a)) == 2


@pytest.mark.parametrize("item", ["memory/../config.toml", "config.toml", "/memory/a"])
def test_a_damaged_list_writes_nowhere_else(two, item):
    listed = two.blobs.put(json.dumps({item: two.blobs.put(b"x")}).encode())
    two.store.update_record("belongings", "", lambda _: {"v": 1, "origin": "o", "number": 1, "list": listed})
    with pytest.raises(MilepostError, match="damaged"):
        two.sync(two.a)
    assert contents(two.a) == {}
