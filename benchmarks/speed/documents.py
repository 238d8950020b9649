"""The tools that read, search, write and show documents and pages."""

from collections.abc import Iterator

from benchmarks.proof.case import fetch, read, report
from benchmarks.speed import inputs
from benchmarks.speed.bench import Bench, by_libreoffice, tool
from benchmarks.speed.timing import EVERY_FEATURE, Target, Timing, trial

_PDF_TEXT = """
    import pypdfium2
    def text(path): return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    """
_ROWS = "rows = [line.strip('| ').split(' | ') for line in open('table.md').read().splitlines()]"
_WRITERS = {
    "docx": """
        import docx
        document = docx.Document()
        for cells, row in zip(document.add_table(len(rows), 4).rows, rows):
            for cell, text in zip(cells.cells, row): cell.text = text
        document.save('plain.docx')
        """,
    "xlsx": "import pandas\npandas.DataFrame(rows[2:], columns=rows[0]).to_excel('plain.xlsx', index=False)",
    "html": """
        from markdown_it import MarkdownIt
        open('plain.html', 'w').write(MarkdownIt().enable('table').render(open('table.md').read()))
        """,
    "pdf": """
        from milepost_guest import engines
        engines.importable('typst', 'typst')
        import typst
        cells = ','.join(f'[{cell}]' for row in rows[2:] for cell in row)
        typst.compile(f'#table(columns: 4, {cells})'.encode(), 'plain.pdf')
        """,
    "pptx": """
        import pptx
        deck = pptx.Presentation()
        for start in range(2, len(rows), 12):
            part = rows[start : start + 12]
            table = deck.slides.add_slide(deck.slide_layouts[5]).shapes.add_table(len(part), 4, 0, 0, 9**7, 9**7).table
            for cell, text in zip(table.iter_cells(), sum(part, [])): cell.text = text
        deck.save('plain.pptx')
        """,
}
_FIRST_PAGE = (
    "import pypdfium2\npypdfium2.PdfDocument('out/review.pdf')[0].render(2).to_pil().save('page.png')"
)


@trial(500, "rows")
def long_table(bench: Bench, rows: int) -> Iterator[Timing]:
    (bench.files / "table.md").write_text(table := inputs.table_in_markdown(bench, rows))
    for suffix, plain in _WRITERS.items():
        [written] = bench.calls([report(f"stores.{suffix}", f"# Stores\n\n{table}")])
        yield Timing(f"`write_report`, a table as {suffix}", written, bench.plain(_ROWS, plain))
    yield Timing(
        "`read_file`, that table in Word",
        *bench.calls([read("plain.docx")], "plain.docx"),
        bench.plain(
            "import docx\n[[c.text for c in r.cells] for r in docx.Document('plain.docx').tables[0].rows]"
        ),
    )


@trial(2, "sections")
def pages(bench: Bench, sections: int) -> Iterator[Timing]:
    for suffix, target in (("pptx", Target(0, 2)), ("xlsx", Target(0, 2)), ("docx", EVERY_FEATURE)):
        name, show = f"review.{suffix}", tool("view_file", path=f"review.{suffix}", page=1)
        first, second = (report(name, inputs.review(bench, sections, title)) for title in ("Draft", "Review"))
        *_, shown = bench.calls([first, show, second, show])
        bench.bring(name)
        bench.plain(by_libreoffice(name, "pdf"), _FIRST_PAGE)
        yield Timing(
            f"`view_file`, {suffix} after a change",
            shown,
            bench.plain(by_libreoffice(name, "pdf"), _FIRST_PAGE),
            target,
        )


@trial(30, "pages")
def pdf(bench: Bench, count: int) -> Iterator[Timing]:
    (bench.files / "terms.pdf").write_bytes(inputs.pdf(inputs.sentences(bench, 40 * count)))
    [shown] = bench.calls([read("terms.pdf")], "terms.pdf")
    yield Timing("`read_file`, PDF", shown, bench.plain(_PDF_TEXT, "text('terms.pdf')"))


@trial(200, "PDFs")
def search(bench: Bench, count: int) -> Iterator[Timing]:
    lines = inputs.sentences(bench, 120 * count)
    (bench.files / "contracts").mkdir()
    for number in range(count):
        (bench.files / f"contracts/{number}.pdf").write_bytes(inputs.pdf(lines[120 * number :][:120]))
    words = [" ".join(line.split()[1:4]) for line in lines[:2]]
    plain = bench.plain(
        _PDF_TEXT, f"import glob\n[{words[0]!r} in ''.join(text(p)) for p in glob.glob('*/*.pdf')]"
    )
    for name, calls in (
        ("search_documents", [tool("search_documents", query=each) for each in words]),
        ("search_files", [tool("search_files", text=f"{each} zero") for each in words]),
    ):
        first, second = bench.calls(calls, "contracts")
        yield Timing(f"`{name}`, first", first, plain)
        yield Timing(
            f"`{name}`, second",
            second,
            plain,
            Target(0, 0.5) if name == "search_documents" else EVERY_FEATURE,
        )


@trial(300, "paragraphs")
def web_page(bench: Bench, count: int) -> Iterator[Timing]:
    bench.pages["/news"] = "\n".join(inputs.sentences(bench, count))
    paragraphs = "".join(f"<p>{line}</p>" for line in bench.pages["/news"].splitlines())
    (bench.files / "news.html").write_text(f"<html><body><article>{paragraphs}</article></body></html>")
    fetched, opened = bench.calls([fetch("/news"), tool("browser_open", url="{site}/news")])
    yield Timing(
        "`fetch`", fetched, bench.plain("import trafilatura\ntrafilatura.extract(open('news.html').read())")
    )
    browse = """
        import os, shutil
        from milepost_guest.web.browser import PROGRAMS
        from playwright.sync_api import sync_playwright
        with sync_playwright() as driver:
            program = os.path.realpath(next(filter(None, map(shutil.which, PROGRAMS))))
            page = driver.chromium.launch(executable_path=program).new_page()
            page.goto(f'file://{os.getcwd()}/news.html')
            page.locator('body').aria_snapshot()
        """
    yield Timing("`browser_open`", opened, bench.plain(browse))
