"""A small model's path. The model is scripted; the engine and the sandbox are real."""

import json

import pytest

from milepost import tool
from tests.engine.small.playing import FILES, NO_AUDIT, QUESTION, TOTAL, script
from tests.support.runs import engine_for, last_text, text_of
from tests.support.scripted import ScriptedServer, call, say


async def test_a_name_in_the_task_brings_no_example_and_two_attempts_verify(play):
    replies = [script(TOTAL), say("Anderson sold 41.5."), script("print('Anderson:', df.amount[::2].sum())")]
    stopped, (first, _, audit) = await play(QUESTION, replies)
    assert (stopped.answer, stopped.verified) == ("Anderson sold 41.5.", True)
    assert "Darling" not in text_of(first) and "pd.read_csv(\\x22sales.csv\\x22)" in first["grammar"]
    assert audit["messages"] == first["messages"]
    assert (first["temperature"], audit["temperature"]) == (0, 0) and audit["grammar"] != first["grammar"]


async def test_a_script_is_not_rewritten_into_another_meaning(play):
    replies = [script("print(len(df.dropna()), df['amount'].count())"), say("2 rows are complete.")]
    stopped, requests = await play("How many rows are complete?", replies, **NO_AUDIT)
    assert "2 3" in last_text(requests[1]) and stopped.answer == "2 rows are complete."


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (say("It is 7."), "no ```python block"),
        (script("print(df['Amount'].sum())"), "Did you mean 'amount'?"),
        (script("df.amount.sum()\npass"), "printed nothing"),
        (script("print('mean:', df[df.rep == 'x'].amount.mean())"), "not the answer"),
    ],
)
async def test_a_fault_goes_back_without_the_script_that_would_be_copied(play, bad, told):
    stopped, requests = await play(QUESTION, [bad, script(TOTAL), say("41.5")], **NO_AUDIT)
    assert stopped.answer == "41.5" and told in last_text(requests[1])
    assert [message["role"] for message in requests[1]["messages"]] == ["system", "user"]
    assert ".sum()" not in text_of(requests[1])


async def test_failing_scripts_end_in_an_honest_failure(play):
    stopped, _ = await play(QUESTION, [script(f"print(missing{n})") for n in range(5)])
    assert stopped.status == "failed" and "missing4" in stopped.reason


async def test_a_figure_that_no_script_printed_does_not_reach_the_answer(play):
    stopped, _ = await play(QUESTION, [script("print(df.rep[0])"), say("He sold 1,200.")], **NO_AUDIT)
    assert stopped.answer == "Anderson"


async def test_printing_does_not_end_a_task_that_asks_for_a_file(play, tmp_path):
    saving = "json.dump(df.groupby('rep').amount.sum().to_dict(), open('totals.json', 'w'))"
    replies = [script(TOTAL), script(saving), script(saving)]
    stopped, requests = await play("Write the totals by rep to totals.json.", replies)
    assert "did not save totals.json" in last_text(requests[1])
    assert json.loads((tmp_path / "totals.json").read_text()) == {"Anderson": 41.5, "Baker": 20}
    assert (stopped.answer, stopped.verified) == ("I wrote totals.json.", True)


async def test_a_program_is_rewritten_until_the_users_check_passes(play, tmp_path):
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_calc.py": "import calc\nassert calc.add(2, 3) == 5\n",
    }
    replies = [script(f"def add(a, b):\n    return a {sign} b") for sign in "*+"]
    stopped, requests = await play("Make the tests pass.", replies, files, ["python test_calc.py"])
    assert "a - b" in text_of(requests[0]) and "AssertionError" in last_text(requests[1])
    assert stopped.verified and (tmp_path / "calc.py").read_text().endswith("a + b\n")


async def test_a_program_is_not_replaced_by_what_is_no_program(play, tmp_path):
    replies = [script("calc.py:"), script("LIMIT = 2")]
    await play("Fix calc.py: the limit must be 2.", replies, {"calc.py": "LIMIT = 1\n"})
    assert (tmp_path / "calc.py").read_text() == "LIMIT = 2\n"


async def test_a_log_is_loaded_as_lines_in_its_own_encoding(play, tmp_path):
    (tmp_path / "app.log").write_bytes("错误：磁盘已满，无法写入文件\n正常：任务已经完成\n".encode("utf-16"))
    replies = [script("print(sum('错误' in line for line in lines))"), say("1")]
    assert (await play("How many errors are there?", replies, {}, **NO_AUDIT))[0].answer == "1"


async def test_two_inputs_are_both_loaded(play):
    files = FILES | {"reps.csv": "rep,team\nAnderson,East\nBaker,West\n"}
    replies = [script("print(df_sales.merge(df_reps).groupby('team').amount.sum().idxmax())"), say("East.")]
    assert (await play("Which team sold most?", replies, files, **NO_AUDIT))[0].answer == "East."


