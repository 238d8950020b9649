"""Messages in the forms that the platforms' own clients give them."""

import json

import pytest

from milepost.channels import Undelivered
from milepost.config.host import ChatSettings
from milepost.interfaces.chat.channels import catalog
from milepost.media_types import suffix_for, type_of

LINKED = "Read this ( https://example.com/a.csv )"


@pytest.fixture
async def channel(monkeypatch):
    opened = []
    for name in ("SLACK_BOT", "SLACK_APP", "TELEGRAM_BOT", "MATRIX_ACCESS"):
        monkeypatch.setenv(f"{name}_TOKEN", "1:dummy-token")
    for name in ("FEISHU_APP", "DINGTALK_CLIENT"):
        monkeypatch.setenv(f"{name}_SECRET", "dummy-secret")

    def open_channel(name, **table):
        table |= {"homeserver" if name == "matrix" else "base_url": "http://127.0.0.1:9"}
        settings = ChatSettings.model_validate({name: table})
        opened.append(catalog.open_channel(name, catalog.configured(settings)[name], {}))
        return opened[-1]

    yield open_channel
    for each in opened:
        await each.close()


async def test_slack_keeps_a_links_address_and_adds_none_to_a_files_name(channel):
    text = "Read <https://example.com/a.csv|this> into <http://report.md|report.md>"
    assert (
        channel("slack")._read({"channel": "D1", "ts": "1", "text": text}).text == f"{LINKED} into report.md"
    )


async def test_feishu_keeps_a_links_address(channel):
    line = [
        {"tag": "text", "text": "Read "},
        {"tag": "a", "text": "this", "href": "https://example.com/a.csv"},
    ]
    text, _ = channel("feishu", app_id="cli_1")._content("m", "post", json.dumps({"content": [line]}))
    assert text.strip() == LINKED


async def test_telegram_keeps_a_links_address_and_hears_a_mention_before_chinese(channel):
    telegram = channel("telegram")
    telegram._handle = "@bot"
    link = {"type": "text_link", "offset": 12, "length": 4, "url": "https://example.com/a.csv"}
    message = telegram._read(
        {"from": {"id": 2}, "chat": {"id": -1}, "text": "@bot请🙂Read this.", "entities": [link]}
    )
    assert message.mentioned and message.text == f"请🙂{LINKED}."


@pytest.mark.parametrize("mention", ["Bot:", "@bot:hs", "[Bot](https://matrix.to/#/@bot:hs):"])
async def test_matrix_takes_a_mention_out_however_it_is_spelt(channel, mention):
    matrix = channel("matrix")
    matrix._client.user_id = "@bot:hs"
    content = {
        "body": f"{mention} Bot sales",
        "formatted_body": '<a href="https://matrix.to/#/@bot:hs">Bot</a>',
    }
    event = {"type": "m.room.message", "sender": "@a:hs", "event_id": "$1", "origin_server_ts": 1}
    assert matrix._read(event | {"content": content}).text.strip() == "Bot sales"


async def test_dingtalk_says_when_it_withholds_a_quoted_file(channel):
    text = {"content": "Sum it", "repliedMsg": {"msgId": "0", "msgType": "unknownMsgType"}}
    body = {"msgId": "1", "chatbotUserId": "bot", "conversationId": "g", "text": text}
    with pytest.raises(Undelivered, match="in private"):
        await channel("dingtalk", client_id="ding1")._read(body).quoted()


def test_a_files_type_does_not_hang_on_the_machines_list_of_types():
    assert type_of("销售.XLSX").endswith("spreadsheetml.sheet") and type_of("a.pdf") == "application/pdf"
    assert type_of("a.csv.gz") == type_of("a.deb") == "application/octet-stream"
    assert (suffix_for("image/webp"), suffix_for("image/jpeg"), suffix_for("a/b")) == (".webp", ".jpg", "")
