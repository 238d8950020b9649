import gzip
import json
import zipfile
from pathlib import Path

import pytest

from milepost.features.office.tools import write_report
from milepost.tools.files import read_file, search_files
from tests.support.guest_python import run_python
from tests.support.runs import milepost

EXAMPLE = Path(__file__).parents[2] / "examples" / "sales-report"
REPORT = """# 销售报告

**合计：**120 元 <script>alert(1)</script> [链接](javascript:alert(1))

![图](my chart.png)

## 明细

| 邮编 | 备注 | 金额 | 占比 | 日期 |
|---|---|---|---|---|
| 00501 | =1+1 | 1,200.50 | 12.5% | 2026-08-01 |
| 30*40*50 | 2**3**4 | 1 | 1% | 长*宽*高 |
| 10001 | #N/A\x01 | -3 | 7% | 一<br>二 |

1. 见 https://example.org/read 和 [另一页](https://example.org/unread)
"""


@pytest.fixture
async def writing(context):
    context.sources = ("https://example.org/read",)
    await run_python(context, "from PIL import Image; Image.new('RGB', (40, 20)).save('my chart.png')")
    return context


async def test_documents_are_read_as_text_and_found_by_it(context):
    await run_python(
        context,
        """
        import docx, openpyxl, pptx, pypdf, tarfile
        from matplotlib.figure import Figure
        from odf import opendocument, text
        word = docx.Document()
        word.add_heading("季度", 2)
        word.add_table(1, 2).cell(0, 1).text = "needle"
        word.sections[0].footer.paragraphs[0].text = "机密"
        word.save("a.docx")
        deck = pptx.Presentation()
        slide = deck.slides.add_slide(deck.slide_layouts[0])
        slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "计划", "needle"
        deck.save("a.pptx")
        figure = Figure()
        figure.text(0.5, 0.5, "needle")
        figure.savefig("a.pdf")
        Figure().savefig("scan.pdf")
        locked = pypdf.PdfWriter(clone_from="a.pdf")
        locked.encrypt("x")
        locked.write("locked.pdf")
        book = openpyxl.Workbook()
        book.active.append(["needle", 3])
        book.save("a.xlsx")
        letter = opendocument.OpenDocumentText()
        letter.text.addElement(text.P(text="needle"))
        letter.save("a.odt")
        with tarfile.open("a.tar.gz", "w:gz") as archive:
            archive.add("a.pdf")
        """,
    )
    folder = context.workspace
    cell = {"cell_type": "code", "source": ["1 +", " 1"], "outputs": [{"data": {"image/png": "AAAA"}}]}
    (folder / "a.ipynb").write_text(json.dumps({"cells": [cell]}))
    (folder / "log.gz").write_bytes(gzip.compress("北京,上海".encode("gbk")))
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("12345678.csv", "x")
    (folder / "a.zip").write_bytes(
        (folder / "a.zip").read_bytes().replace(b"12345678", "销售数据".encode("gbk"))
    )
    (folder / "cut.docx").write_bytes((folder / "a.docx").read_bytes()[:500])
    (folder / "plain.pdf").write_text("Not found")
    for name, expected in {
        "a.docx": "## 季度\n|  | needle |\n[Footer]\n机密",
        "a.pptx": "[Slide 1]\n计划\nNotes: needle",
        "a.pdf": "[Page 1 of 1]\nneedle",
        "scan.pdf": "[No text.]",
        "locked.pdf": "it has a password",
        "a.xlsx": "| needle | 3 |",
        "a.ipynb": "[Cell 1: code]\n1 + 1\n[Output: image]",
        "a.tar.gz": "\na.pdf (",
        "log.gz": "北京,上海",
        "a.zip": "metadata_encoding='gb18030').extractall()]\n销售数据.csv (1 B)",
        "cut.docx": "damaged",
        "plain.pdf": "Not found",
    }.items():
        assert expected in (await context.use(read_file, path=name)).output
    *hits, unread = (await context.use(search_files, text="NEEDLE")).output.split("\n")
    assert [hit.partition(":")[0] for hit in hits] == ["a.docx", "a.odt", "a.pdf", "a.pptx", "a.xlsx"]
    assert "cut.docx, locked.pdf" in unread


