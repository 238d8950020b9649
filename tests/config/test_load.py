import pytest

from milepost.config.load import LiveSettings, load_settings
from milepost.errors import UsageError


@pytest.mark.parametrize(
    ("text", "key", "hint"),
    [
        ("[limits]\nmax_cots = 1", "limits.max_cots", "'max_cost'"),
        ("[sandbx]\nnetwork = 'none'", "sandbx", "'sandbox'"),
        ("max_steps = 3", "max_steps", "'limits.max_steps'"),
        ("[models.fast]\nbase-url = 'x'", "models.fast.base-url", "'base_url'"),
        ("[model]\napi_key = 'sk-very-secret'", "model.api_key", "variable"),
        ("[limits]\nmax_steps = -1", "limits.max_steps", "greater than 0"),
    ],
)
def test_a_wrong_setting_gives_one_line_with_file_key_and_fix(home, text, key, hint):
    (home / "config.toml").write_text(text)
    with pytest.raises(UsageError) as caught:
        load_settings()
    message = str(caught.value)
    assert str(home / "config.toml") in message and key in message and hint in message
    assert "\n" not in message and "sk-very" not in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(home, encoding):
    (home / "config.toml").write_bytes('model = "qwen/模型"\r\n'.encode(encoding))
    assert load_settings().model.name == "qwen/模型"


def test_choosing_another_provider_does_not_send_its_key_to_the_old_address(home):
    (home / "config.toml").write_text('[model]\nname = "openai/a"\nbase_url = "http://127.0.0.1:1/v1"')
    assert load_settings(overrides={"model": {"name": "deepseek/b"}}).model.base_url is None
    assert load_settings(overrides={"model": {"name": "openai/b"}}).model.base_url == "http://127.0.0.1:1/v1"


def test_a_running_server_keeps_its_last_good_config(home):
    file = home / "config.toml"
    file.write_text("approve = 'always'")
    live = LiveSettings()
    file.write_text("aprove = 'never'")
    assert live().approve == "always" and "'approve'" in live.problem
    file.write_text("approve = 'never'")
    assert live().approve == "never" and not live.problem
