import subprocess
import sys

import pytest

from milepost.errors import UsageError
from milepost.interfaces.chat import admission
from milepost.interfaces.chat.channels import catalog
from milepost.interfaces.chat.channels.catalog import guide_to
from milepost.interfaces.chat.channels.slack import is_own_host
from tests.support.contributing import install
from tests.support.runs import done


async def test_an_installed_package_adds_a_channel(tmp_path, monkeypatch, serving, until):
    install(tmp_path, "pigeon")
    monkeypatch.syspath_prepend(tmp_path)
    from pigeon import Pigeon

    async with serving([done("Fine.")], {"pigeon": {"loft": "north"}}) as (engine, _):
        for text in (f"/pair {admission.new_code(engine.store, 'me')}", "Fly"):
            Pigeon.arriving.put_nowait(text)
        await until(lambda: any(text.startswith("north") and "Fine." in text for text in Pigeon.sent))
    assert guide_to("pigeon").questions == {"loft": "loft"}


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("slak", {}, "no channel 'slak'"),
        ("matrix", {}, "chat.matrix.homeserver"),
        ("slack", {"grups": []}, "grups"),
    ],
)
def test_a_wrong_table_is_named(name, table, cause):
    with pytest.raises(UsageError, match=cause):
        catalog.open_channel(name, table, {})


def test_a_channel_that_is_not_configured_is_not_imported():
    code = (
        "import sys, milepost.interfaces.chat.service, milepost.interfaces.chat.conversation;"
        "from milepost.interfaces.chat.channels import catalog;"
        "[catalog.guide_to(name) for name in catalog.names()];"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    sdks = {"lark_oapi", "dingtalk_stream", "slack_sdk", "discord", "nio", "imapclient", "aiohttp"}
    assert not sdks & set(loaded.split())


def test_slacks_token_goes_only_to_slack():
    addresses = ("https://files.slack.com/a", "https://notslack.com/a", "http://files.slack.com/a", "")
    assert [is_own_host(address, "https://slack.com/api") for address in addresses] == [
        True,
        False,
        False,
        False,
    ]
