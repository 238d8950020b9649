import pytest

from milepost.disk import remove_tree, write_whole


def test_locked_folders_do_not_survive_removal(tmp_path):
    inner = tmp_path / "top" / "inner"
    write_whole(inner / "file", b"x")
    inner.chmod(0)
    inner.parent.chmod(0o500)
    remove_tree(inner.parent)
    assert not list(tmp_path.iterdir())


def test_removing_a_link_does_not_unlock_what_it_points_to(tmp_path):
    folders = [tmp_path / "theirs", tmp_path / "theirs" / "inner"]
    for folder in folders:
        folder.mkdir()
        folder.chmod(0o755)
    (tmp_path / "link").symlink_to(folders[0])
    with pytest.raises(OSError):
        remove_tree(tmp_path / "link")
    remove_tree(tmp_path / "link", ignore_errors=True)
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o755, 0o755]


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        write_whole(tmp_path / "taken", b"x")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
