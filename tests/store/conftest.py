import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from milepost.store.blobs import FolderBlobs
from milepost.store.postgres import PostgresStore
from milepost.store.postgres_pool import Database
from milepost.store.s3 import S3Blobs
from milepost.store.sqlite import SqliteStore
from tests.support.services import S3, Postgres

NOBODY = 65534


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(params=["sqlite", "postgres"])
def open_store(request, tmp_path):
    """Opens another connection to one store. Add an implementation here to give it the conformance suite."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    opened = []

    def open_another():
        opened.append(PostgresStore(Database(url)) if url else SqliteStore(tmp_path / "store"))
        return opened[-1]

    yield open_another
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def blobs(tmp_path):
    return FolderBlobs(tmp_path / "blobs")


@pytest.fixture(params=["folder", "s3"])
def any_blobs(request, blobs):
    if request.param == "folder":
        return blobs
    server = request.getfixturevalue("s3")
    return S3Blobs(server.new_place(), server.endpoint)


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
