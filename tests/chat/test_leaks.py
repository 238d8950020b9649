"""What a chat is sent of a run's inputs and secrets."""

import pytest

from milepost.interfaces.chat import admission
from tests.chat.platforms import platform
from tests.reports.test_leaving import ENV, PASSWORD, table
from tests.support.runs import done, shell


@pytest.mark.parametrize("group", [False, True])
async def test_a_chat_gets_no_secret_and_a_group_no_input(serving, until, monkeypatch, group):
    def files():
        return {name: content for post in far.seen() for name, content in post.files.items()}

    work = shell("sort pay > sorted; tail -1 pay > .env; tar czf app.tgz .env; cut -d= -f2 .env > z.txt")
    with platform("webhook") as far:
        for variable, value in far.env:
            monkeypatch.setenv(variable, value)
        chat = {"webhook": far.table | {"groups": [far.group]}}
        async with serving([work, done("Sorted.")], chat, proof={"audit": "never"}) as (engine, _):
            far.write(f"/pair {admission.new_code(engine.store, 'me')}")
            await until(lambda: far.saying("Paired"))
            far.write("Sort it", file=("pay", table() + ENV), group=group)
            await until(lambda: far.saying("Sorted.") and (group or "z.txt" in files()))
    assert far.saying("Not sent here")[0].text.count("app.tgz") == 1
    assert ("sorted" in files()) != group and "app.tgz" not in files()
    assert not any(PASSWORD.encode() in content for content in files().values())
