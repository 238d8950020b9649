"""The process that holds one connection for one job.

It reads the job as a line of JSON, and answers with one, which a saved snapshot's bytes follow. When its input
closes, because the run was stopped or killed, it ends the statement on the server and exits.
"""

from __future__ import annotations

import gc
import json
import os
import select
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import IO, Any

from milepost.features.sources import drivers
from milepost.features.sources.drivers.base import BATCH, Driver, IsAWrite, Refused, TooPowerful

Json = dict[str, Any]
SHOWN_ROWS = 50
_LONGEST_CELL = 200


class _Job:
    def __init__(self, job: Json, output: IO[bytes]) -> None:
        self._job, self._output = job, output
        self._driver: Driver | None = None
        self._answering = threading.Lock()
        self._answered = False

    def watch(self) -> None:
        left = select.select([sys.stdin], [], [], self._job["timeout"])[0]
        if not left:
            with self._answering:
                if not self._answered:
                    self._end({"fault": "timeout" if self._driver else "unreachable", "cause": "timed out"})
            select.select([sys.stdin], [], [])
        self._end(None)

    def do(self) -> None:
        with ExitStack() as stack:
            try:
                answer, send = self._work(stack)
            except Exception as error:
                with self._answering:
                    self._end(self._fault(error))
                return
            with self._answering:
                self._answered = True
                self._say(answer)
            if send:
                send(self._output)
            self._output.flush()

    def _work(self, stack: ExitStack) -> tuple[Json, Callable[[IO[bytes]], None] | None]:
        job = self._job
        kind = drivers.driver_for(job["url"].partition(":")[0])
        driver = kind(job["url"], job["password"], writing=job["do"] == "write", timeout=job["timeout"])
        self._driver = driver
        if job["do"] == "tables":
            with closing(driver):
                return {"dialect": driver.dialect, "tables": list(map(asdict, driver.tables()))}, None
        query = job["query"].rstrip("; \t\r\n")
        if job["do"] == "write":
            with closing(driver):
                return {"changed": driver.write(query, job["parameters"])}, None
        time = datetime.now(UTC).isoformat(timespec="seconds")
        rows = driver.read(query, job["parameters"])
        if job["do"] == "try":
            next(iter(rows.batches), None)
            with self._answering:
                self._end({})
        from milepost.features.sources.spool import Spool

        names = Counter(each.name for each in rows.columns)
        if job["format"] and (twice := [name for name, count in names.items() if count > 1]):
            raise Refused(f"Two columns are named {twice[0]}. Give each its own name with AS.")
        spool = Spool(rows.columns, stack.enter_context(tempfile.TemporaryFile(dir=job["folder"])))  # noqa: SIM115
        complete = True
        for batch in rows.batches:
            spool.add(batch)
            if job["format"] and spool.rows > job["max_rows"]:
                raise _TooManyRows
            if not job["format"] and len(batch) >= BATCH:
                complete = False
                break
        if complete:
            driver.close()
        answer = {
            "time": time,
            "rows": spool.rows,
            "complete": complete,
            "columns": [{"name": each.name, "type": each.type} for each in rows.columns],
            "stored_as": list(map(str, spool.types())),
            "head": [list(map(_shortened, row)) for row in spool.head(SHOWN_ROWS)],
        }
        if not complete:
            with self._answering:
                self._end(answer)
        self._driver = None
        return answer, {".csv": spool.write_csv, ".parquet": spool.write_parquet}.get(job["format"])

    def _fault(self, error: Exception) -> Json:
        known = {
            IsAWrite: "write",
            TooPowerful: "powerful",
            _TooManyRows: "rows",
            ModuleNotFoundError: "extra",
        }
        fault = known.get(type(error), "failed" if self._driver else "unreachable")
        return {"fault": fault, "cause": str(error) or type(error).__name__}

    def _end(self, answer: Json | None) -> None:
        """Exits at once, since closing a connection in good order would first read all the rows that are left."""
        with suppress(Exception):
            if self._driver:
                self._driver.cancel()
        with suppress(OSError):
            if answer is not None:
                self._say(answer)
        os._exit(0 if answer is not None else 1)

    def _say(self, answer: Json) -> None:
        self._output.write(json.dumps(answer).encode() + b"\n")
        self._output.flush()


class _TooManyRows(Exception):
    pass


def _shortened(cell: str | None) -> str | None:
    return f"{cell[:_LONGEST_CELL]}…" if cell and len(cell) > _LONGEST_CELL else cell


def main() -> None:
    gc.disable()  # Rows hold no cycles, and there are millions to look through.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a driver prints must not get into the snapshot.
    job = _Job(json.loads(sys.stdin.buffer.readline()), output)
    threading.Thread(target=job.watch, daemon=True).start()
    job.do()
    os._exit(0)


if __name__ == "__main__":
    main()
