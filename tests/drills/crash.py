"""Kills the real command at random moments of a run, its proof, its import and its undo, and goes on each time."""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from milepost.store.sqlite import SqliteStore
from tests.support.folders import build, contents
from tests.support.runs import (
    COMMAND,
    done,
    milepost,
    model_options,
    plan,
    shell,
    text_of,
    tool_names,
    wait_for,
)
from tests.support.scripted import ScriptedServer, call, calls, say

MILESTONES = (1, 2, 3)
CHECKS = [f"grep -qx {5050 * number} total{number}" for number in MILESTONES]
GIVEN = {
    "numbers": "".join(f"{number}\n" for number in range(1, 101)).encode(),
    **{folder: {str(number): f"{folder} {number}\n".encode() for number in range(100)} for folder in "ab"},
}
KILLS_PER_RUN = {"work": 8, "proof": 4, "import": 3, "undo": 3}
"""At most, so that every phase gets its share. A kill is counted where it lands, not where it was aimed."""
PHASES = ("start-up", *KILLS_PER_RUN, "exit")
LAST_WORDS = "All is done."


def model(marker):
    """Decides from the request alone, and never asks twice for an effect."""

    def effect(name):
        return shell(f"sleep 0.02; echo {name} >> effects; sleep 0.02")

    def reply(body):
        if "plan" in tool_names(body):
            return plan(*CHECKS)
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        if helping := re.fullmatch(r"Help (\d)", body["messages"][1]["content"]):
            return say("Helped.") if turn else effect(f"{helping[1]}-helper")
        number = int(re.search(r"Your milestone: (\d)", text_of(body))[1])
        steps = [
            shell(f"exec -a {marker} sleep 1000", background=True),
            effect(f"{number}-a"),
            calls(effect(f"{number}-b"), effect(f"{number}-c")),
            call("task", prompt=f"Help {number}"),
        ]
        if turn < len(steps):
            return steps[turn]
        if any("WRITTEN" in str(m["content"]) for m in body["messages"] if m["role"] == "tool"):
            return done(LAST_WORDS if number == MILESTONES[-1] else "Done.")
        # This can be repeated. It also changes, removes and adds enough files for a kill to land in their undo.
        return shell(
            f"awk '{{sum += $1 * {number}}} END {{print sum}}' numbers > total{number}"
            f" && for n in $(seq {number} 3 99); do echo changed $n > a/$n; rm -f b/$n; echo new $n > b/new$n; done"
            " && echo written | tr a-z A-Z"
        )

    return reply


def processes_naming(*words):
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if any(word.encode() in entry.read_bytes() for word in words):
                found.append(entry.parent.name)
    return found


def is_last_submit(event):
    ending = event.get("data", {}).get("ending", {})
    return event["type"] == "tool_finished" and ending.get("summary") == LAST_WORDS


