"""What the copies of each reader once disagreed on."""

import ast
import random
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import html

import milepost
from milepost.guest.proof.spoilt_files import try_one
from milepost.guest.tables.delimited import rows_in
from milepost.guest.text.html_text import Shown, markdown
from milepost.guest.text.loopback import is_loopback, is_this_machine
from milepost.guest.text.prose import figures
from milepost.tools.python import python
from tests.support.context import open_context


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST", "127.0.0.1", "127.8.0.1", "::1", "[::1]"])
def test_every_name_for_loopback_is_known(host):
    assert is_loopback(host) and is_this_machine(host)


@pytest.mark.parametrize(
    "host", [None, "", "localhost.example.org", "127.0.0.1.example.org", "10.0.0.1", "::"]
)
def test_a_name_that_only_looks_like_loopback_is_not(host):
    assert not is_this_machine(host)


def test_listening_on_every_address_is_not_taken_for_loopback():
    assert is_this_machine("0.0.0.0") and not is_loopback("0.0.0.0")


def test_excels_separator_line_is_no_row_and_is_not_lost(tmp_path):
    text = "sep=;\nregion;sales\nNorth;10\nSouth;20\n"
    assert next(rows_in(text, ".csv")) == ["region", "sales"]
    (path := tmp_path / "a.csv").write_text(text)
    assert try_one(str(path), {"table": "drop", "seed": 1})
    assert path.read_text() in (text.replace("North;10\n", ""), text.replace("South;20\n", ""))


async def test_a_long_table_that_ends_in_a_total_is_not_plain_in_any_language(tmp_path):
    async with open_context(tmp_path) as context:
        for last, plain in {"Summe": False, "小计": False, "Sumatra": True}.items():
            (context.workspace / "a.csv").write_text("name,n\n" + "x,1\n" * 50_000 + f"{last},50000\n")
            shape = await context.sandbox.call(
                "recipes.worker_calls", "describe", {"path": "a.csv"}, timeout=90
            )
            assert shape["tables"][0]["plain"] == plain


def test_a_page_shows_each_figure_once_and_in_its_column():
    page = Shown.of(
        "<title>9</title><h1>Sales</h1><p>Up 12%<sup>1</sup><img alt='77 shops'><p><a href=https://a.example/>340</a>"
        "<table><tr><th>Shop<th>May<th>June<tr><td colspan=2>1&nbsp;200<td>35</table>"
        "<table>of 56 <tr><td>in all</table><ol><li>First<li>Second</ol>"
    )
    assert [each.numeral.text for each in figures(page.text)] == ["12%", "340", "1\xa0200", "35", "56"]
    assert "| 1\xa0200 | | 35 |" in page.text and "in all" in page.text
    assert page.text.endswith("1. First\n2. Second") and page.drawn and not page.scripted


def test_both_parsers_of_html_give_the_same_text():
    source = (
        "<h2>A</h2><ul><li>b <code>c</code><li>d</ul><table><tr><td>1<td>2<tr><td>3<td>4</table><pre> e</pre>"
    )
    assert Shown.of(source).text == markdown(html.document_fromstring(source))


def test_broken_or_deep_markup_loses_no_word():
    chance = random.Random(1)
    tags = ["table", "tr", "td", "th", "caption", "p", "li", "ol", "pre", "a href=x", "br", "div", "sup"]
    pieces = [f"<{end}{tag}>" for tag in tags for end in ("", "/")]
    for _ in range(500):
        source = "".join(chance.choices([*pieces, *[" word "] * 8], k=30))
        assert Shown.of(source).text.count("word") == source.count("word"), source
    assert Shown.of("<b>" * 5000 + "deep").text == "deep"


def test_every_module_that_the_host_calls_by_name_is_there():
    source = Path(milepost.__file__).parent
    folders = {path.name for path in (source / "guest").iterdir() if path.is_dir()}
    named = set()
    for path in source.rglob("*.py"):
        for node in ast.walk(ast.parse(text) if "sandbox" in (text := path.read_text()) else ast.Pass()):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
                (".call", "in_sandbox", "ask_guest")
            ):
                texts = [each.value for each in node.args[:2] if isinstance(each, ast.Constant)]
                named.update(name for name in texts[:1] if str(name).partition(".")[0] in folders)
    assert len(named) > 8 and [name for name in named if not find_spec(f"milepost.guest.{name}")] == []


async def test_a_german_amount_is_the_same_in_a_column_a_log_and_a_report(tmp_path):
    async with open_context(tmp_path) as context:
        (context.workspace / "a.log").write_text(
            "2024-05-01 10:00:00 INFO paid sum=1.234,5 fee=-1,200ms\n" * 3
        )
        code = (
            "import pandas as pd\nfrom milepost_guest import read_table, to_numbers\n"
            "from milepost_guest.report.sheets import _typed\n"
            "print(to_numbers(pd.Series(['1.234,5 €', '7 €']))[0],"
            " read_table('a.log').eval('sum + fee + 1200')[0], _typed('1.234,5')[0])"
        )
        assert (await context.use(python, code=code)).output.strip() == "1234.5 1234.5 1234.5"
