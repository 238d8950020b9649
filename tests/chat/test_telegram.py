import logging
import subprocess
import time

import pytest

from milepost.interfaces.chat import admission
from milepost.interfaces.chat.admission import drops
from milepost.runs.outbox import undelivered
from tests.chat.servers import BOT, TOKEN
from tests.support.runs import COMMAND, done, engine_for, milepost, of_type, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer, call


@pytest.fixture
def chat(bot):
    return {"telegram": {"base_url": bot.url}}


def pair(bot, engine, user=7):
    bot.write(f"/pair {(code := admission.new_code(engine.store, 'me'))}", user=user)
    return code


async def test_strangers_echoes_groups_and_duplicates_reach_nothing(bot, chat, serving, until):
    async with serving([], chat) as (engine, model):
        bot.write(caption="Do it", document=bot.document("a.txt", b"x"), user=8)
        bot.write(f"/pair {pair(bot, engine)}", user=8)
        bot.write("Do it", user=BOT)
        bot.write("Do it", chat="group")
        bot.push(message=bot.write("/status"))
        bot.push(edited_message={"text": "Do it"})
        await until(lambda: len(drops(engine.store)) == 6 and len(bot.sent) == 2)
    assert [drop["reason"] for drop in drops(engine.store)] == [
        "sender not paired",
        "wrong, used or expired pairing code",
        "our own echo",
        "not a private chat",
        "duplicate",
        "not a message or a button",
    ]
    assert {message["chat_id"] for message in bot.sent} == {"7"}
    assert not (engine.store.runs() or model.count or bot.downloads)


async def test_an_old_code_pairs_nobody(bot, chat, serving, until):
    async with serving([], chat) as (engine, _):
        code = admission.new_code(engine.store, "me")
        (key,) = engine.store.records(admission.CODES)
        engine.store.update_record(admission.CODES, key, lambda old: old | {"time": time.time() - 3601})
        bot.write(f"/pair {code}")
        await until(lambda: drops(engine.store))
    assert not engine.store.records(admission.PEOPLE)


async def test_files_and_a_long_answer_survive_the_limits_and_a_429(bot, chat, serving, until, caplog):
    caplog.set_level(logging.DEBUG)
    answer = "<b>*结果*</b> " + "😀" * 3000 + " end"
    shown = "&lt;b&gt;<i>结果</i>&lt;/b&gt; " + "😀" * 3000 + " end"
    work = shell("cat a.txt 数据.csv > 报告.txt; touch empty; ln -s a.txt link; truncate -s 51M big")
    async with serving([work, done(answer), shell("echo 3 > more.txt"), done("Added.")], chat) as (engine, _):
        pair(bot, engine)
        bot.write(caption="Big", document=bot.document("huge.csv", b"", size=21 << 20))
        await until(lambda: bot.saying("20 MB"))
        bot.floods = 1
        bot.write(caption="Join these", document=bot.document("../a.txt", b"1"), media_group_id="g")
        bot.write(document=bot.document("数据.csv", b"2"), media_group_id="g")
        await until(lambda: "document" in bot.sent[-1])
        assert "".join(message.get("text", "") for message in bot.sent).count(shown) == 1
        (result,) = bot.saying("Not sent here: big, empty, link")
        bot.press(result, "Follow up")
        bot.write("Add one more")
        await until(lambda: bot.sent[-1].get("name") == "more.txt")
    files = [(message["name"], message["document"]) for message in bot.sent if "document" in message]
    assert files == [("报告.txt", b"12"), ("more.txt", b"3\n")]
    assert bot.refused == [429] and "Next try in 1 s" in caplog.text and len(engine.store.runs()) == 1
    assert "sendMessage" in caplog.text and TOKEN.partition(":")[2] not in caplog.text


async def test_each_button_reaches_its_own_request_once_and_only_for_its_person(bot, chat, serving, until):
    def script(body):
        name = "red" if "Paint red" in text_of(body) else "blue"
        return done(name) if any(m["role"] == "tool" for m in body["messages"]) else shell(f"touch {name}")

    async with serving(script, chat, approve="always") as (engine, _):
        pair(bot, engine)
        pair(bot, engine, user=8)
        bot.write("Paint red")
        bot.write("/new Paint blue")
        await until(lambda: [run.status for run in engine.store.runs()] == ["waiting"] * 2)
        red, blue = [
            (await until(lambda text=text: bot.saying(text)))[-1] for text in ("touch red", "touch blue")
        ]
        bot.press(blue, "Approve", user=8)
        bot.press(red, "Approve")
        bot.press(red, "Deny")
        bot.press(blue, "Deny")
        await until(lambda: len(bot.saying("is done")) == 2 and len(bot.answered) == 4)
    outcomes = {run.goal: of_type(engine, run.id, "tool_finished")[0].outcome for run in engine.store.runs()}
    assert outcomes == {"Paint red": "ok", "Paint blue": "denied"}
    assert len(bot.saying("no run of yours")) == len(bot.saying("answered already")) == 1


