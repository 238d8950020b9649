"""Diffs of long files."""

import random
import subprocess

import pytest

from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.reports import diffs
from milepost.store.trees import Change, Entry

LINES = [f"{n},华北,{n * 7919}\n" for n in range(60_000)]


@pytest.fixture
def diff():
    engine = Engine(validate({}, "test"))

    def between(old, new, language="en"):
        texts = ("".join(lines).encode() for lines in (old, new))
        entries = (Entry("file", engine.blobs.put(text), size=len(text)) for text in texts)
        return diffs.file_diff(engine.blobs, Change("a", "changed", *entries), language)

    yield between
    engine.store.close()


def test_a_few_changes_to_a_file_over_a_megabyte_are_shown_alone(diff):
    lines = diff(LINES, [*LINES[:5], *LINES[6:], "end"]).splitlines()
    assert [line for line in lines[2:] if line[0] in "+-"] == ["-5,华北,39595", "+end"]


def test_any_whole_diff_of_a_long_file_applies(diff, tmp_path, monkeypatch):
    monkeypatch.setattr(diffs, "_LARGEST", 0)
    monkeypatch.setattr(diffs, "_start", lambda blobs, entry: blobs.get(entry.digest))
    chance = random.Random(1)
    for _ in range(60):
        old, new = (chance.choices(["a\n"] * 6 + ["b\n", "c\n", "d"], k=chance.randrange(40)) for _ in "12")
        (tmp_path / "a").write_text("".join(old))
        subprocess.run(["git", "apply"], input=diff(old, new), text=True, cwd=tmp_path, check=True)
        assert (tmp_path / "a").read_text() == "".join(new)


def test_a_diff_that_is_cut_says_so_and_is_no_patch(diff):
    _, cut, *lines = diff(LINES, random.Random(1).sample(LINES, len(LINES))).splitlines()
    assert "first 1,000 lines of the diff" in cut
    assert len(lines) == 1000 and all(line.startswith("  ") for line in lines)
    one_line = diff(["x" * 2_000_000], ["y" * 2_000_000], "zh")
    assert "前 500 个字符" in one_line and len(one_line) < 2000


def test_the_place_where_reading_stops_is_not_taken_for_a_change(diff, monkeypatch):
    monkeypatch.setattr(diffs, "_MOST_LINES_READ", 100)
    _, cut, *lines = diff(LINES, ["new\n", *LINES]).splitlines()
    assert "first 100 lines of the file" in cut and [line for line in lines if line[2] in "+-"] == ["  +new"]
