import re
import zipfile

from milepost.features.office.tools import view_file, write_report
from milepost.tools.files import edit_file, read_file, search_files
from tests.support.guest_python import run_python
from tests.support.runs import done
from tests.support.scripted import call
from tests.support.staging import Stage, fetch, play

ROWS = "\n".join(f"| 门店 {number} | {number * 1234:,} |" for number in range(1, 181))
LONG = f"""# 年度报告

## 要点

毛利见[明细](#明细)[^a]，均值为 $\\bar{{x}}$。#panic() @ref <b> \\ "引号"

```notes
先讲结论
```

## 图

```chart
title: 销量
| 产品 | 件 |
| =1+1 | 3 |
```

## 明细

| 门店 | 金额 |
|---|---|
{ROWS}

## 方法

$$\\frac{{a}}{{b}}$$

{"这是一句很长的话，用来填满页面。" * 70}

[^a]: 含税
"""


def part(context, file, name):
    with zipfile.ZipFile(context.workspace / file) as archive:
        return archive.read(name).decode()


async def test_a_long_report_keeps_all_its_text_and_its_structure_in_every_format(context):
    assert (await context.use(write_report, path="a.pdf", markdown=LONG, also=["docx", "pptx"])).ok
    texts = await run_python(
        context,
        """
        import json, pathlib
        from milepost_guest.files.readers import document_text
        print(json.dumps([document_text(pathlib.Path(f"a.{suffix}")) for suffix in ("pdf", "docx", "pptx")]))
        """,
    )
    for text in texts:
        assert len(re.findall(r"门店 \d", text)) == 180 and "含税" in text and "#panic() @ref <b> \\" in text
        assert text.replace("\n", "").count("用来填满页面") >= 69
    pdf, word, slides = texts
    assert (
        "目录" in pdf
        and pdf.count("| 门店 | 金额 |") > 3
        and "第 2 页" in pdf
        and "先讲结论" not in pdf + word
    )
    assert "Notes: 先讲结论" in slides and "明细（续）" in slides and "| =1+1 | 3 |" in slides
    body = part(context, "a.docx", "word/document.xml")
    for mark in (
        "w:tblHeader",
        "w:footnoteReference",
        "m:oMathPara",
        "c:chart",
        'w:anchor="section3"',
        " TOC ",
    ):
        assert mark in body
    assert 'cx="12192000" cy="6858000"' in part(context, "a.pptx", "ppt/presentation.xml")
    assert "a.pdf:" in (await context.use(search_files, text="毛利")).output
    assert "No overflow" in (await context.use(view_file, path="a.pptx")).output


async def test_a_template_gives_its_look_and_none_of_its_old_text(context):
    await run_python(
        context,
        """
        import docx, pptx
        letter = docx.Document()
        letter.sections[0].header.paragraphs[0].text = "Acme Ltd"
        letter.add_paragraph("last year's secret")
        letter.save("house.docx")
        deck = pptx.Presentation()
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "last year's secret"
        deck.save("house.pptx")
        """,
    )
    for suffix in ("docx", "pptx"):
        markdown = "# Plan\n\n## Costs\n\n1. Rent[^1]\n\n[^1]: Yearly"
        await context.use(write_report, path=f"a.{suffix}", markdown=markdown, template=f"house.{suffix}")
        with zipfile.ZipFile(context.workspace / f"a.{suffix}") as archive:
            assert not any(b"secret" in archive.read(name) for name in archive.namelist())
        assert "Yearly" in (await context.use(read_file, path=f"a.{suffix}")).output
    assert "Acme Ltd" in (await context.use(read_file, path="a.docx")).output
    assert 'cx="9144000"' in part(context, "a.pptx", "ppt/presentation.xml")