async def test_a_wrong_first_attempt_is_outvoted(play):
    replies = [script("print(df.amount.sum())"), say("61.5"), script(TOTAL), script(TOTAL), say("41.5")]
    stopped, requests = await play(QUESTION, replies)
    assert (stopped.answer, stopped.verified) == ("41.5", False)
    assert requests[3]["messages"] == requests[0]["messages"]
    assert "found twice" in stopped.proof.doubts[0].text


@pytest.mark.parametrize("prints_figure", [True, False])
async def test_a_figure_beside_a_name_is_verified_only_if_the_auditor_gives_it(play, prints_figure):
    first = script("totals = df.groupby('rep').amount.sum()\nprint(totals.idxmax(), totals.max())")
    audit = first if prints_figure else script("print(df.groupby('rep').amount.sum().idxmax())")
    stopped, requests = await play("Which rep sold most?", [first, say("Anderson, with 41.5."), audit])
    assert "with its figure" in last_text(requests[2]) and stopped.answer == "Anderson, with 41.5."
    assert stopped.verdict == ("verified" if prints_figure else "unchecked")


async def test_finding_nothing_is_believed_only_the_second_time(play):
    count = script("print((df.rep == 'Chen').sum())")
    stopped, requests = await play("How many sales did Chen make?", [count, count, say("0")], **NO_AUDIT)
    assert stopped.answer == "0" and "found nothing" in last_text(requests[1])


async def test_attempts_that_find_nothing_do_not_outvote_one_that_found_something(play):
    nothing = [script(f"print(df[df.note == 'Anderson'].amount.sum() * {n})") for n in range(1, 7)]
    stopped, _ = await play(QUESTION, [script(TOTAL), say("41.5"), *nothing])
    assert stopped.verdict == "disputed" and stopped.answer.endswith("agreed.\n41.5")


async def test_attempts_that_never_agree_end_in_not_being_sure(play):
    attempts = [script(f"print(df.amount.{name}())") for name in ("sum", "max", "min", "mean", "median")]
    stopped, _ = await play(QUESTION, [attempts[0], say("61.5"), *attempts[1:]])
    assert not stopped.verified and stopped.answer.startswith("I am not sure")


async def test_a_follow_up_is_free_of_the_form_that_was_asked_for_before(play):
    replies = [
        script("total = np.sum(df.amount)"),
        say("total=61.50"),
        script("print(df.rep[1])"),
        say("It is Baker."),
    ]
    goal = "Sum the amounts to two decimal places. Answer in the form total=<number>."
    stopped, requests = await play(goal, replies, follow_up="Who sold 20?", **NO_AUDIT)
    assert stopped.answer == "It is Baker." and "total=61.50" in text_of(requests[2])
    assert "one short sentence" in last_text(requests[3])


async def test_a_chinese_task_is_answered_in_chinese(play):
    _, requests = await play("Anderson 一共卖了多少钱？", [script(TOTAL), say("41.5 元。")], **NO_AUDIT)
    assert "中文" in last_text(requests[1])


async def test_the_users_own_tools_are_offered():
    @tool
    def price(item: str) -> str:
        """The price of an item."""
        return "17.25"

    with ScriptedServer([call("price", item="tea"), say("It costs 17.25.")]) as server:
        engine = engine_for(server, model={"name": "openai/tiny-1b"}, tools=[price])
        assert (await engine.advance(engine.create("What does tea cost?"))).answer == "It costs 17.25."


async def test_an_action_is_not_repeated_until_it_fails_or_the_user_asks_again():
    sent = []

    @tool
    def notify(to: str) -> str:
        """Sends the notice."""
        sent.append(to)
        if sent == ["ops"]:
            raise ConnectionError("busy")
        return "sent"

    ops, desk = call("notify", to="ops"), call("notify", to="desk")
    with ScriptedServer([ops, ops, ops, desk, say("Sent."), desk, say("Sent again.")]) as server:
        engine = engine_for(server, model={"name": "openai/tiny-1b"}, tools=[notify])
        await engine.advance(run := engine.create("Notify ops and the desk"))
        assert sent == ["ops", "ops", "desk"] and "Not run again" in last_text(server.requests[3])
        engine.inbox.send(run, "Remind the desk")
        await engine.advance(run)
    assert sent == ["ops", "ops", "desk", "desk"] and "never repeat a call" in text_of(server.requests[0])


TWO_FILES = "Save the sales over 15 as large.csv, then write their totals by rep to totals.json."
STEPS = say("1. Save the sales over 15 as large.csv.\n2. Total them by rep in totals.json.")
LARGE = "big = pd.read_csv('sales.csv').query('amount > 15')\nbig.to_csv('large.csv', index=False)"
BY_REP = "json.dump(pd.read_csv('large.csv').groupby('rep').amount.sum().to_dict(), open('totals.json', 'w'))"
BOTH = script(f"{LARGE}\n{BY_REP}")


