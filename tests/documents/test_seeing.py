"""view_file, OCR, the old formats, and the engines that they fetch."""

import shutil
from pathlib import Path

from milepost.features.office.tools import view_file, write_report
from milepost.guest.documents.ocr import Piece, laid_out
from milepost.guest.documents.pdf_text import normalised
from milepost.sandbox import fetching
from milepost.tools.files import read_file
from tests.support.context import open_context
from tests.support.guest_python import run_python
from tests.support.ports import free_port


async def test_faults_of_layout_are_told_in_words(context):
    await run_python(
        context,
        """
        import pptx
        from pptx.util import Pt
        deck = pptx.Presentation()
        slides = [deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(4)]
        def box(slide, left, text, height=40):
            frame = slide.shapes.add_textbox(Pt(left), Pt(100), Pt(200), Pt(height)).text_frame
            frame.text, frame.word_wrap, frame.auto_size = text, True, pptx.enum.text.MSO_AUTO_SIZE.NONE
        box(slides[0], 100, "far too many words " * 12)
        box(slides[1], 100, "first label")
        box(slides[1], 104, "second label")
        box(slides[2], 650, "edge \\U00016b00")
        deck.save("a.pptx")
        """,
    )
    result = await context.use(view_file, path="a.pptx")
    assert len(result.images) == 1
    for fault in ("1: overflow", "2: overlap", '3: overflow: "edge', "4: it is empty", "Missing glyphs"):
        assert fault in result.output, result.output
    assert "from 1 to 4" in (await context.use(view_file, path="a.pptx", page=5)).output
    (context.workspace / "a.html").write_text('<p style="width:3000px">wide</p><img src="gone.png">')
    output = (await context.use(view_file, path="a.html")).output
    assert 'p "wide" is wider' in output and "gone.png does not load" in output
    (context.workspace / "bad.docx").write_text("not a document")
    assert (await context.use(view_file, path="bad.docx")).output.endswith("is no Office document.")


async def test_a_skewed_scan_gives_its_table_and_is_marked_as_ocr(context):
    shutil.copy(Path(__file__).with_name("7月扫描件.pdf"), context.workspace / "a.pdf")
    text = (await context.use(read_file, path="a.pdf")).output
    assert "[Read by OCR" in text
    assert text.endswith(
        "| 华东 | 151,230 |\n| 华南 | 138,960 |\n| 华北 | 142,075 |\n| 西南 | 109,480 |\n| 合计 | 541,745 |"
    )


def test_an_empty_cell_in_a_scan_keeps_its_column():
    rows = [[("Item", 0), ("Jan", 100), ("Feb", 200)], [("Tea", 0), ("7", 235)], [("Rice", 0), ("5", 135)]]
    pieces = [Piece(text, x, x + 10 * len(text), 30 * y, 20) for y, row in enumerate(rows) for text, x in row]
    assert list(laid_out(pieces)) == ["| Item | Jan | Feb |", "| Tea |  | 7 |", "| Rice | 5 |  |"]


def test_radicals_in_a_pdf_are_read_as_the_characters_that_they_look_like():
    assert normalised("⽑利 ⻄南 增⻓ 客⼾ ofﬁce，m²") == "毛利 西南 增长 客户 office，m²"


async def test_the_old_word_and_powerpoint_formats_open(context):
    await context.use(write_report, path="a.docx", markdown="# 计划\n\n## 成本\n\n租金 120", also=["pptx"])
    assert (await context.use(view_file, path="a.docx")).ok  # Which fetches LibreOffice.
    await run_python(
        context,
        """
        from pathlib import Path
        from milepost_guest.documents.office import converted
        for new, old in (("docx", "doc"), ("pptx", "ppt")):
            Path(f"b.{old}").write_bytes(converted(Path(f"a.{new}").read_bytes(), f".{new}", old))
        """,
    )
    for name in ("b.doc", "b.ppt"):
        assert "租金 120" in (await context.use(read_file, path=name)).output


async def test_an_engine_that_cannot_be_fetched_says_what_to_install(tmp_path, monkeypatch):
    (empty := tmp_path / "engines").mkdir()
    async with open_context(tmp_path) as context:
        monkeypatch.setattr("milepost.sandbox.environment.engines_folder", lambda: empty)
        monkeypatch.setattr(fetching, "engines_folder", lambda: empty)
        await context.sandbox.start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{free_port()}")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        result = await context.use(write_report, path="a.docx", markdown="text", also=["pdf"])
    assert not result.ok and "Cannot fetch Typst" in result.output and "pip install" in result.output
    assert not list(context.workspace.iterdir()) and not list(empty.glob("typst-*/"))
