"""`milepost chat` on a stand-in for Telegram, beside a plain bot on httpx2. Both are running already."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from benchmarks.proof.case import Case, done, shell
from benchmarks.speed import inputs
from benchmarks.speed.bench import MILEPOST, Bench
from benchmarks.speed.timing import Timing, trial
from milepost.config import Settings
from milepost.interfaces.chat import admission
from milepost.store.opening import open_store
from tests.chat.servers import TOKEN, BotApi

Exchange = Callable[[Callable[[BotApi], object], Callable[[list[dict[str, Any]]], object]], float]
"""Takes what the person does, and a test of what the bot has sent since. Gives the time between the two."""
_FILTER = "grep -v Returned august.csv > delivered.csv"
_PLAIN = """
import httpx2, subprocess, sys
api, files, model, command = sys.argv[1:]
client, offset = httpx2.Client(trust_env=False, verify=False, timeout=60), 0
def call(method, **content):
    return client.post(f'{api}/{method}', **content).json()['result']
def ask():
    return client.post(model, json={'messages': [{'role': 'user', 'content': ''}] * 2}).text
while True:
    for update in call('getUpdates', json={'offset': offset, 'timeout': 25}):
        offset, message, text = update['update_id'] + 1, update['message'], 'Here I am.'
        if 'document' in message:
            path = call('getFile', json=message['document'])['file_path']
            open('august.csv', 'wb').write(client.get(f'{files}/{path}').content)
            ask(), subprocess.run(command, shell=True, check=True), ask()
            call('sendDocument', data={'chat_id': 7}, files={'document': open('delivered.csv', 'rb')})
        elif not message['text'].startswith('/'):
            text = ask()
        for start in range(0, len(text), 4000):
            call('sendMessage', json={'chat_id': 7, 'text': text[start : start + 4000]})
"""


@contextmanager
def _bot(bench: Bench, *, plain: bool) -> Iterator[Exchange]:
    with BotApi() as api, patch.dict(os.environ, TELEGRAM_BOT_TOKEN=TOKEN):
        if plain:
            places = f"{api.url}/bot{TOKEN}", f"{api.url}/file/bot{TOKEN}", f"{bench.model}/chat/completions"
            words: tuple[str, ...] = (sys.executable, "-c", _PLAIN, *places, _FILTER)
        else:
            words = (*MILEPOST, "chat")
            with (bench.home / "config.toml").open("a") as config:
                config.write(
                    f'plan.enabled = false\nproof.audit = "never"\nchat.telegram.base_url = "{api.url}"\n'
                )
        with bench.running(*words) as bot:

            def exchange(act: Callable[[BotApi], object], is_done: Callable[[list[Any]], object]) -> float:
                before = len(api.sent)
                with api.changed:
                    act(api)
                return bench.until(bot, lambda: is_done(api.sent[before:]))

            store = open_store(Settings())
            exchange(lambda api: api.write(f"/pair {admission.new_code(store, 'me')}"), len)
            store.close()
            yield exchange


def _both(bench: Bench, job: str, measure: Callable[[Exchange], float]) -> Timing:
    times = []
    for plain in (False, True):
        with _bot(bench, plain=plain) as exchange:
            times.append(measure(exchange))
    return Timing(job, *times)


@trial(20, "messages")
def chat_commands(bench: Bench, count: int) -> Iterator[Timing]:
    def measure(exchange: Exchange) -> float:
        return exchange(
            lambda api: [api.write("/status") for _ in range(count)], lambda sent: len(sent) >= count
        )

    yield _both(bench, "Chat: commands that come at once", measure)


@trial(20_000, "rows")
def chat_file(bench: Bench, rows: int) -> Iterator[Timing]:
    content = (bench.files / inputs.shipments(bench, "august.csv", rows)).read_bytes()

    def measure(exchange: Exchange) -> float:
        bench.play(Case("filter", "", [shell(_FILTER), done("It is ready.")]))
        return exchange(
            lambda api: api.write(
                caption="Keep the delivered.", document=api.document("august.csv", content)
            ),
            lambda sent: any(len(each.get("document", "")) > len(content) // 2 for each in sent),
        )

    yield _both(bench, "Chat: a file goes in, and one comes back", measure)


@trial(50, "lines")
def chat_answer(bench: Bench, count: int) -> Iterator[Timing]:
    answer = "\n".join([*(f"- **Note** {line}" for line in inputs.sentences(bench, count)), "", "Finis"])

    def measure(exchange: Exchange) -> float:
        bench.play(Case("notes", "", [done(answer)]))
        return exchange(
            lambda api: api.write("Give me the notes."),
            lambda sent: "Finis" in "".join(each["text"] for each in sent),
        )

    yield _both(bench, "Chat: a long answer", measure)
