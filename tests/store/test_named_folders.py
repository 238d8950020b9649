import re
from pathlib import Path

import pytest

from milepost.store.named_folders import NamedFolders


def store(folders, text):
    with folders.locked(), folders.staging() as staging:
        (staging / "new").mkdir()
        (staging / "new/mark").write_text(text)
        assert "new" not in folders.names()
        folders.replace("a", staging / "new")


def test_a_crash_between_the_renames_does_not_lose_the_last_version(tmp_path, monkeypatch):
    folders = NamedFolders(tmp_path, "mark", re.compile(r"\w+"))
    store(folders, "one")
    store(folders, "two")
    rename = Path.rename
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "rename", lambda old, new: 1 / 0 if old.name == "new" else rename(old, new))
        store(folders, "three")
    with folders.locked():
        assert folders.names() == ["a"] and (tmp_path / "a/mark").read_text() == "two"
        folders.remove("a")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_removing_a_link_leaves_what_it_points_to(tmp_path):
    folders = NamedFolders(tmp_path / "kept", "mark", re.compile(r"\w+"))
    (tmp_path / "mark").write_text("mine")
    with folders.locked():
        (folders.root / "a").symlink_to(tmp_path)
        folders.remove("a")
    assert folders.names() == [] and (tmp_path / "mark").read_text() == "mine"