async def test_two_files_are_planned_and_the_audit_knows_nothing_of_the_plan(play):
    stopped, (_, first, second, audit) = await play(TWO_FILES, [STEPS, script(LARGE), script(BY_REP), BOTH])
    assert (stopped.answer, stopped.verified) == ("I wrote large.csv, totals.json.", True)
    assert "# Step 1: Save the sales" in first["grammar"] and "\n# Step" in first["stop"]
    assert "big.to_csv" in second["grammar"] and second["messages"] == first["messages"]
    assert "Step" not in last_text(audit) and "saves large.csv and totals.json" in last_text(audit)


async def test_a_fault_of_the_first_step_is_found_and_the_request_is_done_again_whole(play, tmp_path):
    wrong = script(LARGE.replace("15", "25"))
    stopped, requests = await play(TWO_FILES, [STEPS, wrong, script(BY_REP), BOTH, BOTH])
    assert requests[-1]["messages"] == requests[-2]["messages"]
    assert json.loads((tmp_path / "totals.json").read_text()) == {"Anderson": 31, "Baker": 20}
    assert not stopped.verified and "found twice" in stopped.proof.doubts[0].text


async def test_a_step_that_does_the_next_ones_work_too_costs_nothing(play):
    assert (await play(TWO_FILES, [STEPS, BOTH, script(BY_REP), BOTH]))[0].verified


@pytest.mark.parametrize("plan", ["1. Save large.csv and totals.json.\n2. Look at them.", "Gladly!"])
async def test_steps_that_do_not_fit_the_files_give_way_to_one_milestone(play, plan):
    stopped, requests = await play(TWO_FILES, [say(plan), BOTH, BOTH])
    assert stopped.verified and "saves large.csv and totals.json" in last_text(requests[1])


async def test_a_follow_up_to_a_plan_is_a_request_of_its_own(play):
    replies = [
        STEPS,
        script(LARGE),
        script(BY_REP),
        script("print(len(pd.read_csv('large.csv')))"),
        say("2 rows."),
    ]
    stopped, requests = await play(TWO_FILES, replies, follow_up="How many rows has it?", **NO_AUDIT)
    assert stopped.answer == "2 rows." and "Step" not in last_text(requests[3]) + requests[3]["grammar"]


async def test_a_picture_is_not_verified_by_the_table_beside_it(play):
    chart = "df = pd.read_csv('large.csv')\nplt.bar(df.rep, df.amount)\nplt.savefig('large.png')"
    painted = "from PIL import Image\nImage.linear_gradient('L').save('large.png')"
    plan = say("1. Save large.csv.\n2. Draw large.png.")
    replies = [plan, script(LARGE), script(chart), script(f"{LARGE}\n{painted}")]
    stopped, _ = await play("Save the sales over 15 as large.csv, and draw them as large.png.", replies)
    assert stopped.verdict == "unchecked" and "large.png" in stopped.proof.doubts[0].text


@pytest.mark.parametrize("theirs", ["sum", "max"])
async def test_a_question_beside_a_file_is_answered_and_audited_too(play, theirs):
    def asking(method):
        return script(f"{LARGE}\nprint(big.amount.{method}())")

    replies = [script(LARGE), asking("sum"), say("They come to 51."), asking(theirs)]
    replies += [] if theirs == "sum" else [asking("sum"), say("They come to 51.")]
    stopped, requests = await play("Save the sales over 15 as large.csv. What do they come to?", replies)
    assert "printed nothing" in last_text(requests[1])
    assert (stopped.answer, stopped.verified) == ("They come to 51.", theirs == "sum")


async def test_a_method_with_a_hidden_convention_is_audited_by_its_definition(play):
    by_definition = script("print(np.sqrt(np.mean((df.amount - df.amount.mean()) ** 2)))")
    replies = [script("print(df.amount.std())"), say("10.26"), by_definition, by_definition, say("8.38")]
    stopped, requests = await play("What is the population standard deviation of the amounts?", replies)
    assert "from the definition" in requests[2]["grammar"] and stopped.answer == "8.38"


async def test_a_change_that_pandas_drops_goes_back_once(play):
    lost = script("df['note'].fillna('z', inplace=True)\nprint(df.amount.max())")
    stopped, requests = await play("What is the largest amount?", [lost, lost, say("31")], **NO_AUDIT)
    assert "had no effect" in last_text(requests[1]) and "Chained" not in last_text(requests[2])
    assert stopped.answer == "31"


async def test_an_audit_that_drops_a_condition_of_the_task_is_sent_back(play):
    replies = [script(TOTAL), say("41.5"), script("print(df.amount.sum())"), script(TOTAL)]
    stopped, requests = await play(QUESTION, replies)
    assert stopped.verified and 'left out "Anderson"' in last_text(requests[3])


async def test_an_auditor_that_meets_the_actors_error_is_not_asked_as_the_actor_was(play):
    failing = script("print(missing)")
    _, requests = await play(QUESTION, [failing, script(TOTAL), say("41.5"), failing, script(TOTAL)])
    assert len({requests[n]["grammar"] for n in (0, 1, 3, 4)}) == 4