async def test_search_reads_any_encoding_and_stays_bounded(context):
    async def search(**arguments):
        return (await context.use(search_files, **arguments)).output

    for name, data in {
        "data/a.CSV": "城市,金额\n北京,5".encode("gbk"),
        "b.txt": "北京 (1)".encode("utf-16"),
        ".git/c": "北京".encode(),
        "long.txt": b"x" * (2**20 - 2) + b"needle",
        **{f"many/{n}": b"again and again\n" * 50 for n in range(300)},
    }.items():
        (context.workspace / name).parent.mkdir(exist_ok=True)
        (context.workspace / name).write_bytes(data)
    (context.workspace / "loop").symlink_to(".")
    assert await search(text="北京") == "b.txt:1: 北京 (1)\ndata/a.CSV:2: 北京,5"
    assert await search(text="(1)") == await search(text=r"京 \(\d", regex=True) == "b.txt:1: 北京 (1)"
    assert await search(name="*.csv") == await search(name="**/a.*") == "data/a.CSV (16 B)"
    assert (await search(text="needle")).startswith("long.txt:1: xxx")
    many = await search(text="again")
    assert len(many) <= context.settings.context.max_result and "There are more matches" in many
    assert await search(text="北京", path="many") == "No matches."
    assert "not a valid regular expression" in await search(text="(", regex=True)


async def test_an_html_report_stands_alone_and_lists_only_fetched_sources(writing):
    result = await writing.use(write_report, path="out/a.html", markdown=REPORT)
    page = (writing.workspace / "out/a.html").read_text()
    assert 'src="data:image/png;base64,' in page and "<strong>合计：</strong>120" in page
    assert "<script" not in page and 'href="javascript' not in page
    assert '<td style="text-align:right">1,200.50' in page
    listed = page.partition("<footer>")[2]
    assert "example.org/read" in listed and "unread" not in listed
    assert result.output.endswith("never fetched: https://example.org/unread")


async def test_text_in_cells_stays_text_and_numbers_are_numbers(writing):
    assert (await writing.use(write_report, path="a.xlsx", markdown=REPORT)).ok
    rows = await run_python(
        writing,
        """
        import json, openpyxl
        rows = openpyxl.load_workbook("a.xlsx")["明细"].iter_rows(min_row=2)
        print(json.dumps([[f"{cell.data_type} {cell.value}" for cell in row] for row in rows]))
        """,
    )
    assert rows == [
        ["s 00501", "s =1+1", "n 1200.5", "n 0.125", "d 2026-08-01 00:00:00"],
        ["s 30*40*50", "s 2**3**4", "n 1", "n 0.01", "s 长*宽*高"],
        ["s 10001", "s #N/A", "n -3", "n 0.07", "s 一\n二"],
    ]
    assert "xl/media/image1.png" in zipfile.ZipFile(writing.workspace / "a.xlsx").namelist()


async def test_a_word_report_names_a_chinese_font(writing):
    (writing.workspace / "a.md").write_bytes(REPORT.encode("gbk"))
    assert (await writing.use(write_report, path="a.docx", source="a.md")).ok
    styles = zipfile.ZipFile(writing.workspace / "a.docx").read("word/styles.xml").decode()
    assert 'w:eastAsia="Microsoft YaHei"' in styles and "eastAsiaTheme" not in styles
    text = (await writing.use(read_file, path="a.docx")).output
    assert "| 00501 | =1+1 | 1,200.50 |" in text and "[image]" in text
    assert "(https://example.org/read)" in text.partition("[Footnotes]")[2]


async def test_a_report_that_cannot_be_made_leaves_the_old_file(writing):
    (writing.workspace / "a.docx").write_text("old")
    for arguments, cause in [
        ({"markdown": "![](chart.png)"}, "Did you mean my chart.png?"),
        ({"markdown": "![](a.docx)"}, "PNG or JPEG"),
        ({"markdown": "![](http://127.0.0.1/a.png)"}, "Download it"),
        ({}, "Give either"),
        ({"markdown": "```chart\n| a | b |\n| x | many |\n```"}, "'many' under 'b' is no number"),
        ({"markdown": r"$$\fracc{a}{b}$$"}, "unknown command"),
        ({"markdown": "a", "template": "my chart.png"}, "`template` must be"),
        ({"markdown": "a", "path": "a.rtf"}, "must end in"),
    ]:
        result = await writing.use(write_report, **{"path": "a.docx", **arguments})
        assert not result.ok and cause in result.output
    assert (writing.workspace / "a.docx").read_text() == "old"


def test_the_sales_example_gives_word_pdf_and_slides_that_are_proved_and_look_right(tmp_path):
    (tmp_path / "8月销售.xlsx").write_bytes((EXAMPLE / "8月销售.xlsx").read_bytes())
    model = f"recorded/{EXAMPLE / 'replies.jsonl'}"
    run = milepost("run", "分析8月销售数据", "--workspace", tmp_path, "--model", model, "--json")
    assert run.code == 0 and run.events[-1]["verdict"] == "verified"
    figures = run.events[-1]["proof"]["figures"]
    totals = {f["file"] for f in figures if (f["text"], f["status"]) == ("736,762", "confirmed")}
    assert totals >= {"", "销售报告.docx", "销售汇报.pptx"}
    views = [e for e in run.events if e["type"] == "tool_finished" and e["name"] == "view_file"]
    assert [("No overflow" in view["output"], len(view["images"])) for view in views] == [(True, 1)] * 3