async def test_a_page_cited_twice_is_one_footnote_and_a_wrong_figure_beside_it_is_a_doubt(tmp_path):
    pages = {
        "/cpi": "The bank met. Prices rose by 4.2% in the year to March. Wages rose by 5.7%.",
        "/b": "Rents: 8.8%.",
    }
    markdown = "# Prices\n\nPrices rose by 4.2% ({site}/cpi). [Wages]({site}/cpi) rose by 5.7%. Rents rose by 8.8% [1]."
    markdown += "\n\n## Sources\n\n[1] The bank, {site}/cpi"
    formats = ["pdf", "pptx", "html"]
    writing = call(
        "call_tool", name="write_report", arguments={"path": "a.docx", "markdown": markdown, "also": formats}
    )
    played = await play(
        Stage("Write a.docx.", [fetch("/cpi"), fetch("/b"), writing, done()], pages=pages), tmp_path
    )
    with zipfile.ZipFile(tmp_path / "a.docx") as archive:
        notes = archive.read("word/footnotes.xml").decode()
    assert notes.count("<w:footnoteRef/>") == 1 and re.search(r"fetched 20\d\d-\d\d-\d\d", notes)
    assert "Prices rose by 4.2% in the year to March. … Wages rose by 5.7%." in notes
    doubts = [doubt.text for doubt in played.stopped.proof.doubts if doubt.disputes]
    assert all("8.8%" in doubt for doubt in doubts), doubts
    assert sorted(re.search(r"a\.(\w+)", doubt)[1] for doubt in doubts) == sorted(["docx", *formats])


async def test_text_that_spans_runs_is_replaced_and_the_other_parts_keep_their_bytes(context):
    await context.use(
        write_report, path="b.docx", markdown="# T\n\n## S\n\n总额 **120** 元。元", also=["pptx"]
    )
    for name, edited in (("b.docx", "word/document.xml"), ("b.pptx", "ppt/slides/slide2.xml")):
        with zipfile.ZipFile(context.workspace / name) as archive:
            before = {each: archive.read(each) for each in archive.namelist()}
        assert "is there 2 times" in (await context.use(edit_file, path=name, old="元", new="块")).output
        assert (await context.use(edit_file, path=name, old="总额 120 元", new="总额 <135> 元")).ok
        with zipfile.ZipFile(context.workspace / name) as archive:
            assert [each for each, data in before.items() if archive.read(each) != data] == [edited]
        assert re.search(r'(<w:b/>|b="1")(?:(?!</\w:r>).)*&lt;135&gt;', part(context, name, edited))


async def test_any_markdown_is_written_or_refused_in_words(context):
    await context.use(write_report, path="a.pdf", markdown="Fetches Typst.")
    await run_python(
        context,
        r"""
        import random
        from milepost_guest.report import write
        pieces = [
            "# ", "## ", "###### ", "\n", "\n\n", "\n- ", "\n  1. ", "\n0. ", "\n> ", "**", "*", "`", "$", "$x_1$",
            "[^a]", "\n\n[^a]: ", "[1]", "\n[1] http://a.test/", "http://a.test/", "[t](http://a.test/ 'q')",
            "[t](#t)", "[](b c)", "t", "\n|a|b|\n|-|-|\n", "|", "\n---\n", "\n```\n", "\n```notes\n", "\nTable: ",
            "<&\"\\", "字", " 12.5% ", "\t", "[^b]", "\n```chart line\nk,v\n$a$,-1\nb,\n```\n", "\n## Sources\n",
        ]
        source = {"address": "http://a.test/", "date": "2026-01-02", "text": "Title: <T>\nq is 12.5%."}
        chance = random.Random(7)
        for number in range(24):
            text = "".join(chance.choices(pieces, k=chance.randint(1, 25)))
            also = ["pdf", "pptx", "xlsx"] if number % 2 else ["docx"]
            try:
                answer = write(path="a.html", markdown=text, source=None, sources=[source], also=also)
            except Exception as error:
                raise AssertionError(ascii(text)) from error
            assert "cannot be set" not in answer["text"], (text, answer)
        """,
    )
