"""Where a key may go."""

import pytest

from milepost.config import keys
from milepost.config.load import merge, validate
from milepost.config.model import ModelSettings
from milepost.engine.roster import Roster
from milepost.models.endpoint import resolve_endpoint
from tests.support.runs import done, milepost, model_options
from tests.support.scripted import ScriptedServer

KEY = "sk-the-providers-own-key"


def key_for(name, base_url=None, **more):
    return resolve_endpoint(ModelSettings(name=name, base_url=base_url, **more)).key


@pytest.mark.parametrize("saved", [False, True])
def test_a_providers_key_goes_only_to_that_provider(monkeypatch, saved):
    for variable in ("OPENAI_API_KEY", "MOONSHOT_API_KEY"):
        (keys.save if saved else monkeypatch.setenv)(variable, KEY)
    for elsewhere in (
        "http://10.0.0.5/v1",
        "https://api.openai.com.example/v1",
        "https://api.moonshot.ai/v1",
    ):
        assert key_for("openai/m", elsewhere) == ""
    assert key_for("openai/m") == key_for("kimi/m", "https://api.moonshot.cn/v1") == KEY
    assert key_for("openai/m", "http://10.0.0.5/v1", api_key_env="OPENAI_API_KEY") == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    assert key_for("openai/m") == ("" if saved else KEY)


@pytest.mark.parametrize("in_a_table", [False, True])
def test_a_key_named_for_one_address_does_not_follow_to_another(monkeypatch, in_a_table):
    monkeypatch.setenv("TEAM", KEY)
    team = {"name": "openai/m", "base_url": "https://team.example/v1", "api_key_env": "TEAM"}
    team["headers"] = {"X-Token": "${TEAM}"}
    config = {"model": "team", "models": {"team": team}} if in_a_table else {"model": team}
    for url, sent in (("https://team.example/v2", True), ("https://other.example/v1", False)):
        settings = validate(merge(config, {"model": {"base_url": url}}), "test")
        endpoint = resolve_endpoint(Roster(settings).settings_of(""))
        assert (bool(endpoint.key), bool(endpoint.headers)) == (sent, sent)


def test_base_url_gets_a_key_only_when_it_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for options, header in (([], None), (["--api-key-env", "OPENAI_API_KEY"], f"Bearer {KEY}")):
        with ScriptedServer(lambda request: done()) as server:
            milepost("run", "Say hello.", "--no-plan", "--audit", "never", *model_options(server), *options)
        assert {headers.get("authorization") for headers in server.headers} == {header}
