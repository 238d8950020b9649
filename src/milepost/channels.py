"""All that a channel of your own needs: see docs/contributing.md."""

from milepost.config.host import ChannelSettings
from milepost.interfaces.chat.channels.base import (
    Attachment,
    Channel,
    Incoming,
    Post,
    Receive,
    Undelivered,
    credential,
)

__all__ = [
    "Attachment",
    "Channel",
    "ChannelSettings",
    "Incoming",
    "Post",
    "Receive",
    "Undelivered",
    "credential",
]
