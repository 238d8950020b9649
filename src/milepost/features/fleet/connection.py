"""The way to Temporal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.client import Client
from temporalio.service import RPCError

from milepost import secrets
from milepost.config import keys
from milepost.config.host import FleetSettings
from milepost.errors import MilepostError, UsageError


async def connect(fleet: FleetSettings) -> Client:
    if not fleet.temporal:
        raise UsageError(
            "There is no fleet in the config. Set fleet.temporal, fleet.database and fleet.storage."
        )
    key = None
    if fleet.temporal_api_key_env:
        if not (key := keys.read(fleet.temporal_api_key_env)):
            raise UsageError("The variable that fleet.temporal_api_key_env names is not set. Set it.")
        secrets.protect(key)
    try:
        return await Client.connect(
            fleet.temporal, namespace=fleet.namespace, api_key=key, tls=fleet.temporal_tls or bool(key)
        )
    except (RuntimeError, ValueError):
        raise MilepostError(
            f"Cannot connect to Temporal at {fleet.temporal}. Start it, or mend fleet.temporal (HOST:PORT)."
        ) from None


@contextmanager
def temporal_errors(fleet: FleetSettings) -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        cause = " ".join(error.message.split()).rstrip(".")
        raise MilepostError(
            f"Temporal at {fleet.temporal} failed: {cause}. Check the server and fleet.namespace."
        ) from None
