"""What a conversation hands on: settings to the next run, and news of undos to the model."""

import asyncio

import pytest

from milepost.config.load import overlay, overrides, validate
from milepost.runs.carrying_over import carried_over
from milepost.runs.conversation import Conversation
from milepost.runs.service import Runs
from milepost.runs.undo_news import UndoNews
from tests.support.repositories import repository
from tests.support.runs import done, engine_for, service_of, shell, text_of
from tests.support.scripted import ScriptedServer

CONFIG = {"model": {"name": "openai/default", "base_url": "http://127.0.0.1:9/v1"}}
MODEL = {"model": "openai/chosen", "base_url": "http://127.0.0.1:9/other", "price": {"input": 1, "output": 2}}


def next_after(folder, command, earlier, chosen=None):
    """The settings of the run that a command begins, after an earlier run was opened."""
    runs = Runs(lambda: validate(CONFIG, "test"))
    conversation = Conversation(runs, folder, overrides(**chosen or {}))
    conversation.command(f"/resume {runs.start('Go', workspace=folder, changes=overrides(**earlier))}")
    if command == "/recipe":
        conversation.begin(lambda job: runs.start("Again", changes=job.changes))
    else:
        conversation.command(command)
        conversation.say("Again")
    return runs.settings_of(runs.state(conversation.errand or conversation.run))


@pytest.mark.parametrize("command", ["/clear", "/recipe"])
def test_a_new_run_does_not_fall_back_to_the_default_model_or_lose_a_restraint(tmp_path, command):
    earlier = MODEL | {"max_cost": 1, "max_steps": 90, "approve": "always", "network": "none", "learn": False}
    new = next_after(tmp_path, command, earlier, {"model": "openai/first", "max_steps": 20})
    assert (new.model.name, new.model.base_url, new.model.price.output) == (*[*MODEL.values()][:2], 2)
    assert (new.limits.max_cost, new.limits.max_steps) == (1, 20)
    assert (new.approve, new.sandbox.network, new.memory.learn) == ("always", "none", False)


def test_what_an_earlier_run_was_granted_does_not_spread(tmp_path):
    grants = {"allow_hosts": ["example.com"], "may_change": ["*"], "network": "public", "sandbox": "none"}
    new = next_after(tmp_path, "/new", grants | {"approve": "never", "audit": "never"})
    assert (new.sandbox.allow_hosts, new.proof.may_change, new.sandbox.network) == ((), (), "ask")
    assert (new.sandbox.backend, new.approve, new.proof.audit) == ("auto", "risky", "auto")


@pytest.mark.parametrize(
    "present",
    [{"model": "openai/default"}, {"model": "mine", "models": {"mine": {"name": "openai/x", "timeout": 1}}}],
)
def test_a_model_does_not_move_to_the_address_that_the_config_has_now(present):
    config, present = validate(CONFIG, "test"), validate(present, "test")
    new = overlay(config, carried_over(config, {}, present))
    assert (new.model.model_dump(), new.models) == (present.model.model_dump(), present.models)


def test_an_undo_and_its_redo_cancel_out_and_a_commit_is_called_one(tmp_path):
    folder = repository(tmp_path / "work", {"a": b"1"})
    script = [shell("echo 2 > a; git commit -qam two"), done(), done(), done(), done()]
    with ScriptedServer(script) as model:
        settings = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}
        conversation = Conversation(service_of(engine_for(model, **settings)), folder)

        def told_after(*commands):
            for command in commands:
                conversation.command(command)
            conversation.say("Go")
            asyncio.run(conversation.attend(lambda _: None, None))
            return text_of(model.requests[-1]) + "\n"

        told_after()
        assert "I have" not in told_after("/undo", "/redo")
        assert "I have undone your commit and your changes to a.\n" in told_after("/undo")
        assert "I have brought back your commit and your changes to a.\n" in told_after("/redo")


def test_news_of_one_turn_does_not_cancel_that_of_another():
    news = UndoNews()
    news.redone([1], ["a"])
    news.undone(1, ["a"])
    assert not str(news)
    news.redone([1], ["a"])
    news.undone(9, ["a", ".git/index"])
    assert str(news).splitlines() == [
        "I have brought back your changes to a.",
        "I have undone your changes to git's branches or staged files and your changes to a.",
    ]
