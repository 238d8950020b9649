import struct

import pytest

from milepost.tools.base import ToolError
from milepost.tools.files import edit_file, read_file, workspace_overview, write_file
from milepost.tools.shell import shell
from tests.support.context import open_context
from tests.support.guest_python import run_python


async def read(context, path, **paging):
    return (await context.use(read_file, path=path, **paging)).output


async def test_files_in_other_encodings_give_the_right_text(context):
    for data, expected in [
        ("姓名,城市\r\n张三,北京".encode("gbk"), "姓名,城市\n张三,北京\n[Encoding: gb18030]"),
        ("a\t北京\n".encode("utf-16"), "a\t北京\n[Encoding: utf-16]"),
        ("name\tcity\nZhang\t北京\n".encode("utf-16-be"), "name\tcity\nZhang\t北京\n[Encoding: utf-16-be]"),
        ("本月的价格是 1".encode() + b"\xff000", "本月的价格是 1\ufffd000"),
        (b"", "[Empty.]"),
    ]:
        (context.workspace / "销售 数据.csv").write_bytes(data)
        assert await read(context, "销售 数据.csv") == expected


@pytest.mark.parametrize(
    ("encoding", "text", "new", "refusal"),
    [
        ("cp1252", "id,city\n1,São Paulo\n2,x\n", "Belém", ""),
        ("cp1252", "id,city\n1,São Paulo\n2,x\n", "北京", "cannot hold"),
        ("cp1252", "Item;Note\nTea;“rush”\nCafé;x\nDesk;“rush”\n", "€12", None),
        ("gbk", "姓名,城市\n张三,x\n", "上海", ""),
        ("gbk", "姓名,城市\n张三,x\n", "𠮷田", "cannot hold"),
        ("gb18030", "姓名,城市\n𠮷田,x\n", "𠮷田", ""),
        ("cp950", "姓名,縣市\n陳怡君,x\n", "嘅", "cannot hold"),
        ("cp932", "氏名,都市\n山田,x\n", "大阪", ""),
    ],
)
async def test_an_edit_is_in_the_files_own_encoding_or_is_not_made(context, encoding, text, new, refusal):
    (file := context.workspace / "a.csv").write_bytes(text.encode(encoding))
    result = await context.use(edit_file, path="a.csv", old="x", new=new)
    assert refusal is None or (result.ok == (not refusal) and refusal in result.output)
    assert file.read_bytes().decode(encoding) == (text.replace("x", new) if result.ok else text)


async def test_what_is_not_text_is_described_and_never_dumped(context):
    await context.use(shell, command="head -c 5000 /dev/zero >a.png; echo a | gzip >b; mkfifo c; mkdir d")
    assert await read(context, "a.png") == (
        "a.png is a binary file (image/png, 5.0 KB). Open it with python or shell."
    )
    assert "gzip data" in await read(context, "b")
    assert "pipe" in await read(context, "c")
    assert await read(context, "/workspace") == "a.png (5.0 KB)\nb (22 B)\nc (0 B)\nd/"
    assert await read(context, "d") == "[An empty folder.]"


async def test_long_files_and_lines_are_paged_within_the_limit(tmp_path):
    async with open_context(tmp_path, context={"max_result": 1000}) as context:
        (context.workspace / "a").write_text("".join(f"{n}\n" for n in range(1, 10_001)))
        (context.workspace / "b").write_text("x" * 3_000_000 + "\nnext")
        assert (
            await read(context, "a", offset=5, limit=2)
            == "5\n6\n[Lines 5-6 of 10000. Continue with offset=7.]"
        )
        assert await read(context, "a", offset=-1) == "10000\n[Lines 10000-10000 of 10000.]"
        assert "only 10000 lines" in await read(context, "a", offset=20_000)
        assert len(await read(context, "a", limit=10**9)) <= 1000
        long = await read(context, "b")
        assert len(long) <= 1000 and "2,999,500 more characters" in long and "offset=2" in long


async def test_a_large_image_is_scaled_down(context):
    make = "from PIL import Image; Image.new('RGBA', (4000, 2000)).save('big.png')"
    await context.use(shell, command=f'python -c "{make}"')
    result = await context.use(read_file, path="big.png")
    assert "4000x2000" in result.output
    assert struct.unpack(">II", context.blobs.get(result.images[0].blob)[16:24]) == (1568, 784)


async def test_a_bad_path_gets_a_cause_and_near_matches(context):
    await context.use(write_file, path="data/sales.csv", content="a")
    for tool, arguments, expected in [
        (read_file, {"path": "sales.csv"}, "Did you mean data/sales.csv?"),
        (read_file, {"path": "data/sale.csv"}, "Did you mean data/sales.csv?"),
        (read_file, {"path": "a\0"}, "NUL"),
        (read_file, {"path": "x" * 5000}, "too long"),
        (write_file, {"path": "data", "content": ""}, "is a folder"),
        (write_file, {"path": "data/sales.csv/a", "content": ""}, "is a file, not a folder"),
        (write_file, {"path": "/usr/a", "content": ""}, "Read-only"),
    ]:
        result = await context.use(tool, **arguments)
        assert not result.ok and expected in result.output


