"""The chat drill: messages over all eight channels, while the server is killed and its connections are cut.

    python -m benchmarks.chat [--messages 200] [--faults 10] [--seed 1]

The model is scripted. Run scripts/test once first, which installs the servers. Fails if a task is lost or doubled.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from milepost.interfaces.chat import admission
from tests.chat.platforms import NAMES, platform
from tests.chat.platforms.email import dovecot
from tests.chat.platforms.matrix import synapse
from tests.support.runs import COMMAND, done, engine_for, text_of, wait_for
from tests.support.scripted import ScriptedServer

_PATIENCE = 900


def _word(number):
    """A figure in an answer would be sent back for want of a source."""
    return "task" + "".join("bcdfghjklm"[int(digit)] for digit in str(number))


def _config(model, sides):
    lines = ["[model]", 'name = "openai/scripted"', f'base_url = "{model.url}"', "[plan]", "enabled = false"]
    lines += ["[memory]", "learn = false", "[chat]", "poll_seconds = 0.3", "retry_seconds = 0.3"]
    for name, side in sides.items():
        lines += [f"[chat.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in side.table.items())]
    return "\n".join(lines)


def drill(messages, faults, seed, stack):
    chance, home = random.Random(seed), Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (home / "synapse").mkdir()
    ports = {
        "matrix": stack.enter_context(synapse(home / "synapse")),
        "email": stack.enter_context(dovecot()),
    }
    sides = {n: stack.enter_context(platform(n, **({"port": ports[n]} if n in ports else {}))) for n in NAMES}
    model = stack.enter_context(
        ScriptedServer(lambda body: done(f"Finished {re.search(r'task[b-m]+', text_of(body))[0]}."))
    )
    (home / "config.toml").write_text(_config(model, sides))
    os.environ.update([("MILEPOST_HOME", str(home)), *(pair for side in sides.values() for pair in side.env)])
    store, servers = engine_for(model).store, []

    def start():
        before = sides["discord"].connections
        servers.append(subprocess.Popen([*COMMAND, "chat"]))
        return lambda: sides["discord"].connections > before and sides["discord"].live

    def answers():
        texts = (post.text for side in sides.values() for post in side.seen())
        return Counter(word for text in texts for word in re.findall(r"Finished (task[b-m]+)", text))

    stack.callback(lambda: (servers[-1].kill(), servers[-1].wait()))
    wait_for(is_up := start(), _PATIENCE)
    for side in sides.values():
        side.write(f"/pair {admission.new_code(store, 'me')}")
    wait_for(lambda: all(side.saying("Paired") for side in sides.values()), _PATIENCE)
    kills, cuts = (set(chance.sample(range(messages), faults)) for _ in range(2))
    for number in range(messages):
        sides[NAMES[number % len(NAMES)]].write(f"/new Do {_word(number)}")
        if number in kills | cuts:
            wait_for(is_up, _PATIENCE)
        time.sleep(chance.uniform(0, 0.6))
        if number in cuts:
            for side in sides.values():
                side.disconnect()
        if number in kills:
            servers[-1].kill()
            servers[-1].wait()
            is_up = start()
    deadline = time.monotonic() + _PATIENCE
    while len(answers()) < messages and time.monotonic() < deadline:
        time.sleep(2)
    time.sleep(5)
    goals, answered = Counter(run.goal for run in store.runs(limit=2 * messages)), answers()
    print(f"{messages} messages, {faults} kills, {faults} cuts of every connection")
    print(
        f"{goals.total()} runs for {len(goals)} tasks; {answered.total()} answers for {len(answered)} tasks"
    )
    for number in range(messages):
        if answered[_word(number)] != 1:
            print(f"{NAMES[number % len(NAMES)]}: {answered[_word(number)]} answers to {_word(number)}")
    return goals.total() == len(goals) == answered.total() == len(answered) == messages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"messages": 200, "faults": 10, "seed": 1}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    with ExitStack() as resources:
        raise SystemExit(not drill(**vars(parser.parse_args()), stack=resources))