class Round:
    """One run, its import into another home and its undo."""

    def __init__(self, folder, chance, kills):
        self.folder, self.chance, self.most_kills = folder, chance, kills
        self.home, self.work = folder / "home", build(folder / "work", GIVEN)
        self.counts, self.aimed = Counter(runs=1), Counter()

    def drive(self, store):
        marker = f"job-{self.folder.name}"
        with ScriptedServer(model(marker), keep_requests=False) as server:
            start = ["run", "Go", *model_options(server), "--workspace", self.work, "--approve", "never"]
            start += ["--check", " && ".join(CHECKS)]
            while (phase := self.phase(store)) != "exit":
                before = self.log(store)
                process = self.start(self.home, *(["resume", "last"] if before else start), "--json")
                if phase == "work" and self.may_kill("work"):
                    self.kill_after_some_events(process, 18)
                elif self.may_kill("proof"):
                    while phase == "work" and (line := process.stdout.readline()):
                        phase = "proof" if is_last_submit(json.loads(line)) else phase
                    self.kill_after_some_events(process, 2)
                if self.was_killed(process):
                    self.count("start-up" if self.log(store) == before else self.phase(store))
                assert self.log(store)[: len(before)] == before, "a logged event was lost"
                wait_for(lambda: not processes_naming(marker, str(self.folder)), 20)
        self.check_run(self.log(store), server.count)

    def check_run(self, log, requests):
        def of(kind):
            return [event for event in log if event["type"] == kind]

        commands = {e["call"]: e["arguments"].get("command", "") for e in of("tool_started")}
        outcomes = {commands[e["call"]]: e["outcome"] for e in of("tool_finished")}
        effects = Counter((self.work / "effects").read_text().split())
        for name in (f"{number}-{part}" for number in MILESTONES for part in ("a", "b", "c", "helper")):
            outcome = next(outcome for command, outcome in outcomes.items() if f"echo {name} " in command)
            assert effects[name] in {"ok": (1,), "unknown": (0, 1)}[outcome], (name, outcome, effects)
        (stop,) = of("run_stopped")
        assert stop["verified"], stop
        assert len(of("milestone_finished")) == len(MILESTONES)
        proofs = Counter((e["kind"], e["key"]) for e in of("proof_ran") if e["key"])
        assert set(proofs.values()) <= {1}, ("a proof was logged twice", proofs)
        # Proof spoils files to see a check fail, and must do so only in its own copy.
        subprocess.run(" && ".join(CHECKS), shell=True, cwd=self.work, check=True)
        assert contents(self.work / "numbers") == GIVEN["numbers"]
        unknown = sum(e["outcome"] == "unknown" for e in of("tool_finished"))
        assert unknown <= sum("unknown" in e["text"] for e in of("notice"))
        lost = requests - stop["usage"]["steps"]
        assert lost <= self.counts["kills"], "a finished model call was asked for again"
        self.counts.update(
            {
                "effects": effects.total(),
                "proofs": proofs.total(),
                "unknown outcomes": unknown,
                "requests cut off": lost,
            }
        )

    def import_elsewhere(self, store):
        other, bundle, log = self.folder / "other", self.folder / "run.zip", self.log(store)
        self.command(self.home, "export", "last", "--with-inputs", "-o", bundle)
        with closing(SqliteStore(other)) as copy:
            while not copy.runs():
                self.kill_while_locked("import", other / "locks" / "import", "import", bundle)
            assert [(e["seq"], e["type"]) for e in self.log(copy)] == [(e["seq"], e["type"]) for e in log]
        assert contents(other / "runs" / log[0]["run"] / "workspace") == contents(self.work)
        assert self.command(other, "diff", "last") == self.command(self.home, "diff", "last")

    def undo(self, store):
        build(self.work, later := {"mine": b"Written after the run\n"})
        before, lock = contents(self.work), self.home / "locks" / f"{store.runs()[0].id}.claim"
        while self.kill_while_locked("undo", lock, "undo", "last", "--force"):
            self.counts["undos cut halfway"] += contents(self.work) not in (before, GIVEN | later)
            if self.chance.random() < 0.3:  # Otherwise the next kill lands in the finishing of this undo.
                self.command(self.home, "runs")
                assert contents(self.work) in (before, GIVEN | later), "half an undo"
        assert contents(self.work) == GIVEN | later

    def kill_after_some_events(self, process, most):
        """Mostly just after some event, so that a slow machine does not spend every kill on start-up."""
        if self.chance.random() < 0.1:
            time.sleep(self.chance.uniform(0, 0.6))
        else:
            for _ in range(self.chance.randint(1, most)):
                process.stdout.readline()
            time.sleep(self.chance.uniform(0, self.chance.choice([0, 0.003, 0.06])))
        process.kill()

    def kill_while_locked(self, phase, lock, *arguments):
        """A lock's file is there from the start of the work to its end, and stays if the kill lands between."""
        lock.unlink(missing_ok=True)
        process = self.start(lock.parent.parent, *arguments)
        if self.may_kill(phase):
            while not lock.exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(self.chance.uniform(0, self.chance.choice([0.01, 0.05, 0.3])))
            process.kill()
        if killed := self.was_killed(process):
            self.count(phase if lock.exists() else "exit")
        return killed

    def may_kill(self, phase):
        self.aimed[phase] += 1
        return self.counts["kills"] < self.most_kills and self.aimed[phase] <= KILLS_PER_RUN[phase]

    def count(self, phase):
        self.counts.update(["kills", phase])

    def phase(self, store):
        """Proof is the time from the last accepted submit to the stop."""
        if any(event["type"] == "run_stopped" for event in self.log(store)):
            return "exit"
        return "proof" if any(map(is_last_submit, self.log(store))) else "work"

    @staticmethod
    def log(store):
        return [event.model_dump() for run in store.runs() for event in store.events(run.id)]

    @staticmethod
    def start(home, *arguments):
        environment = os.environ | {"MILEPOST_HOME": str(home)}
        return subprocess.Popen(
            [*COMMAND, *arguments], env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )

    @staticmethod
    def was_killed(process):
        out, _ = process.communicate()
        assert process.returncode in (0, -9), (process.returncode, out[-2000:])
        return process.returncode == -9

    @staticmethod
    def command(home, *arguments):
        result = milepost(*arguments, env=os.environ | {"MILEPOST_HOME": str(home)})
        assert result.code == 0, result.err
        return result.out


def drill(kills, seed):
    chance, totals = random.Random(seed), Counter()
    while totals["kills"] < kills:
        with tempfile.TemporaryDirectory(prefix="crash-drill-") as folder:
            one = Round(Path(folder), chance, kills - totals["kills"])
            with closing(SqliteStore(one.home)) as store:
                one.drive(store)
                one.import_elsewhere(store)
                one.undo(store)
        totals += one.counts
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    totals = drill(**vars(parser.parse_args()))
    print(f"{totals.pop('kills', 0)} kills:", ", ".join(f"{totals.pop(p, 0)} in {p}" for p in PHASES))
    print(", ".join(f"{count} {name}" for name, count in totals.items()))
    print(
        "Every run finished verified, and every import and undo whole. Nothing was doubled, no process left."
    )
