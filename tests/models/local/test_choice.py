import pytest

from milepost.config.model import ModelSettings
from milepost.errors import UsageError
from milepost.events import Message
from milepost.models.base import Request
from milepost.models.local import choice, failures, model
from milepost.models.local.choice import (
    Machine,
    default_sources,
    defaults_for,
    describe_default,
    is_small,
    this_machine,
)
from milepost.models.local.model import open_local

SMALLEST = choice.DEFAULTS[-1].checkpoint
pytestmark = pytest.mark.usefixtures("cache")


@pytest.mark.parametrize(
    ("machine", "name"),
    [
        (Machine(2, 64), "SmolLM3-3B"),
        (Machine(16, 4), "SmolLM3-3B"),
        (Machine(4, 7.7), "Qwen3-4B"),
        (Machine(16, 16), "Qwen3-4B"),
        (Machine(8, 31), "Qwen3-30B"),
    ],
)
def test_the_default_is_never_too_big_for_the_machine(machine, name):
    assert name in defaults_for(machine)[0].source
    assert default_sources(machine)[-1] == SMALLEST


def test_a_container_is_not_mistaken_for_its_host(tmp_path):
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    (tmp_path / "memory.max").write_text(f"{2**29}\n")
    assert this_machine(tmp_path) == Machine(1, 0.5)


@pytest.mark.parametrize(
    ("source", "small"),
    [(SMALLEST, True), ("a/x-135M", True), ("a/x-30B-A3B", False), ("a/x-8x7b", False), ("a/x-8bit", True)],
)
def test_size_is_known_before_any_download(source, small):
    assert is_small(source) == small


def test_a_refused_default_falls_back_and_says_so(monkeypatch, tmp_path):
    def fetch(source, on_status):
        if source != SMALLEST:
            raise failures.DownloadRefused("refused")
        return tmp_path / "smallest.gguf"

    monkeypatch.setattr(model, "fetch_gguf", fetch)
    local = model.LocalModel(ModelSettings(), default_sources(Machine(64, 64)))
    said = []
    assert local.info.small
    assert local.fetch(said.append).name == "smallest.gguf"
    assert any(line.startswith("Note: ") and "only simple tasks" in line for line in said)
    assert [line.rpartition(", so ")[2] for line in said[:3]] == [
        "a smaller model is used.",
        "a smaller model is used.",
        "its checkpoint is converted.",
    ]


def test_a_converted_default_is_not_asked_of_the_hub_again(monkeypatch):
    assert default_sources(Machine(2, 8))[0].endswith(".gguf")
    monkeypatch.setattr(choice, "find_gguf", lambda source: source == SMALLEST)
    assert default_sources(Machine(2, 8))[0] == SMALLEST


def test_opening_and_describing_download_nothing(cache):
    assert open_local(ModelSettings(name="local")).price().input == 0
    assert "to download" in describe_default()
    assert not cache.exists()


async def test_a_missing_extra_is_named_before_any_download(monkeypatch, cache):
    monkeypatch.setattr(failures, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install .*\[local\]"):
        await open_local(ModelSettings(name="local")).complete(Request("", [Message(role="user")]), print)
    assert not cache.exists()
