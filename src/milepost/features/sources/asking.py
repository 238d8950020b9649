"""Starts a worker for one job, and turns its faults into sentences."""

from __future__ import annotations

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from milepost import secrets
from milepost.errors import MilepostError, MissingExtra
from milepost.events import Json
from milepost.features.sources import drivers
from milepost.features.sources.drivers.base import Table
from milepost.features.sources.registry import Source
from milepost.messages import coded
from milepost.text import brief

_PIECE = 8 << 20
_TO_DESCRIBE, _TO_STOP = 30, 15


class SourceError(MilepostError):
    pass


class NotAQuery(SourceError):
    pass


@dataclass(frozen=True)
class Catalogue:
    dialect: str
    tables: list[Table]


class Worker:
    def __init__(self, source: Source, job: Json) -> None:
        self._source = source
        self._job = source.model_dump(include={"url", "timeout", "max_rows"}) | job
        # -P keeps the working folder, where a model may have written, off the path. In a session of its own
        # the process outlives Ctrl-C for long enough to tell the server.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def answer(self) -> Json:
        self._input.write(json.dumps(self._job | {"password": self._source.password()}).encode() + b"\n")
        self._input.flush()
        line = self._output.readline()
        if not line.endswith(b"\n"):
            raise self._ended()
        answer: Json = json.loads(line)
        if "fault" in answer:
            raise self._error(answer["fault"], brief(secrets.redact(answer["cause"]), 1000))
        return answer

    def piece(self) -> bytes:
        """The snapshot's next bytes. There are none only once all of it has come."""
        data: bytes = self._output.read(_PIECE)
        if not data and self._process.wait():
            raise self._ended()
        return data

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()
        try:
            self._process.wait(_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._output.close()

    def _ended(self) -> SourceError:
        return SourceError(coded("source.crashed", name=self._source.name, status=self._process.wait()))

    def _error(self, fault: str, cause: str) -> MilepostError:
        name, scheme = self._source.name, self._source.url.partition(":")[0]
        match fault:
            case "write":
                return NotAQuery(coded("source.not_a_query", name=name))
            case "extra" if scheme in drivers.OURS:
                return MissingExtra(coded("source.needs", name=name), drivers.OURS[scheme])
            case "powerful":
                return SourceError(coded("source.too_powerful", name=name))
            case "rows":
                return SourceError(
                    coded("source.too_many_rows", name=name, rows=f"{self._job['max_rows']:,}")
                )
            case "timeout":
                return SourceError(coded("source.too_slow", name=name, seconds=f"{self._job['timeout']:g}"))
            case "unreachable":
                return SourceError(coded("source.unreachable", name=name, cause=cause))
        return SourceError(coded("source.failed", name=name, cause=cause))


@contextmanager
def working(source: Source, job: Json) -> Iterator[Worker]:
    worker = Worker(source, job)
    try:
        yield worker
    finally:
        worker.stop()


@asynccontextmanager
async def working_aside(source: Source, job: Json) -> AsyncIterator[Worker]:
    """Call the worker in a thread. Leaving, as on a stop, ends the statement and frees that thread."""
    worker = Worker(source, job)
    try:
        yield worker
    finally:
        await asyncio.shield(asyncio.to_thread(worker.stop))


async def ask(source: Source, job: Json) -> Json:
    async with working_aside(source, job) as worker:
        return await asyncio.to_thread(worker.answer)


def catalogue(source: Source) -> Catalogue:
    with working(source, {"do": "tables", "timeout": _TO_DESCRIBE}) as worker:
        answer = worker.answer()
    return Catalogue(answer["dialect"], [Table(**each) for each in answer["tables"]])
