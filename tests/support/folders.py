"""Folders as plain data, to build and to compare."""

import os


def build(folder, contents):
    """Bytes make a file, a string makes a link to it, and a dict makes a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in contents.items():
        if isinstance(value, dict):
            build(folder / name, value)
        elif isinstance(value, str):
            (folder / name).symlink_to(value)
        else:
            (folder / name).write_bytes(value)
    return folder


def contents(path):
    if path.is_symlink():
        return os.fspath(path.readlink())
    if path.is_dir():
        return {child.name: contents(child) for child in path.iterdir()}
    return path.read_bytes()
