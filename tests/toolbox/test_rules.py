"""The toolbox's parsers, as pure functions."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.features.toolbox.github import plain_words
from milepost.features.toolbox.sources import ToolSource, named_in, parse
from milepost.guest.files.repository import digest, survey
from milepost.sandbox.debian import release_sources
from milepost.tools.base import ToolError

API = "https://api.example.com"


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("tool", ToolSource("name", "tool")),
        ("a/b.js@v1.2", ToolSource("github", "a/b.js", "v1.2")),
        ("https://www.example.com/a/b/tree/dev", ToolSource("github", "a/b", "dev")),
        ("example.com/a/b/?tab=readme", ToolSource("github", "a/b")),
        ("git@example.com:a/b.git", ToolSource("github", "a/b")),
        ("https://example.com.example.org/a/b", ToolSource("url", "https://example.com.example.org/a/b")),
        ("/src/a@b", ToolSource("path", "/src/a@b")),
    ],
)
def test_sources_are_read_as_people_write_them(text, source):
    assert parse(text, API) == source


@pytest.mark.parametrize(
    "text",
    [
        "",
        "..",
        "a/..",
        "../a",
        "--upload-pack=x",
        "a/b@--x",
        "a/b@x:y",
        "ext::sh",
        "file:///a",
        "https://u:p@example.com/a/b",
        "http://a:99999/b",
    ],
)
def test_options_and_other_transports_are_not_sources(text):
    with pytest.raises(ToolError):
        parse(text, API)


@given(
    st.lists(
        st.sampled_from(["https://", "example.com", "/", "@", ".", "-", "a", ":", "[", " ", "文", "\n", "\0"])
    )
)
def test_any_text_is_a_harmless_source_or_a_clear_error(pieces):
    with suppress(ToolError):
        source = parse("".join(pieces), API)
        assert not source.where.startswith("-") and not source.revision.startswith("-")
        assert source.kind != "github" or source.where.count("/") == 1


@pytest.mark.parametrize(
    ("goal", "text", "named"),
    [
        ("Use https://example.com/Acme/tool.", "acme/tool", True),
        ("用acme/tool分析", "acme/tool", True),
        ("Use tool", "evil/tool", False),
        ("Use acme/tools", "acme/tool", False),
        ("Use acme/tool", "me/tool", False),
        ("Use acme/tool", "acme/tool@pull/1/head", False),
    ],
)
def test_lookalike_does_not_pass_for_the_repository_that_was_named(goal, text, named):
    assert named_in(goal, parse(text, API), API) is named


@given(st.text())
def test_error_text_cannot_add_qualifiers_or_overflow_a_search(text):
    query = " ".join(plain_words(f"repo:other/x NOT {text}"))
    assert ":" not in query and "NOT" not in query.split() and len(query) <= 256


@given(st.text(alphabet="#a \n=![]()<>文"), st.integers(1, 60))
def test_readme_never_exceeds_its_budget(text, budget):
    assert len(digest(text, budget)) <= budget


def test_map_keeps_the_install_section_of_a_long_readme(tmp_path, monkeypatch):
    news = "".join(f"## News {n}\n{'word ' * 400}\n" for n in range(30))
    (tmp_path / "README.md").write_text(f"# Tool\n{news}## 安装\nmake it\n")
    (tmp_path / "Dockerfile").write_text("RUN apt-get install libfoo\n")
    (tmp_path / "pyproject.toml").write_text('[tool.poetry.dependencies]\npython = "^3.9"\n')
    (tmp_path / "cli.py").write_bytes(b"# \xff\nif __name__ == '__main__': pass\n")
    monkeypatch.chdir(tmp_path)
    found = survey()
    assert all(part in found["map"] for part in ("make it", "libfoo", "## Entry points\ncli.py"))
    assert len(found["map"]) < 10_000 and found["python"] == ">=3.9"


def test_debian_root_takes_only_the_release_and_no_password():
    listing = """deb http://me:pw@a.example/debian stable main contrib # ours
# deb http://off.example/debian stable main
deb [signed-by=/keys/vendor.gpg] https://vendor.example/apt stable main

Types: deb deb-src
URIs: http://b.example/security
Suites: stable-security stable-backports
Components: main
Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg

Types: deb
Enabled: no
URIs: http://c.example/debian
Suites: stable
Components: main
"""
    assert release_sources(listing, "debian", "stable") == [
        "deb http://a.example/debian stable main contrib",
        "deb http://b.example/security stable-security main",
    ]


@given(
    st.lists(
        st.sampled_from(
            ["deb ", "Types: deb\n", "URIs: http://[\n", "Signed-By:\n", "[", "stable ", "main", "\n"]
        )
    )
)
def test_odd_apt_sources_are_passed_over(pieces):
    assert release_sources("".join(pieces), "debian", "stable") == []
