"""Posts a request and streams its events, with retries, a timeout and word of any waiting."""

import asyncio
import json
import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from milepost.events import Delta
from milepost.guest.text.loopback import is_loopback
from milepost.messages import coded
from milepost.models.base import OnDelta
from milepost.models.endpoint import Endpoint
from milepost.models.failures import Failure, Silence, Throttled, classify, tidy
from milepost.models.wire import Reader, StreamError

T = TypeVar("T")
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120.0
NOTICE_EVERY = 10.0
_MOST_SILENCES = 3
_LARGEST_EVENT = 64 << 20


class Transport:
    def __init__(self, endpoint: Endpoint, headers: dict[str, str]) -> None:
        self._endpoint = endpoint
        self._headers = {"content-type": "application/json", "user-agent": "milepost", **headers}
        self._client: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def retrying(self, once: Callable[[], Awaitable[T]], on_delta: OnDelta) -> T:
        """The result of the first attempt that does not fail."""
        retries = self._endpoint.settings.retries
        attempt = silences = 0
        while True:
            try:
                return await once()
            except Failure as failure:
                # Five of the usual pauses would not outlast a minute.
                first = FIRST_PAUSE * (8 if isinstance(failure, Throttled) else 1)
                backoff = min(first * 2 ** min(attempt, 10), 30) * random.uniform(0.75, 1)
                pause = backoff if failure.wait is None else failure.wait
                attempt += 1
                silences += isinstance(failure, Silence)
                if not failure.retry or attempt > retries or silences >= _MOST_SILENCES:
                    raise
                if pause > LONGEST_PAUSE:
                    raise Failure(
                        "outage", coded("model.long_pause", failure=failure, pause=f"{pause:.0f}")
                    ) from None
                on_delta(
                    Delta(
                        kind="status",
                        text=coded(
                            "model.retry",
                            cause=failure.cause,
                            attempt=attempt,
                            most=retries,
                            seconds=f"{pause:.1f}",
                        ),
                    )
                )
            await asyncio.sleep(pause)

    async def send(self, url: str, body: bytes, reader: Reader, on_delta: OnDelta) -> None:
        """One attempt. Raises Failure unless the reader reaches its end marker."""
        endpoint = self._endpoint
        cause, sent = coded("model.broke_off", model=endpoint.name), True
        try:
            async with asyncio.timeout(None) as deadline:
                watch = _Watch(endpoint, deadline, on_delta)
                try:
                    await self._stream(url, body, reader, watch)
                finally:
                    watch.stop()
        except TimeoutError:
            if not reader.ended:
                cause = coded("model.silent", model=endpoint.name, seconds=f"{endpoint.settings.timeout:g}")
                advice = coded("model.silent.advice", cause=cause)
                raise Silence("outage", advice, retry=True, billed=True, cause=cause) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause, sent = (
                coded(
                    "model.unreachable", host=endpoint.host, detail=tidy(str(error) or "timed out", endpoint)
                ),
                False,
            )
        except httpx2.RequestError as error:
            cause = coded(
                "model.broke_off.detail",
                model=endpoint.name,
                detail=tidy(str(error) or type(error).__name__, endpoint),
            )
        if reader.failure:
            failure = classify(endpoint, None, reader.failure, {})
            failure.billed, failure.retry = True, failure.kind in ("outage", "request")
            raise failure
        if not reader.ended:
            advice = (
                coded("model.broke_off.advice", cause=cause)
                if sent
                else coded("model.unreachable.advice", cause=cause)
            )
            raise Failure("outage", advice, retry=True, billed=sent, cause=cause)

    async def is_ollama(self, root: str) -> bool | None:
        """None when the server cannot be reached."""
        try:
            response = await self._connect().get(f"{root}/version", timeout=20)
        except httpx2.RequestError:
            return None
        answer = _parse(response.content)
        return isinstance(answer, dict) and "version" in answer

    async def _stream(self, url: str, body: bytes, reader: Reader, watch: "_Watch") -> None:
        async with self._connect().stream("POST", url, content=body) as response:
            if not response.is_success:
                error = _parse(await response.aread())
                raise classify(self._endpoint, response.status_code, error, response.headers)
            if "ndjson" in response.headers.get("content-type", ""):
                # Not `aiter_lines`, which also splits at separators that JSON leaves unescaped.
                rest = ""
                async for text in response.aiter_text():
                    *lines, rest = (rest + text).split("\n")
                    for line in lines:
                        self._feed(reader, line, retry=True)
                        watch.heard(last=reader.closed)
                self._feed(reader, rest, retry=True)
                return
            if "text/event-stream" not in response.headers.get("content-type", ""):
                whole = (await response.aread()).decode(errors="replace")
                self._feed(reader, whole, retry=False)
                return
            # Reading on past the end marker is what lets the connection be used again.
            async for event in httpx2.EventSource(response, max_event_size=_LARGEST_EVENT):
                if not reader.closed:
                    self._feed(reader, event.data, retry=True)
                    watch.heard(last=reader.closed)

    def _feed(self, reader: Reader, data: str, *, retry: bool) -> None:
        try:
            reader.feed(data)
        except StreamError as failed:
            raise classify(self._endpoint, None, failed.error, {}) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = coded(
                "model.unreadable", host=self._endpoint.host, reply=tidy(data, self._endpoint)[:100]
            )
            billed = retry or data.lstrip().startswith("{")
            raise Failure(
                "outage" if retry else "request",
                coded("model.unreadable.advice", cause=cause),
                retry=retry,
                billed=billed,
                cause=cause,
            ) from None

    def _connect(self) -> httpx2.AsyncClient:
        if self._client is None:
            address = urlsplit(self._endpoint.url)
            try:
                self._client = httpx2.AsyncClient(
                    headers=self._headers,
                    # Redirects are not followed, so an http address need not load any certificates.
                    verify=address.scheme == "https",
                    trust_env=address.scheme == "https" or not is_loopback(address.hostname),
                    timeout=httpx2.Timeout(None, connect=20),
                    limits=httpx2.Limits(max_connections=None, keepalive_expiry=60),
                )
            except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
                cause = f"Cannot set up a connection: {tidy(error, self._endpoint)}"
                raise Failure("request", coded("model.bad_proxy", cause=cause)) from None
        return self._client


def _parse(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace")


class _Watch:
    """Reports silence, and ends the attempt after too much. Keep-alive comments do not count as speech."""

    def __init__(self, endpoint: Endpoint, deadline: asyncio.Timeout, on_delta: OnDelta) -> None:
        self._endpoint = endpoint
        self._deadline = deadline
        self._on_delta = on_delta
        self._loop = asyncio.get_running_loop()
        self._heard = self._loop.time()
        self._timer = self._loop.call_later(min(NOTICE_EVERY, endpoint.settings.timeout), self._check)

    def heard(self, *, last: bool) -> None:
        self._heard = self._loop.time()
        if last and not self._deadline.expired():
            self.stop()
            self._deadline.reschedule(self._heard + 1)

    def stop(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        silent = self._loop.time() - self._heard
        left = self._endpoint.settings.timeout - silent
        if left <= 0:
            self._deadline.reschedule(self._loop.time())
            return
        self._timer = self._loop.call_later(min(NOTICE_EVERY, left), self._check)
        if silent >= NOTICE_EVERY * 0.99:
            self._on_delta(
                Delta(
                    kind="status",
                    text=coded("model.waiting", model=self._endpoint.name, seconds=f"{silent:.0f}"),
                )
            )
