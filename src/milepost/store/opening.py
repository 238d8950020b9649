"""Chooses the store and the blobs that the settings ask for."""

from milepost.config import Settings, keys, paths
from milepost.config.host import FleetSettings
from milepost.disk import with_home
from milepost.errors import UsageError
from milepost.messages import coded
from milepost.store.base import Blobs, Store
from milepost.store.blobs import FolderBlobs
from milepost.store.sqlite import SqliteStore


def open_store(settings: Settings) -> Store:
    if not settings.fleet.has_database:
        return SqliteStore(paths.home())
    from milepost.store.postgres import PostgresStore
    from milepost.store.postgres_pool import Database

    return PostgresStore(Database(_database_url(settings.fleet), settings.fleet.connections))


def open_blobs(settings: Settings) -> Blobs:
    place = settings.fleet.storage
    if place and place.startswith("s3://"):
        from milepost.store.s3 import S3Blobs

        return S3Blobs(place, settings.fleet.s3_endpoint)
    if place and not with_home(place).is_dir():
        # Making it here would hide a missing mount, and the files would never reach another machine.
        raise UsageError(coded("store.no_folder", place=place))
    return FolderBlobs((with_home(place) if place else paths.home()) / "blobs")


def _database_url(fleet: FleetSettings) -> str:
    if url := fleet.database or keys.read(fleet.database_env or ""):
        return url
    # Its value is not shown, because a URL is easily put here by mistake.
    raise UsageError(coded("store.no_url"))
