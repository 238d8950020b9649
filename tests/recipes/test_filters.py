"""What a script looks for in its rows, read from its syntax, and parts of values that stop matching."""

import random
from types import SimpleNamespace

import pytest

from milepost.features.recipes import filters
from milepost.features.recipes.criteria import criteria_of
from milepost.features.recipes.drift import compare
from milepost.features.recipes.inputs import place
from milepost.features.recipes.shelf import Shelf
from milepost.guest.recipes.expected_layout import conform
from milepost.guest.recipes.matches import count_matches
from tests.recipes.kitchen import ADD, GOAL, LOAD, WRITE, agent_for, offer, put, python, repeat
from tests.recipes.office_jobs import as_csv
from tests.recipes.test_recoded import expected_of, postings
from tests.recipes.test_usual import shape
from tests.support.runs import done
from tests.support.scripted import ScriptedServer

SCRIPTS = [
    "d[~d.memo.str.contains('refund')]",
    "d[d['memo'].str.lower().str.startswith(('refund', 'chargeback'))]",
    "WORDS = ['refund', 'card']\nd.memo.str.contains('|'.join(WORDS), case=False)",
    "import re\nP = re.compile(r'^(refund|card) \\w+')\n[r for r in rows if P.search(r['memo'])]",
    "RULES = {'refund': 'Back'}\ndef kind(text):\n  for word, name in RULES.items():\n"
    "    if word in text: return name\nd.memo.apply(kind)",
    "[r for r in rows if any(word in r[1] for word in ('refund', 'fee'))]",
    "d[d.memo.str[:6] == 'refund']",
    "d.query('memo.str.contains(\"refund\")')",
    "q = f\"select sum(net) from '{{input}}' where net > {least} and memo not like '%refund%'\"\ncon.sql(q)",
    "SQL = {'back': \"select count(*) from d where memo ilike 'REFUND%%' and no > %d\"}\nask(SQL['back'] % 0)",
    "sh(\"grep -v 'refund\\\\|chargeback' {{input}} | wc -l\")",
    "sh('''awk -F, '$2 ~ /^refund/ {n++} END {print n}' a.csv''')",
    "fill('Back: {{= d.memo.str.contains(\"refund\").sum():,}}')",
]


def payments(seed, word="refund", share=0.05, count=400):
    chance = random.Random(seed)
    kinds = chance.choices((word, "card", "transfer"), (share, 0.5, 0.5 - share), k=count)
    return [
        {"no": n, "memo": f"{kind} order {chance.randrange(10**6)}", "net": n} for n, kind in enumerate(kinds)
    ]


def counted(folder, rows, wanted):
    asked = [each.model_dump() for each in wanted]
    return filters.filled(
        wanted, count_matches(str(put(folder, "b.csv", as_csv(rows))), "table", {}, asked, 500)
    )


def held(folder, rows, script):
    wanted = filters.wanted(expected_of(folder, rows, script), criteria_of({"script.py": script}))
    return filters.worth_holding(counted(folder, rows, wanted))


def codes(folder, old, rows):
    found = []
    filters.hold(
        lambda code, **_: found.append(code.removesuffix("_anywhere")), old, counted(folder, rows, old.each)
    )
    return found


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_part_of_a_value_that_stops_matching_is_a_doubt_until_it_is_accepted(tmp_path, script):
    old, later = held(tmp_path, payments(1), script), payments(2, "credit")
    assert codes(tmp_path, old, payments(2)) == [] and codes(tmp_path, old, later) == ["filter_lost"]
    assert codes(tmp_path, filters.widened(old, counted(tmp_path, later, old.each)), later) == []


@pytest.mark.parametrize(
    ("script", "doubts"), [(SCRIPTS[0], ["filter_misses"]), (SCRIPTS[1], []), (SCRIPTS[2], [])]
)
def test_another_case_matters_only_to_a_script_that_minds_it(tmp_path, script, doubts):
    assert codes(tmp_path, held(tmp_path, payments(1), script), payments(2, "REFUND")) == doubts


def test_a_new_wording_in_half_of_the_rows_is_a_doubt_and_clean_months_are_none(tmp_path):
    old = held(tmp_path, payments(1, share=0.1), SCRIPTS[0])
    later = payments(2, share=0.1)[:200] + payments(2, "credit", share=0.1)[200:]
    assert codes(tmp_path, old, later) == ["filter_lost"]
    assert [codes(tmp_path, old, payments(n, share=0.07 + n / 400)) for n in range(2, 22)] == [[]] * 20


