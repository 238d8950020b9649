import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from milepost.store.blobs import FolderBlobs
from milepost.store.sqlite import SqliteStore

NOBODY = 65534


@pytest.fixture(params=["sqlite"])
def open_store(request, tmp_path):
    """Opens another connection to one store. Add an implementation here to give it the conformance suite."""
    connect = {"sqlite": lambda: SqliteStore(tmp_path / "store")}[request.param]
    opened = []

    def open_another():
        opened.append(connect())
        return opened[-1]

    yield open_another
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture(params=["folder"])
def blobs(request, tmp_path):
    return {"folder": lambda: FolderBlobs(tmp_path / "blobs")}[request.param]()


@pytest.fixture
def unprivileged():
    """A context that gives a folder, and in which file permissions bind even when the tests run as root."""

    @contextmanager
    def enter():
        user = os.geteuid()
        with tempfile.TemporaryDirectory() as folder:
            os.chown(folder, user or NOBODY, -1)
            os.seteuid(user or NOBODY)
            try:
                yield Path(folder)
            finally:
                os.seteuid(user)

    return enter
