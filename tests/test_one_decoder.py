"""Every reader of a user's file gets the same text from it."""

from milepost.interfaces.web.previews import preview
from milepost.interfaces.web.receipts import NOTHING
from milepost.reports.diffs import file_diff
from milepost.store.trees import Change, Entry
from milepost.tools.files import inspect_table, read_file
from milepost.tools.shell import shell
from tests.support.context import open_context

FILES = {
    "gbk": "城市,销量\n北京,3\n",
    "big5": "城市,營業額,備註\n臺北市,3,本月營業額增加\n",
    "utf-16": "城市,销量\n北京,3\n",
    "latin-1": "Stadt,Größe\nMünchen,3\n",
    "utf-8": "Währung,€\n北京,3\n",
}


async def test_tools_previews_and_diffs_do_not_disagree_on_a_file(tmp_path):
    async with open_context(tmp_path) as context:
        for encoding, text in FILES.items():
            data, lines = text.encode(encoding), text.splitlines()
            (context.workspace / "a.csv").write_bytes(data)
            entry = Entry("file", context.blobs.put(data), len(data))

            assert (await context.use(read_file, path="a.csv")).output.splitlines()[:2] == lines
            table = (await context.use(inspect_table, path="a.csv")).output
            assert all(cell in table for line in lines for cell in line.split(","))
            if encoding != "utf-16":
                assert (await context.use(shell, command="cat a.csv")).output.startswith(text)
            assert preview(context.blobs, "a.csv", entry, NOTHING)["rows"] == [
                line.split(",") for line in lines
            ]
            diff = file_diff(context.blobs, Change("a.csv", "added", new=entry))
            assert diff.replace("\ufeff", "").splitlines()[3:] == [f"+{line}" for line in lines]
