"""The `milepost` command with a stopwatch on proof: python -m benchmarks.proof.stopwatch FILE ARGUMENT...

It writes to FILE the seconds spent in proof, less those in which a check was running.
"""

import sys
import time
from pathlib import Path
from typing import Any

from milepost.engine import checks, proving
from milepost.interfaces.cli.main import main
from milepost.proof import strength
from milepost.proof.scratch import Scratch

PROOF = ((proving, "status_of"), (proving, "conclusion"), (strength, "passing_before"), (Scratch, "close"))
CHECKS = ((checks, "run_check"), (Scratch, "passes"))


class Stopwatch:
    """Runs while the innermost of the watched calls is one that counts."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._counting = [False]
        self._since = time.monotonic()

    def watch(self, owner: object, name: str, *, counts: bool) -> None:
        function = getattr(owner, name)

        async def watched(*arguments: Any, **options: Any) -> Any:
            self._lap()
            self._counting.append(counts)
            try:
                return await function(*arguments, **options)
            finally:
                self._lap()
                self._counting.pop()

        setattr(owner, name, watched)

    def _lap(self) -> None:
        now = time.monotonic()
        if self._counting[-1]:
            self.seconds += now - self._since
        self._since = now


if __name__ == "__main__":
    stopwatch, reading = Stopwatch(), Path(sys.argv.pop(1))
    for place in (*PROOF, *CHECKS):
        stopwatch.watch(*place, counts=place in PROOF)
    try:
        main()
    finally:
        reading.write_text(str(stopwatch.seconds))