async def test_an_answer_and_guidance_reach_the_model_and_stop_stops(bot, chat, serving, until):
    script = [call("ask_human", question="Which year?"), shell("sleep 100")]
    async with serving(script, chat, approve="risky") as (engine, model):
        pair(bot, engine)
        bot.write(document=bot.document("a.txt", b"1"))
        bot.write("Report")
        bot.press((await until(lambda: bot.saying("Which year?")))[0], "Answer")
        bot.write("二〇二六")
        await until(lambda: model.count == 2)
        (run,) = engine.store.runs()
        bot.write("Be brief")
        await until(lambda: of_type(engine, run.id, "user_message"))
        bot.write("/stop")
        await until(lambda: bot.saying("was stopped"))
    assert "二〇二六" in text_of(model.requests[1]) and engine.state(run.id).started.files == ("a.txt",)


async def test_a_wrong_token_is_explained_and_not_shown(bot, chat, serving, until, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "1:a-wrong-dummy-token")
    async with serving([], chat):
        await until(lambda: "Check the bot's token" in caplog.text)
    assert "a-wrong-dummy-token" not in caplog.text


def test_a_killed_command_neither_loses_nor_repeats_a_task(bot, home):
    with ScriptedServer(lambda body: done("All well.")) as model:
        (home / "config.toml").write_text(
            f'[model]\nname = "openai/scripted"\nbase_url = "{model.url}"\n[plan]\nenabled = false\n'
            f'[chat]\npoll_seconds = 0.05\n[chat.telegram]\nbase_url = "{bot.url}"'
        )
        store = engine_for(model).store
        bot.write(milepost("chat", "pair").out.partition("hour: ")[2].strip())
        first = subprocess.Popen([*COMMAND, "chat"])
        try:
            wait_for(lambda: bot.saying("Paired") and not undelivered(store))
            bot.floods = 10**6
            message = bot.write("Check")
            wait_for(lambda: store.runs() and bot.refused and undelivered(store)[0].due < time.time() + 2)
        finally:
            first.kill()
            first.wait()
        bot.floods = 0
        bot.push(message=message)
        milepost("chat", "outbox", "--retry")
        second = subprocess.Popen([*COMMAND, "chat"])
        try:
            wait_for(lambda: bot.saying("All well.") and drops(store))
        finally:
            second.terminate()
        assert second.wait(60) == 0
    assert len(store.runs()) == len(bot.saying("Started run")) == len(bot.saying("All well.")) == 1
    assert "duplicate  telegram:7" in milepost("chat", "drops").out


async def test_an_error_is_in_the_persons_language(bot, chat, serving, until):
    async with serving([], chat) as (engine, _):
        pair(bot, engine)
        bot.write("/language zh")
        bot.write("/model other/one")
        await until(lambda: bot.saying("other/one"))
    assert "模型" in bot.sent[-1]["text"] and "cannot" not in bot.sent[-1]["text"]


async def test_leave_to_change_tests_is_for_one_task_and_a_bad_choice_is_not_kept(bot, chat, serving, until):
    async with serving(lambda _: done(), chat) as (engine, _):
        pair(bot, engine)
        for text in ("/audit never", "/audit sometimes", "/maychange tests/* a.csv", "One", "/new Two"):
            bot.write(text)
        await until(lambda: len(bot.saying("is done")) == 2)
    options = {run.goal: engine.settings_of(engine.state(run.id)).proof for run in engine.store.runs()}
    assert {goal: (proof.audit, proof.may_change) for goal, proof in options.items()} == {
        "One": ("never", ("tests/*", "a.csv")),
        "Two": ("never", ()),
    }


async def test_a_reply_and_a_result_do_not_wait_for_the_next_look_at_the_store(bot, chat, serving, until):
    async with serving([done("Finished.")], chat | {"poll_seconds": 3600}) as (engine, _):
        pair(bot, engine)
        await until(lambda: bot.saying("Paired"))
        bot.write("Do it")
        await until(lambda: bot.saying("Finished."))
