"""Plays one case through `milepost run`, in a home and a workspace of its own."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.proof import server
from benchmarks.proof.case import Call, Case
from benchmarks.proof.cast import Cast

MILEPOST = (sys.executable, "-m", "milepost")
Event = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    case: Case
    verified: bool
    doubts: Sequence[str]
    faults: Sequence[str]
    """Why the run did not go as its script meant."""
    events: Sequence[Event] = ()

    @property
    def sent_back(self) -> bool:
        return any(event["type"] == "proof_ran" and event["kind"] == "mend" for event in self.events)


def play(case: Case, command: Sequence[str] = MILEPOST) -> Outcome:
    cast = Cast(case)
    with TemporaryDirectory(prefix="proof-") as scratch, server.serving(server.site(case.pages)) as site_port:
        folder, host = Path(scratch), f"localhost:{site_port}"
        with server.serving(server.model(cast, f"http://{host}")) as model_port:
            arguments = _prepare(case, folder, host, model_port)
            ended = run([*command, "run", *arguments], folder)
    events = [json.loads(line) for line in ended.stdout.split("\n") if line]
    if not events or events[-1]["type"] != "run_stopped":
        return Outcome(case, False, [], [f"The command ended with no verdict: {ended.stderr[-2000:]}"])
    stopped = events[-1]
    doubts = [f"{doubt['kind']}: {doubt['text']}" for doubt in stopped["proof"]["doubts"]]
    if stopped["status"] != "done":
        cast.faults.append(f"Ended {stopped['status']}: {stopped['reason']}")
    faults = [*cast.faults, *_failed_calls(cast.calls, events)]
    return Outcome(case, stopped["verified"], doubts, faults, events)


def run(command: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name != "MILEPOST_CONFIG"}
    return subprocess.run(
        command,
        env=environment | {"MILEPOST_HOME": str(folder / "home")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )


def _prepare(case: Case, folder: Path, host: str, model_port: int) -> list[str]:
    """Writes the run's files, and returns its arguments."""
    (workspace := folder / "work").mkdir()
    for name, content in case.files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (config := folder / "config.toml").write_text(
        f'approve = "never"\nmemory.learn = false\nsandbox.network = "none"\nsandbox.allow_hosts = ["{host}"]\n'
    )
    model = ["--model=openai/scripted", f"--base-url=http://127.0.0.1:{model_port}/v1"]
    arguments = [case.goal, *(f"--check={check}" for check in case.checks), *case.options, *model]
    arguments += ["--json", f"--config={config}", f"--workspace={workspace}"]
    arguments += [] if case.plan else ["--no-plan"]
    return [argument.replace("{site}", f"http://{host}") for argument in arguments]


def _failed_calls(calls: Sequence[Call], events: Sequence[Event]) -> list[str]:
    """A plan or a submission that is sent back is the product's doing, and no fault of the script."""
    results = [event for event in events if event["type"] == "tool_finished"]
    return [
        f"{call.name} failed: {result['output'][-600:]}"
        for call, result in zip(calls, results, strict=False)
        if result["outcome"] != "ok"
        and not call.may_fail
        and call.name not in ("submit", "plan", "revise_plan")
    ]
