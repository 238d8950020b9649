"""The pure rules behind `--network ask`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.sandbox.addresses import Address, hosts_named_in, linked_from, written_in
from milepost.sandbox.inspection import indexes

PAGE = Address.of("https://site.example/a/b")


@pytest.mark.parametrize(
    ("words", "hosts"),
    [
        ("Compare https://A.example/x, with (example.org).", {"a.example", "example.org"}),
        ("查看example.com的数据，再打开https://b.example/页面。", {"example.com", "b.example"}),
        ("Write report.md and run.sh from data.zip, for ada@example.com", set()),
        ("Open example.com.csv and out/example.org", set()),
    ],
)
def test_files_and_mail_addresses_are_not_taken_for_hosts(words, hosts):
    assert hosts_named_in(words) == hosts


def test_a_pages_links_are_found_as_a_browser_reads_them():
    text = r"""<a href="../c?x=1&amp;y=2&copy=3#top"><img src=d.png> url('/e.css') {"u": "https:\/\/f.example\/g"}"""
    wanted = {f"https://site.example/{path}" for path in ("c?x=1&y=2&copy=3", "a/d.png", "e.css")}
    assert set(map(str, linked_from(PAGE, text))) >= wanted | {"https://f.example/g"}


@pytest.mark.parametrize(
    ("path", "is_package"),
    [
        ("/pkgs/a/1.tgz", True),
        ("/pkgs2/a", False),
        ("/pkgs/../up", False),
        ("/pkgs/%2e%2e/up", False),
        ("/pkgs/a?b", False),
    ],
)
def test_an_index_opens_only_what_lies_under_it(path, is_package):
    address = Address.of(f"https://mirror.example{path}")
    assert indexes.is_package(address, ["https://mirror.example/pkgs/"]) is is_package


@given(
    st.lists(
        st.sampled_from(["http://", "https://", "[", "]", ":", "@", "/", ".", "href=", '"', "%"]) | st.text()
    )
)
def test_no_text_breaks_the_reading_and_what_is_read_is_one_line_of_ascii(pieces):
    text = "".join(pieces)
    hosts_named_in(text)
    for address in (*written_in(text), *linked_from(PAGE, text)):
        assert address.target.isascii() and address.target.isprintable() and " " not in address.target
