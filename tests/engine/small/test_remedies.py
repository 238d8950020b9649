"""Flaws in a small model's data. The model is scripted; the record and the sandbox are real."""

import pytest

from tests.engine.small.playing import NO_AUDIT, ROWS, script
from tests.support.runs import last_text, text_of
from tests.support.scripted import say

TWICE = {"sales.csv": "\n".join(["id,region,amount", *ROWS, *ROWS[1:4]])}
SUM = script("print(df.amount.sum())")
LOOP = script("import csv\nprint(sum(int(row['amount']) for row in csv.DictReader(open('sales.csv'))))")
RELOADS = script("df = pd.read_csv('sales.csv')\nprint(df.amount.sum())")
GOAL = "What was sold in all?"


def begun_with(line, code):
    """As a server that holds the reply to its start would give it."""
    return script(f"df = pd.read_csv('sales.csv')\n{line}\n{code}")


MENDED = begun_with("df = df.drop_duplicates()", "print(df.amount.sum())")


async def test_a_batch_twice_is_mended_for_both_scripts_and_shown_as_an_assumption(play):
    stopped, requests = await play(GOAL, [SUM, MENDED, say("296"), MENDED], TWICE)
    assert [("drop_duplicates" in request.get("grammar", "")) for request in requests] == [0, 1, 0, 1]
    assert "df.amount.sum()" in requests[1]["grammar"] and "df.amount.sum()" not in requests[3]["grammar"]
    assert (stopped.answer, stopped.verdict) == ("296", "verified")
    assert stopped.proof.assumptions == (
        "3 rows of sales.csv repeat earlier rows exactly, and were counted once.",
    )


async def test_two_attempts_that_agree_do_not_outweigh_a_flaw_and_its_advice_is_no_output(play):
    stopped, requests = await play(GOAL, [RELOADS, RELOADS, say("413"), RELOADS, RELOADS], TWICE)
    assert "3 of 11 rows of sales.csv" in last_text(requests[1])
    assert stopped.verdict == "disputed" and not stopped.proof.assumptions
    assert [doubt.kind for doubt in stopped.proof.doubts] == ["data"]
    assert not any("submit" in text_of(request) or "Flaw" in text_of(request) for request in requests)


async def test_the_auditors_flaw_counts_where_the_actors_code_cannot_be_followed(play):
    stopped, _ = await play(GOAL, [LOOP, say("413"), RELOADS, RELOADS, LOOP, say("413")], TWICE)
    assert stopped.verdict == "disputed" and "twice" in stopped.proof.doubts[0].text


async def test_a_flaw_is_not_mended_by_hiding_it_from_the_record(play):
    stopped, _ = await play(GOAL, [SUM, LOOP, say("413"), LOOP], TWICE)
    assert not stopped.verified and not stopped.proof.assumptions


async def test_a_look_up_table_that_contradicts_itself_is_told_and_never_verified(play):
    files = {"sales.csv": "\n".join(["id,region,amount", *ROWS])}
    files["teams.csv"] = "region,team\nNorth,Red\nNorth,Blue\nSouth,Red\n"
    joins = "print(df_sales.merge(df_teams{}).groupby('team').amount.sum().sum())"
    guesses = script(joins.format(".drop_duplicates('region')"))
    stopped, requests = await play(GOAL, [script(joins.format("")), guesses, say("296"), guesses], files)
    assert "repeats rows" in last_text(requests[1]) and "submit" not in text_of(requests[1])
    assert stopped.verdict == "unchecked" and "more than one way" in stopped.proof.doubts[0].text


async def test_dates_in_several_spellings_are_read_before_the_first_script(play):
    files = {"sales.csv": "day,amount\n2025-03-04,5\n2025/3/19,7\n2 Apr 2025,11\n"}
    line = 'from milepost_guest import to_dates\ndf["day"] = to_dates(df["day"])'
    march = begun_with(line, "print(df[df.day.dt.month == 3].amount.sum())")
    stopped, requests = await play("What was sold in March?", [march, say("12")], files, **NO_AUDIT)
    assert "to_dates" in requests[0]["grammar"] and '"day": datetime' in last_text(requests[0])
    assert "Warning" not in last_text(requests[0]) and "several spellings" in stopped.proof.assumptions[0]


@pytest.mark.parametrize(
    ("rows", "total", "assumed"),
    [
        ("a,500,g a,2,kg b,250,g b,3,kg", "5.75", "turned into kg"),
        ("a,5,kg b,2,kg a,4,kg ,3,kg", "14", '"Unknown"'),
        ("a,5,kg A,2,kg b,4,kg b,lost,kg", "11.0", "lost"),
    ],
)
async def test_the_record_is_content_with_a_standard_mending(play, rows, total, assumed):
    files = {"sales.csv": "\n".join(["who,weight,unit", *rows.split()])}
    # A reply that uses `df` without loading it is run after the start that it was given.
    replies = [script("print(df.groupby('who').weight.sum().sum())"), script("assert len(df)"), say(total)]
    replies = replies[::2] if "lost" in rows else replies
    stopped, requests = await play("How many kg are there?", replies, files, **NO_AUDIT)
    assert f"printed:\n{total}\n" in last_text(requests[-1]) and assumed in stopped.proof.assumptions[-1]
    assert stopped.verdict == "unchecked"


async def test_an_input_that_is_changed_in_place_is_not_mended_or_changed_twice(play, tmp_path):
    rows = [*ROWS, *ROWS[1:4], "A9,North,pending"]
    marks = script("df['year'] = 2026\ndf.to_csv('sales.csv', index=False)\nprint('saved')")
    files = {"sales.csv": "\n".join(["id,region,amount", *rows])}
    await play("Add a column for the year 2026 to sales.csv.", [marks, say("Done.")], files, **NO_AUDIT)
    assert (tmp_path / "sales.csv").read_text().split()[1:] == [f"{row},2026" for row in rows]
