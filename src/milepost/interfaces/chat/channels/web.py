"""HTTP for what a platform's SDK leaves out."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import httpx2

from milepost import secrets
from milepost.interfaces.chat.channels.base import Undelivered
from milepost.messages import coded
from milepost.retry_after import retry_after


class Unauthorised(Undelivered):
    """The token is wrong, or has ended."""


class Web:
    def __init__(self, platform: str) -> None:
        # Some platforms take their token in the address, which httpx2 logs.
        logging.getLogger("httpx2").addFilter(without_secrets)
        self._platform = platform
        self._client = httpx2.AsyncClient(timeout=httpx2.Timeout(60, connect=15))

    async def request(self, verb: str, url: str, **content: Any) -> httpx2.Response:
        try:
            return await self._client.request(verb, url, **content)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise unreachable(self._platform, error) from None

    async def download(self, url: str, largest: int, headers: Mapping[str, str] | None = None) -> bytes:
        content = bytearray()
        try:
            async with self._client.stream("GET", url, headers=headers, follow_redirects=True) as response:
                if not response.is_success:
                    raise refusal(self._platform, response.status_code, "", response.headers)
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > largest:
                        raise Undelivered(coded("chat.file_too_large", largest=largest >> 20), final=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise unreachable(self._platform, error) from None
        return bytes(content)

    async def close(self) -> None:
        await self._client.aclose()


def unreachable(platform: str, error: BaseException) -> Undelivered:
    """The error's own text may hold an address with a token."""
    return Undelivered(coded("model.unreachable.chat", platform=platform, name=type(error).__name__))


def refusal(
    platform: str, status: int, detail: object, headers: Mapping[str, str] | None = None
) -> Undelivered:
    return (Unauthorised if status == 401 else Undelivered)(
        coded(
            "chat.refused.status",
            platform=platform,
            status=status,
            detail=f": {str(detail)[:200]}" if detail else "",
            fix=coded("chat.check_token") if status == 401 else "",
        ),
        final=status in (400, 403, 404, 413, 422),
        wait=retry_after(headers),
    )


def without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = secrets.redact(record.getMessage()), ()
    return True
