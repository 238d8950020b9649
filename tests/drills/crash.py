"""Kills the real command at random moments of a multi-milestone run, and resumes it each time."""

import argparse
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from milepost.store.sqlite import SqliteStore
from tests.support.runs import COMMAND, done, model_options, plan, shell, text_of, tool_names, wait_for
from tests.support.scripted import ScriptedServer, call, calls, say

MILESTONES = (1, 2, 3)


def model(marker):
    """Decides from the request alone, and never asks twice for an effect."""

    def effect(name):
        return shell(f"sleep 0.02; echo {name} >> effects; sleep 0.02")

    def reply(body):
        if "plan" in tool_names(body):
            return plan(*(f"test -f done{number}" for number in MILESTONES))
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        if helping := re.fullmatch(r"Help (\d)", body["messages"][1]["content"]):
            return say("Helped.") if turn else effect(f"{helping[1]}-helper")
        number = re.search(r"Your milestone: (\d)", text_of(body))[1]
        steps = [
            shell(f"exec -a {marker} sleep 1000", background=True),
            effect(f"{number}-a"),
            calls(effect(f"{number}-b"), effect(f"{number}-c")),
            call("task", prompt=f"Help {number}"),
        ]
        return steps[turn] if turn < len(steps) else calls(shell(f"touch done{number}"), done())

    return reply


def processes_naming(*words):
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if any(word.encode() in entry.read_bytes() for word in words):
                found.append(entry.parent.name)
    return found


def kill_at_random(process, chance):
    """Mostly just after some event, so that a slow machine does not spend every kill on start-up."""
    if chance.random() < 0.1:
        time.sleep(chance.uniform(0, 0.6))
    else:
        for _ in range(chance.randint(1, 18)):
            process.stdout.readline()
        time.sleep(chance.choice([0, chance.uniform(0, 0.003), chance.uniform(0, 0.06)]))
    process.kill()
    process.communicate()


def one_run(folder, chance, kills_wanted):
    home, marker, counts = folder / "home", f"job-{folder.name}", Counter(runs=1)
    store = SqliteStore(home)
    with ScriptedServer(model(marker), keep_requests=False) as server:
        while not (runs := store.runs()) or runs[0].status != "done":
            start = [
                "run",
                "Go",
                *model_options(server),
                "--workspace",
                folder / "work",
                "--approve",
                "never",
            ]
            process = subprocess.Popen(
                [*COMMAND, *(["resume", runs[0].id] if runs else start), "--json"],
                env=os.environ | {"MILEPOST_HOME": str(home)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
            )
            if counts["kills"] < kills_wanted:
                kill_at_random(process, chance)
            else:
                process.communicate()
            assert process.returncode in (0, -9), f"exit code {process.returncode}"
            counts["kills"] += process.returncode == -9
            wait_for(lambda: not processes_naming(marker, str(folder)), 20)
    events = list(store.events(runs[0].id))
    commands = {e.call: e.arguments.get("command", "") for e in events if e.type == "tool_started"}
    outcomes = {commands[e.call]: e.outcome for e in events if e.type == "tool_finished"}
    effects = Counter((folder / "work" / "effects").read_text().split())
    for name in (f"{number}-{part}" for number in MILESTONES for part in ("a", "b", "c", "helper")):
        outcome = next(outcome for command, outcome in outcomes.items() if f"echo {name} " in command)
        assert effects[name] in {"ok": (1,), "unknown": (0, 1)}[outcome], (name, outcome, effects)
    assert events[-1].verified, events[-1]
    unknown = sum(e.type == "tool_finished" and e.outcome == "unknown" for e in events)
    assert unknown <= sum(e.type == "notice" and "unknown" in e.text for e in events)
    lost = server.count - events[-1].usage.steps
    assert lost <= counts["kills"], "a finished model call was asked for again"
    return counts + Counter(
        {"effects": effects.total(), "unknown outcomes": unknown, "requests cut off": lost}
    )


def drill(kills, seed):
    chance, totals = random.Random(seed), Counter()
    while totals["kills"] < kills:
        with tempfile.TemporaryDirectory(prefix="crash-drill-") as folder:
            totals += one_run(Path(folder), chance, kills - totals["kills"])
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    figures = ", ".join(f"{count} {name}" for name, count in drill(**vars(parser.parse_args())).items())
    print(f"{figures}. Every run finished verified, no effect was doubled, no process was left.")
