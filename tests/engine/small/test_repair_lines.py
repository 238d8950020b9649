"""The lines that mend a table, built and run in a real sandbox. One kernel serves the whole file."""

import pytest
import pytest_asyncio

from milepost.tools.python import python
from tests.engine.small.playing import ROWS
from tests.support.context import open_context

pytestmark = pytest.mark.asyncio(loop_scope="module")
OPENING = 'import pandas as pd\ndf = pd.read_csv("a.csv")\nb = pd.read_csv("b.csv")'


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def context(tmp_path_factory):
    async with open_context(tmp_path_factory.mktemp("mending")) as context:
        yield context


@pytest.fixture
def mended(context):
    async def mended(text, expression="", flaw=None, request="", other="z\n1", used=()):
        """What the expression gives after mending, or None if there is no line."""
        (context.workspace / "a.csv").write_text(text)
        (context.workspace / "b.csv").write_text(other)
        arguments = {"opening": OPENING, "request": request}
        if flaw:
            flaws = [{"id": "f", "file": "a.csv", "column": "", "examples": []} | flaw]
            arguments |= {"flaws": flaws, "used": used, "unknown": "Unknown"}
        found = await context.sandbox.call(
            "record.repair_lines", "for_flaws" if flaw else "survey", arguments, timeout=60
        )
        lines = [mend["line"] for mend in (found["f"] if flaw else found) if mend["line"]]
        if not lines:
            return None
        return (await context.use(python, code="\n".join([OPENING, *lines, f"print({expression})"]))).output

    return mended


async def test_a_value_far_out_is_dropped_only_if_it_is_a_usual_placeholder(mended):
    flaw = {"kind": "placeholder", "column": "t"}
    assert await mended("t\n4\n-999\n6", "df.t.mean()", flaw | {"examples": ["-999"]}) == "5.0"
    assert await mended("t\n4\n50000\n6", flaw=flaw | {"examples": ["50000"]}) is None


async def test_a_batch_whose_lines_were_numbered_afresh_is_counted_once(mended):
    text = "\n".join(["no,id,region,amount", *(f"{n},{row}" for n, row in enumerate([*ROWS, *ROWS[1:5]]))])
    assert await mended(text, "df.amount.sum()", {"kind": "batch_twice"}) == "296"


async def test_repeated_keys_are_dropped_only_where_the_columns_in_use_agree(mended):
    flaw, other = {"kind": "join_multiplied", "column": "k"}, "k,kind,vendor\n1,toy,A\n1,toy,B\n2,food,A"
    assert await mended("k\n1\n1\n2", "len(df.merge(b))", flaw, other=other, used=["kind"]) == "3"
    assert await mended("k\n1\n1\n2", flaw=flaw, other=other, used=["vendor"]) is None


async def test_spellings_become_one_in_both_tables_of_a_join(mended):
    joined = "df.k.nunique(), set(df.k) == set(b.k)"
    assert await mended("k\nAB\nab\nAB\nＣＤ", joined, other="k\nab\nCD\nCD") == "2 True"


async def test_units_become_the_one_that_the_task_names_and_currencies_are_left(mended):
    flaw = {"kind": "mixed_units", "column": "w", "examples": ["g", "kg"]}
    assert await mended("w,unit\n500,g\n250,g\n2,kg", "df.w.sum()", flaw, "How many kilograms?") == "2.75"
    assert await mended("w\n500克\n250克\n2千克", "df.w.sum()", request="一共多少千克？") == "2.75"
    assert await mended("w,unit\n5,USD\n2,EUR", flaw=flaw | {"examples": ["USD", "EUR"]}) is None


async def test_words_among_numbers_stay_when_the_task_speaks_of_them(mended):
    text = 'n\n5\n"1,200"\n7\npending'
    assert await mended(text, "df.n.sum()") == "1212.0"
    assert await mended(text, request="How many are pending?") is None


async def test_a_few_blank_labels_get_a_name_and_a_layout_does_not(mended):
    flaw = {"kind": "missing_key", "column": "k"}
    assert await mended("k,n\na,1\nb,1\na,1\n,4", "df.groupby('k').n.sum()['Unknown']", flaw) == "4"
    assert await mended("k,n\na,1\n,1\nb,1\n,4", flaw=flaw) is None


@pytest.mark.parametrize("cell", ["1.2k", "1,2", "about 30", "3万", "三十", "4-5", "2 kg"])
async def test_a_number_is_not_guessed(mended, cell):
    assert await mended(f'n\n5\n6 g\n7\n"{cell}"') is None


async def test_day_and_month_are_not_guessed(mended):
    text = 'd\n03/04/2025\n25/04/2025\n2025年4月9日\n"April 7, 2025"'
    assert await mended(text, "df.d.dt.month.tolist()") == "[4, 4, 4, 4]"
    assert await mended("d\n03/04/2025\n2025-04-09") is None