def test_a_column_that_is_tidied_out_of_sight_raises_nothing(tmp_path):
    old = held(tmp_path, payments(1, "\tRefund"), "d = tidy(d)\nd.memo.str.startswith('refund')")
    assert [codes(tmp_path, old, payments(2, word)) for word in ("\tRefund", "Credit")] == [
        [],
        ["filter_lost"],
    ]


def test_a_rare_part_may_be_absent_but_not_when_another_word_has_come(tmp_path):
    def with_one(seed, word):
        return [*payments(seed, share=0), {"no": 400, "memo": f"{word} order 7", "net": 1}]

    old = held(tmp_path, with_one(1, "refund"), SCRIPTS[0])
    assert [codes(tmp_path, old, with_one(2, word)) for word in ("card", "Erstattung")] == [
        [],
        ["filter_lost"],
    ]


@pytest.mark.parametrize("other", ["OWN ACCOUNT", "Own  account ", "own_account"])
def test_a_rare_named_value_among_many_gets_its_spelling_back(tmp_path, other):
    def rows(seed, second):
        names = {0: "Own account", 3: second}
        return [row | {"payee": names.get(n, f"Firm {n % 300}")} for n, row in enumerate(postings(seed))]

    expected = expected_of(tmp_path, rows(1, "Own account"), "d[d.payee != 'Own account']")
    (pair,) = compare("b.csv", expected, shape(tmp_path, as_csv(rows(2, other)))).pairs
    assert list(pair.spellings["payee"].values()) == ["Own account"]


@pytest.mark.parametrize(("then", "now"), [(",", ", "), (", ", ",")])
async def test_spaces_after_the_separators_are_as_the_script_knew_them(tmp_path, then, now):
    def text(between):
        return "day,state,net\n" + "".join(f"{n}{between}Void{between}{n}.5\n" for n in range(9))

    async def call(_name, **arguments):
        return conform(**arguments)

    fit = compare("a.csv", shape(tmp_path, text(then)), shape(tmp_path, text(now)))
    await place(SimpleNamespace(call=call), fit, str(tmp_path / "a.csv"), str(tmp_path / "b.csv"))
    assert (tmp_path / "b.csv").read_text() == text(then)


def test_comments_prose_and_blanks_name_nothing_and_any_text_can_be_read():
    script = "# leave out 'Void'\nprint(\"It's the 'North' team\")\nd[d.day.str.startswith('{{month:%m}}')]"
    assert [each.text for each in criteria_of({"script.py": script})] == ["It's the 'North' team"]
    chance = random.Random(1)
    for _ in range(300):
        text = list(chance.choice(SCRIPTS))
        text[chance.randrange(len(text))] = chance.choice("'\"(|/\\ 1")
        found = criteria_of(dict.fromkeys(("a.py", "a.sh", "a.sql"), "".join(text)))
        assert all(each.text.strip() for each in found)


@pytest.mark.parametrize(
    ("memo", "picks"), [("{} order {}", "'void' in row['memo']"), ("{}", "row['memo'] == 'void'")]
)
def test_what_a_repair_begins_to_rely_on_is_held_like_the_rest(tmp_path, memo, picks):
    def month(number, word):
        memos = [memo.format("paid" if n % 5 else word, n * number) for n in range(200)]
        lines = (f"2026-{number:02}-{n % 28 + 1:02},{each},{100 + n}\n" for n, each in enumerate(memos))
        return "date,memo,sales\n" + "".join(lines)

    with ScriptedServer([python(LOAD + ADD + WRITE), done("It is written.")]) as server:
        agent = agent_for(server)
        first = agent.run(GOAL, files=[put(tmp_path, "august.csv", month(8, "paid"))])
        agent.save_recipe(first.run, "sales")
    script = (file := Shelf().folder_of("sales") / "script.py").read_text()
    file.write_text(f"{script}\nassert 'void' not in open('{{{{input}}}}').read()\n")
    mended = script.replace("for row in rows)", f"for row in rows if not {picks})")
    assert repeat(put(tmp_path, "b.csv", month(9, "void")), [offer(mended)])[0].status == "done"

    usual, _ = repeat(put(tmp_path, "c.csv", month(10, "void")))
    reworded, _ = repeat(put(tmp_path, "d.csv", month(11, "annulled")))
    assert "void" not in " ".join(doubt.text for doubt in usual.proof.doubts).lower()
    assert "void" in " ".join(doubt.text for doubt in reworded.proof.doubts).lower()