async def test_a_past_result_is_read_whole_and_stays_untrusted(tmp_path):
    async with open_context(tmp_path, context={"max_result": 1000}) as context:
        blob = context.blobs.put(("x" * 1200 + "END").encode())
        label = context.record("fetch", output="x...", blob=blob, untrusted=True)
        result = await context.use(read_file, path=f"result:{label}", offset=3)
        assert result.untrusted and result.output == "x" * 200 + "END\n[Lines 3-3 of 3.]"
        assert await read(context, f"result:{context.record('shell', output='short')}") == "short"
        with pytest.raises(ToolError, match="c99"):
            await read(context, "result:c99")


@pytest.mark.parametrize("backend", ["auto", "none"])
async def test_writing_into_a_missing_folder_makes_it(tmp_path, backend):
    async with open_context(tmp_path, sandbox={"backend": backend}) as context:
        assert (await context.use(write_file, path="/workspace/报告/一/a.md", content="好\r\n")).ok
        assert (context.workspace / "报告/一/a.md").read_bytes() == "好\r\n".encode()


async def test_an_edit_changes_only_the_matched_bytes(context):
    path = context.workspace / "a"
    (context.workspace / "link").symlink_to("a")
    for name, bom, tail in [
        ("gbk", b"", b""),
        ("utf-16-be", b"\xfe\xff", b""),
        ("utf-8", b"\xef\xbb\xbf", b"\xa0"),
    ]:
        path.write_bytes(bom + "城市\r\n北京\r\n上海\r\n广州\n".encode(name) + tail)
        path.chmod(0o751)
        result = await context.use(edit_file, path="link", old="北京\n上海", new="南京\n\\1\n天津")
        assert result.output == "Edited link at line 2."
        assert path.read_bytes() == bom + "城市\r\n南京\r\n\\1\r\n天津\r\n广州\n".encode(name) + tail
        assert path.stat().st_mode & 0o777 == 0o751


async def test_a_doubtful_edit_changes_nothing_and_says_why(context):
    data = "# café\ndef f():\n\treturn total\naaa\n".encode("cp1252")
    (context.workspace / "a.py").write_bytes(data)
    for old, new, expected in [
        ("aa", "b", "matches 2 times"),
        (
            "def f():\n    return total",
            "b",
            "spaces included.\ndef f():\n\treturn total",
        ),
        ("\n\n\n", "b", "is not in a.py"),
        ("", "b", "`old` is empty"),
        ("total", "总计", "cannot hold '总'"),
    ]:
        result = await context.use(edit_file, path="a.py", old=old, new=new)
        assert not result.ok and expected in result.output
    assert (context.workspace / "a.py").read_bytes() == data


async def test_the_overview_is_short_and_shows_tables_but_not_credentials(context):
    assert await workspace_overview(context.sandbox) == "The workspace is empty."
    (context.workspace / "销售.csv").write_bytes("地区,金额\n北京,5\n".encode("gbk"))
    await context.use(
        shell,
        command="echo hunter2 | tee .env api_key.txt; touch $'bad\\xff\\nname'; ln -s . loop;"
        "mkfifo pipe.csv; mkdir .git scans; touch .git/HEAD scans/{1..900}.png",
    )
    overview = await workspace_overview(context.sandbox)
    assert len(overview) <= 2500 and overview.encode()
    assert "销售.csv (17 B)" in overview and 'pd.read_csv("销售.csv", encoding="gb18030")' in overview
    assert "more (" in overview and "hunter2" not in overview and "HEAD" not in overview


SEARCHED_TWICE = """
import json
from milepost_guest.files import readers, search

read, reader = [], readers._READERS[".ipynb"]
readers._READERS[".ipynb"] = lambda path: read.append(path.name) or reader(path)
def write(name, text): json.dump({"cells": [{"cell_type": "code", "source": text}]}, open(name, "w"))
def found(): return search.search(".", "", "needle", False, 9000, 30)["text"]
for number in range(5): write(f"{number}.ipynb", "hay")
first = found()
write("3.ipynb", "a needle")
print(json.dumps([first, found(), read]))
"""


async def test_a_second_search_converts_only_the_documents_that_changed(context):
    first, second, read = await run_python(context, SEARCHED_TWICE)
    assert (first, second) == ("No matches.", "3.ipynb:2: a needle")
    assert read == [f"{number}.ipynb" for number in (0, 1, 2, 3, 4, 3)]
