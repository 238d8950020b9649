"""A figure's button lands on that figure, and nowhere else."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.events import Figure
from milepost.guest.text import prose
from milepost.guest.text.numbers import narrow
from milepost.interfaces.web.markup import markdown
from milepost.proof.explanations import _around
from milepost.reports.figure_marks import excerpt_html, in_sentences, marked, marked_page


def button(number, text):
    return f"«{number}:{text}»"


def numbered(*texts):
    return {n: Figure(text=text, occurrence=texts[:n].count(text)) for n, text in enumerate(texts)}


def test_the_same_digits_in_a_date_a_label_or_a_longer_number_are_not_the_figure():
    text = "Part #12, on 2026-12-12: 112 orders, `x = 12`, and 12 refunds."
    assert marked(text, numbered("12"), str, button) == text.replace("12 ref", "«0:12» ref")


def test_figures_written_the_same_keep_their_own_sources():
    figures = {0: Figure(text="40%", occurrence=2), 1: Figure(text="40%", occurrence=0)}
    assert marked("A 40%, B 40%, C 40%", figures, str, button) == "A «1:40%», B 40%, C «0:40%»"


@pytest.mark.parametrize(
    ("text", "figure", "wanted"),
    [
        ("**4.5%** more", "4.5%", "<strong>«0:4.5%»</strong>"),
        ("| a | b |\r\n|---|---|\r\n| x | 1,204 |\r\n", "1,204", "<td>«0:1,204»</td>"),
        ("It costs $2,880 a year", "2,880", "costs «0:$2,880» a"),
        ("It costs \\$2,880 a year", "2,880", "costs $«0:2,880» a"),
        ("销售额为１２.５万元", "12.5万", "为«0:１２.５万»元"),
        ("Sum: 1\u00a0234,5 EUR", "1\u00a0234,5", "«0:1&nbsp;234,5»"),
        ("![a rise of 17%](c.png)", "17%", 'alt="a rise of 17%"'),
        ("\U000f0000 &#xf0001;x&#1048573; 17%", "17%", "\ufffd \ufffdx\ufffd «0:17%»"),
    ],
)
def test_markdown_keeps_its_form(text, figure, wanted):
    assert wanted in marked(text, numbered(figure), markdown, button)


PIECES = [
    "17%",
    " 2.5 ",
    "\n",
    "**",
    "`",
    "```csv\n",
    "![",
    "[",
    "](a)",
    '"',
    "<b>",
    "|",
    "&#xf0000;",
    "\U000ffffd",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_whatever_the_text_a_button_holds_its_own_figure_and_no_carrier_is_left(text):
    figures = numbered(*(stated.numeral.text for stated in prose.figures(text)), "99")
    shown = marked(text, figures, markdown, lambda number, text: f"<{number}>{text}</>")
    assert not re.search("[\U000f0000-\U000ffffd]", shown)
    for number, inside in re.findall(r"<(\d+)>(.*?)</>", shown):
        assert narrow(html.unescape(inside)) == figures[int(number)].text


def test_a_page_is_marked_only_in_what_a_reader_sees():
    page = (
        "<title>17%</title><style>p{width:17%}</style><script>if (a<17) b = '17%'</script>"
        "<h1 title='a > 17%'>Up 17%</h1><ol><li>&#8364;1,204 <img width=17%></ol><!-- 17% -->"
        "<table><tr><th>Year<th>Share</tr><tr><td>2025<td>17<small>%</small></tr></table>"
    )
    wanted = page.replace("Up 17%", "Up «0:17%»").replace("1,204", "«1:1,204»").replace(">17<s", ">«2:17»<s")
    assert marked_page(page, numbered("17%", "1,204", "17%"), button) == wanted


def test_an_excerpt_is_text_and_highlights_what_rounds_to_the_figure():
    figure = Figure(text="12.3%", excerpt="<b>share</b> 0.12345 of 77")
    assert excerpt_html(figure) == "&lt;b&gt;share&lt;/b&gt; <mark>0.12345</mark> of 77"


def test_a_figure_keeps_its_sentence_or_its_row_and_column():
    text = "Good. Costs fell to -$1,200 in all. So.\n| 区域 | 数量 | 销售额 |\n|---|---|---|\n|华北|12|约 510 元|"
    assert list(map(_around, prose.numbers(text))) == [
        ("Costs fell to -$", " in all."),
        ("华北 · 数量 ", ""),
        ("华北 · 销售额 约 ", " 元"),
    ]


def test_a_sentence_is_listed_once_with_all_its_figures():
    around = [
        ("Net was ", "5", " (gross 15, less refu…"),
        ("Net was 5 (gross ", "15", ", less refunds of 10)."),
        ("… (gross 15, less refunds of ", "10", ")."),
        ("North · Net ", "10", ""),
        ("10 · Net ", "7", ""),
    ]
    figures = {
        n: Figure(before=before, text=text, after=after) for n, (before, text, after) in enumerate(around)
    }
    assert in_sentences(figures) == [
        ["Net was ", 0, " (gross ", 1, ", less refunds of ", 2, ")."],
        ["North · Net ", 3, ""],
        ["10 · Net ", 4, ""],
    ]
