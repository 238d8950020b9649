"""A run's events as they may leave the machine."""

from collections.abc import Iterator

from milepost import secrets
from milepost.events import Event
from milepost.store.base import Store


def clean_events(store: Store, run: str) -> Iterator[Event]:
    """The log has no known secret. This also takes out what merely looks like one."""
    for event in store.events(run):
        yield type(event).model_validate(secrets.redact_json(event.model_dump(), by_shape=True))
