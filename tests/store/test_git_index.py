import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.store.git_index import read_index, write_index
from tests.support.folders import build
from tests.support.repositories import git, repository

FILES = {"a": b"1", "数据": {"x" * 200: b"2", "x" * 199 + "y": b"3", "z": b""}, "link": "a"}


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
@pytest.mark.parametrize("version", [2, 4])
def test_git_finds_the_same_in_an_index_that_was_read_and_written(tmp_path, version, hashing):
    repository(tmp_path, FILES, f"--object-format={hashing}")
    build(tmp_path, {"intended": b"", "a": b"2"})
    git(tmp_path, "add -N intended")
    git(tmp_path, f"update-index --assume-unchanged --index-version {version} link")
    before, file = [git(tmp_path, each) for each in ("ls-files -sv", "status -s")], tmp_path / ".git/index"
    file.write_bytes(write_index(read_index(file.read_bytes()).entries))
    assert [git(tmp_path, each) for each in ("ls-files -sv", "status -s")] == before
    git(tmp_path, "fsck")
    git(tmp_path, "update-index --split-index")
    assert not read_index(file.read_bytes()).whole


@given(st.integers(0, 100), st.binary(max_size=8), st.integers(0, 200))
def test_a_damaged_index_never_raises(at, noise, length):
    data = write_index({(b"a/b", 0): (0o100644, bytes(20), 0, 0)})
    index = read_index((data[:at] + noise + data[at + len(noise) :])[:length])
    assert index is None or len(index.entries) <= 1
