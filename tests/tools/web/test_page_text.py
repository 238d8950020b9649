from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.guest.answers import Refusal
from milepost.guest.paging import split_pages
from milepost.guest.web.addresses import web_address
from milepost.guest.web.downloads import safe_name
from milepost.guest.web.pages import decode_page, read_page

URL = "https://shop.example/a/"


@pytest.mark.parametrize(
    ("text", "encoding", "header"),
    [
        ("<p>每月九十九元，含税", "gbk", None),
        ("<p>每月九十九元，含税", "gbk", "iso-8859-1"),
        ("<meta charset=gbk><p>每月九十九元", "utf-8", "utf-8"),
        ("<meta charset=big5><p>價格與說明", "big5", None),
        ("<p>価格について", "shift_jis", "Shift_JIS"),
        ("<p>Цена", "koi8-r", "koi8-r"),
        ("<p>Café “12 €”", "cp1252", "iso-8859-1"),
        ("<p>价格", "utf-16", "no-such-set"),
        ("<p>plain", "ascii", "hex"),
        (f"<style>{' ' * 100_000}</style><p>每月九十九元，含税", "gbk", None),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_missing_or_default_label_does_not_garble_the_text(text, encoding, header):
    assert decode_page(text.encode(encoding), header) == text


def test_figures_do_not_run_together_or_slip_a_column():
    source = """<div><s>$20</s><b>$15</b><sup>2</sup></div><div>5 seats</div><p style="display: none">Unseen</p>
    <table><tr><th>Plan<th>Term<th>Price<tr><td rowspan=2>A|B<td>month<td>9<tr><td>year<td>90</table>
    <pre>if x:\n    y()</pre>"""
    assert read_page(source, URL, False).text == (
        "~~$20~~ $15^2\n\n5 seats\n\n| Plan | Term | Price |\n|---|---|---|\n| A\\|B | month | 9 |\n"
        "| A\\|B | year | 90 |\n\n```\nif x:\n    y()\n```"
    )


def test_a_page_that_leaves_out_its_body_tag_is_not_empty():
    page = read_page("<title>Shop</title><nav><a href=/b>More</a></nav><main><h1>Tea</h1></main>", URL, False)
    assert page.text == "# Tea\n\n## Other links\n\n- [More](https://shop.example/b)"


def test_a_page_with_text_is_not_sent_to_the_browser_for_having_a_script():
    text = "<script>count()</script><p>" + "The kettle holds two litres. " * 10
    assert not read_page(text, URL, False).needs_scripts
    assert read_page(f"{text}<div>正在加载…</div>", URL, False).needs_scripts


PIECES = "<table> <tr> <td> <td\tcolspan=0> <td\trowspan=²> </table> <a\thref=//[> <a\thref=b> </a> <pre> <li> <nav>"
PIECES += (
    " <html\tstyle=display:none> <body> <head> <base\thref=x:> <frame\tsrc=c> <script> <?xml?> <h1> <!--"
)


@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=5), max_size=25), st.booleans())
def test_broken_markup_never_raises(pieces, full):
    assert "\0" not in read_page("".join(pieces), URL, full).text


@given(st.binary(), st.none() | st.text(max_size=8))
def test_any_bytes_and_label_give_text_or_nothing(data, label):
    assert isinstance(decode_page(data, label), str | None)


@given(st.text(alphabet="ab\n"), st.integers(1, 9))
def test_pages_fit_and_add_up(text, size):
    pages = split_pages(text, size)
    assert "".join(pages) == text and max(map(len, pages)) <= size


@given(st.text() | st.text(alphabet="./\\-a字", max_size=300))
def test_a_suggested_name_is_one_visible_file(suggested):
    name = safe_name(suggested)
    assert Path(name).name == name and name[0] not in ".-" and len(name.encode()) < 250


@given(st.text(alphabet="htps:/.[]@a1 "))
def test_an_address_is_on_the_web_or_refused(text):
    try:
        assert web_address(text).startswith(("http://", "https://"))
    except Refusal as refusal:
        assert "address" in str(refusal)
