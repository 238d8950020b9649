import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.channels import Channel
from milepost.interfaces.chat.channels.markup import (
    HTML,
    PLAIN,
    Dialect,
    as_entities,
    backslashed,
    outside_addresses,
)
from milepost.interfaces.chat.posting import in_pieces, units
from milepost.runs.outbox import Outgoing

MARKDOWN = Dialect(outside_addresses(backslashed))
FRAGMENTS = st.lists(
    st.sampled_from([*"a \n😀中*_`<>&[]()|#-", "```\n", "<b>", "@all ", "&lt;", "](http://x)"]), max_size=60
)


def whole(dialect, text):
    return dialect.render(text, (0, len(text)))


@pytest.mark.parametrize(
    ("dialect", "written", "shown"),
    [
        (HTML, "# Sales\n\n- **up** `a<b`", "<b>Sales</b><br><br>• <b>up</b> <code>a&lt;b</code>"),
        (HTML, "30*40*50 cm", "30*40*50 cm"),
        (HTML, "[Approve](https://example.com/a)", "Approve ( https://example.com/a )"),
        (HTML, "![chart](chart.png)", "chart"),
        (MARKDOWN, "a_b https://example.com/a_b ||x||", r"a\_b https://example.com/a_b \|\|x\|\|"),
        (Dialect(as_entities), "<at id=all></at>", "&#60;at id=all&#62;&#60;/at&#62;"),
        (PLAIN, "|地区|元|\n|-|-|\n|华北区|5|\n|N|1,200|", "地区       元\n华北区      5\nN       1,200"),
    ],
)
def test_markdown_takes_each_platforms_form_and_text_stays_text(dialect, written, shown):
    assert whole(dialect, written) == shown


def test_a_command_that_awaits_approval_is_shown_as_it_is():
    assert HTML.render("rm *a* <x>") == "rm *a* &lt;x&gt;"


@given(FRAGMENTS)
def test_no_text_becomes_a_tag_or_a_mention(fragments):
    shown = whole(HTML, "".join(fragments))
    assert "<" not in re.sub(r"</?(?:b|i|s|br|code|pre|table|t[rhd])>", "", shown)
    assert not re.search(r"@all\b", shown)


@given(FRAGMENTS, st.integers(40, 70), st.sampled_from([None, HTML, MARKDOWN]))
def test_pieces_fit_with_their_markup_and_lose_nothing(fragments, longest, dialect):
    text = "".join(fragments)
    channel = type("Narrow", (), {"longest_text": longest, "dialect": dialect, "bundles": Channel.bundles})
    pieces = in_pieces(channel, Outgoing(text=text, markdown=(0, len(text))))
    assert re.sub(r"[\s`]", "", "".join(piece.text for piece in pieces)) == re.sub(r"[\s`]", "", text)
    for piece in pieces:
        assert units(dialect.render(piece.text, piece.markdown) if dialect else piece.text) <= longest
