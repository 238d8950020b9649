import asyncio
import os
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.events import Message
from milepost.models import manual, open_model
from milepost.models.base import ModelError
from milepost.models.manual_text import read_reply
from milepost.prompts import restart_notes
from tests.models.samples import ASK, answered, ignore

LS = '{"text": "看看", "calls": [{"name": "shell", "arguments": {"command": "ls"}}]}'


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(manual, "POLL_EVERY", 0.005)


def opened(name):
    return open_model(ModelSettings(name=name))


async def appears(path):
    async with asyncio.timeout(20):
        while not path.exists():
            await asyncio.sleep(0.005)
    return path.read_text()


async def test_a_folder_shows_only_what_is_new_and_survives_a_bad_reply(tmp_path):
    model = opened(f"manual/{tmp_path}")
    task = asyncio.create_task(model.complete(ASK, ignore))
    assert "careful analyst" in await appears(tmp_path / "001.request.md")
    (tmp_path / "001.reply.json").write_text(LS[:30])
    assert "not valid JSON" in await appears(tmp_path / "001.error.txt")
    (tmp_path / "001.reply.json").write_text(LS)
    reply = await task
    assert (reply.message.calls[0].arguments, reply.usage.cost) == ({"command": "ls"}, 0)
    (tmp_path / "002.reply.json").write_text("There are 42.\n")
    assert (await model.complete(answered(ASK, reply.message), ignore)).message.text == "There are 42."
    second = (tmp_path / "002.request.md").read_text()
    assert "continues request 001" in second and "42 rows" in second and "careful analyst" not in second


@pytest.mark.parametrize("note", restart_notes.ALL)
async def test_resuming_neither_repeats_a_reply_nor_skips_one_written_meanwhile(tmp_path, note):
    (tmp_path / "001.reply.json").write_text(LS)
    await opened(f"manual/{tmp_path}").complete(ASK, ignore)
    task = asyncio.create_task(opened(f"manual/{tmp_path}").complete(ASK, ignore))
    await appears(tmp_path / "002.request.md")
    task.cancel()
    (tmp_path / "002.reply.json").write_text("second")
    resumed = replace(ASK, messages=[*ASK.messages, Message(role="user", text=note)])
    async with asyncio.timeout(20):
        assert (await opened(f"manual/{tmp_path}").complete(resumed, ignore)).message.text == "second"


async def test_a_reply_to_an_interrupted_request_is_not_taken_for_a_changed_one(tmp_path):
    changed = replace(ASK, messages=[*ASK.messages, Message(role="user", text="Wait, do this instead.")])
    for number, request in enumerate((ASK, changed), 1):
        task = asyncio.create_task(opened(f"manual/{tmp_path}").complete(request, ignore))
        await appears(tmp_path / f"00{number}.request.md")
        task.cancel()
        (tmp_path / f"00{number}.reply.json").write_text(f"For {number}")
    assert (await opened(f"manual/{tmp_path}").complete(changed, ignore)).message.text == "For 2"
    assert "instead" not in (tmp_path / "001.request.md").read_text()


async def test_piped_replies_keep_standard_output_clean_and_end_with_an_error(monkeypatch, capsys):
    reading, writing = os.pipe()
    os.write(writing, f'\n{{"call": 1}}\n{LS}\n'.encode())
    os.close(writing)
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        model = opened("manual")
        assert (await model.complete(ASK, ignore)).message.text == "看看"
        with pytest.raises(ModelError, match="input ended"):
            await model.complete(ASK, ignore)
    printed = capsys.readouterr()
    assert printed.out == "" and "must have the form" in printed.err


async def test_a_recording_plays_in_order_and_does_not_loop(tmp_path):
    (tmp_path / "r.jsonl").write_text(f'{LS}\n\n{{"text": "end"}}\n')
    model = opened(f"recorded/{tmp_path}/r.jsonl")
    assert [(await model.complete(ASK, ignore)).message.text for _ in range(2)] == ["看看", "end"]
    with pytest.raises(ModelError, match="no more replies"):
        await model.complete(ASK, ignore)


def test_a_broken_recording_is_refused_before_the_run(tmp_path):
    (tmp_path / "r.jsonl").write_text(f"{LS}\n{LS[:20]}\n")
    with pytest.raises(UsageError, match="line 2"):
        opened(f"recorded/{tmp_path}/r.jsonl")


@given(st.lists(st.sampled_from(["1", "null", '"a"', "[]", "{}", '{"name": "a", "arguments": 1}'])))
def test_a_reply_of_the_wrong_shape_raises_only_value_error(items):
    with suppress(ValueError):
        assert all(made.problem for made in read_reply(f'{{"calls": [{",".join(items)}]}}').calls)
