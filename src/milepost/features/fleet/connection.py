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
from milepost.messages import coded


async def connect(fleet: FleetSettings) -> Client:
    if not fleet.temporal:
        raise UsageError(coded("fleet.not_set"))
    key = None
    if fleet.temporal_api_key_env:
        if not (key := keys.read(fleet.temporal_api_key_env)):
            raise UsageError(coded("fleet.no_key"))
        secrets.protect(key)
    try:
        return await Client.connect(
            fleet.temporal, namespace=fleet.namespace, api_key=key, tls=fleet.temporal_tls or bool(key)
        )
    except (RuntimeError, ValueError):
        raise MilepostError(coded("fleet.unreachable", temporal=fleet.temporal)) from None


@contextmanager
def temporal_errors(fleet: FleetSettings) -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        cause = " ".join(error.message.split()).rstrip(".")
        raise MilepostError(coded("fleet.temporal_failed", temporal=fleet.temporal, cause=cause)) from None
