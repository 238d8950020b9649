import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from milepost.features.small.results import Gist, Printout, labelled
from tests.engine.small.playing import FILES, NO_AUDIT, QUESTION, TOTAL, script
from tests.support.runs import engine_for
from tests.support.scripted import ScriptedServer, say


def agree(one, other, request):
    a, b = (Gist.of(text, "print('Total sales', 'best')", request) for text in (one, other))
    return a.overlaps(b)


PRINTS = {
    "print('mean:', df.amount.mean())": [("single", "mean", [[20.5]])],
    "print(f'low: {df.amount.min():.2f} , high: 31 top: Li')": [
        ("single", "low", [["10.50"]]),
        ("single", "high", [["31"]]),
        ("single", "top", [["Li"]]),
    ],
    "print('Totals:')\nprint(df.groupby('rep').amount.sum())": [
        ("series", "Totals", [["Anderson", 41.5], ["Baker", 20]])
    ],
    "print(f'who: {df[df.amount == 20].rep}')": [("series", "who", [["Baker"]])],
    "print(df.tail(1).to_string())": [("table", "", [["Anderson", 31, "y"]])],
    "print({'a': np.float64(1.5), 'b': (1, np.nan)})": [("list", "", [["a", 1.5], ["b", 1, None]])],
    "print('top:', df.rep[1], 'n:', 3)": [("single", "top", [["Baker"]]), ("single", "n", [[3]])],
    "print('day', pd.Timestamp('2024-08-11'))": [("single", "day", [["2024-08-11"]])],
    "print('max =', df.amount.max)": [("single", "max", [[None]])],
    "print('p:', np.log(np.float64(-1)))": [("single", "p", [[None]])],
    "print(f'The mean is {np.nan}.')": [("single", "", [[None]])],
    "import sys\nsys.stdout.write('n: 3\\n')\nprint('aside', file=sys.stderr)": [("single", "n", [["3"]])],
    "df.amount.max() > 30": [("single", "", [[True]])],
}


async def test_what_a_script_prints_is_logged_as_values_without_a_librarys_trimmings(tmp_path):
    (tmp_path / "sales.csv").write_text(FILES["sales.csv"])
    with ScriptedServer([script("\n".join(PRINTS)), say("20.5")]) as server:
        engine = engine_for(server, model={"name": "openai/tiny-1b"}, **NO_AUDIT)
        await engine.advance(run := engine.create("What is there?", workspace=tmp_path))
    (finished,) = [event for event in engine.store.events(run) if event.type == "tool_finished"]
    logged = finished.data["printout"]
    assert [(each["kind"], each["label"], each["rows"]) for each in logged["values"]] == [
        value for values in PRINTS.values() for value in values
    ]
    text = Printout(**logged).text.partition("max =")[0]
    assert "who: Baker\n" in text and not any(mark in text for mark in ("dtype", "np.", "00:00"))
    assert logged["warnings"] == ["RuntimeWarning"] and "unfollowed" not in finished.data["record"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1234.5678", "Total sales: 1,234.57", True),
        ("12", "12.4", False),
        ("-3.5", "3.5", False),
        ("best North", "North 71.5", True),
        ("North", "South", False),
        ("North 71.5", "South 71.5", False),
        ("True", "Yes", True),
        ("0", "rep  sum\nAnn  311\nBob  504", False),
        ("2025-03-01", "2025-03-02", False),
        ("Total sales in 2025: 7", "Total sales in 2025: 8", False),
        ("Total sales", "Total sales", False),
    ],
)
def test_results_are_compared_and_their_wording_is_not(one, other, same):
    assert agree(one, other, "What was sold in 2025?") == same


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("{'North': 1.5, 'South': 2}", ["north", "south"]),
        ("| North | 3 | 4 |", ["north", "north"]),
        ("71 were sold in the North", ["north"]),
        ("Northern 5", [""]),
        ("华东为12，华南为7", ["华东", "华南"]),
    ],
)
def test_a_number_goes_with_the_name_before_it(line, labels):
    assert ["".join(label) for _, label in labelled(line, {"north", "south", "华东", "华南"})] == labels


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_agreement_goes_both_ways(one, other):
    assert agree(one, other, "") == agree(other, one, "")


async def test_an_attempt_that_was_logged_with_no_printout_is_carried_on(tmp_path, monkeypatch):
    (tmp_path / "sales.csv").write_text(FILES["sales.csv"])
    with ScriptedServer([script(TOTAL), say("41.5"), script(TOTAL)]) as server:
        engine = engine_for(server, model={"name": "openai/tiny-1b"}, limits={"max_steps": 1})
        with monkeypatch.context() as earlier:
            earlier.setattr("milepost.features.small.strategy.with_printout", lambda tool: tool)
            run = engine.create(QUESTION, workspace=tmp_path)
            assert (await engine.advance(run)).status == "limit"
        stopped = await engine.advance(run, changes={"limits": {"max_steps": 9}})
    assert (stopped.answer, stopped.verified) == ("41.5", True)
