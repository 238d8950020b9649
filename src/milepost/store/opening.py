"""Chooses the store and the blobs that the settings ask for."""

from milepost.config import Settings, paths
from milepost.store.base import Blobs, Store
from milepost.store.blobs import FolderBlobs
from milepost.store.sqlite import SqliteStore


def open_store(settings: Settings) -> Store:
    return SqliteStore(paths.home())


def open_blobs(settings: Settings) -> Blobs:
    return FolderBlobs(paths.home() / "blobs")
