import json
import os
import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from milepost.interfaces.web import markup
from milepost.interfaces.web.app import STATIC
from milepost.interfaces.web.entries import call_html
from milepost.messages import entries

PIECES = [
    "<script>",
    "<img src=x onerror=x>",
    "[a](javascript:x)",
    "![a](//example.test/a)",
    "![a](",
    "[a](",
    ")",
]
PIECES += ['"', "```html\n", "```", "\n", "<", "|a|\n|:-|\n", "onclick=x ", "data:text/html,", "&#106;"]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "iframe", "style", "form")
        for name, value in attributes:
            assert name in ("href", "rel", "target", "class", "alt", "data-file", "start", "id")
            assert name != "id" or value.startswith("doc-")
            assert name != "href" or not value.startswith(("javascript:", "data:"))


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_a_models_text_can_neither_run_nor_fetch(text):
    for html in (markup.markdown(text), markup.code(text, "html"), call_html(text, {text: text})):
        Inert().feed(html)


def test_an_approval_hides_no_argument():
    assert "background" in call_html("shell", {"command": "ls", "background": True})


def test_previews_read_other_encodings_and_survive_damage(idle, tmp_path):
    cells = [
        {
            "cell_type": "code",
            "source": ["1"],
            "outputs": [{"data": {"text/html": "<b>", "text/plain": "<i>"}}],
        }
    ]
    files = {
        "t.csv": "城市;销量\n北京;3\n".encode("gb18030"),
        "n.ipynb": json.dumps({"cells": cells}),
        "broken.ipynb": '{"cells": [1]}',
        "docs/r.md": "![c](../c.png)",
        "b.bin": b"\0\1",
        os.fsdecode(b"caf\xe9.txt"): "latin",
    }
    base = f"/ui/runs/{idle.run_with(tmp_path, files)}"

    def preview(path):
        return idle.api.get(f"{base}/preview/{path}").json()

    assert preview("t.csv")["rows"] == [["城市", "销量"], ["北京", "3"]]
    assert "&lt;i&gt;" in preview("n.ipynb")["html"] and "<b>" not in preview("n.ipynb")["html"]
    assert (preview("broken.ipynb")["kind"], preview("b.bin")["kind"]) == ("code", "binary")
    assert 'data-file="c.png"' in preview("docs/r.md")["html"]
    assert "caf\\xe9.txt" in [file["path"] for file in idle.api.get(f"{base}/files").json()]
    assert idle.api.get(f"{base}/files/caf%5Cxe9.txt").text == "latin"
    assert idle.api.get(f"{base}/entries").status_code == idle.api.get(f"{base}/archive").status_code == 200


def test_a_browser_keeps_only_the_current_scripts_and_never_the_page(idle):
    page = idle.api.get("/runs/any")
    script = re.search(r'src="(.+?)"', page.text)[1]
    assert "immutable" in idle.api.get(script).headers["cache-control"]
    for stale in (page, idle.api.get("/static/older/app.js")):
        assert (stale.status_code, stale.headers["cache-control"]) == (200, "no-store")


def test_no_text_lacks_its_chinese():
    used = {
        text
        for script in STATIC.rglob("*.js")
        for text in re.findall(r'\bt\(\s*"([^"]+)"', script.read_text())
    }
    chinese = {entry["en"]: entry["zh"] for entry in entries("page").values()}
    assert len(used) > 100 and used <= chinese.keys()
    for english, translated in chinese.items():
        assert sorted(re.findall(r"\{\d\}", english)) == sorted(re.findall(r"\{\d\}", translated))
