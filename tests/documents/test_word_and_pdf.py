"""Word and PDF files are read, and Word files edited, as their owners see them."""

import asyncio
import io
import random
import subprocess
import zipfile
from itertools import pairwise

import pytest

from milepost.tools.files import edit_file, read_file
from tests.support.guest_python import run_python

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)


def word(context, body, **parts):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(
        f'<Relationship Id="{n}" Type="{kinds}/{n.rstrip("12")}" Target="{n}.xml"/>' for n in parts
    )
    with zipfile.ZipFile(context.workspace / "a.docx", "w") as archive:
        archive.writestr("word/_rels/document.xml.rels", f'<Relationships xmlns="r">{links}</Relationships>')
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{xml}</w:{name}>")


def r(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{''.join(runs)}</w:p>"


def item(text, level=0, key=1, more=""):
    return p(r(text), settings=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{key}"/></w:numPr>{more}')


def control(settings, text):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{r(text)}</w:sdtContent></w:sdt>"


def field(code, result="", data=""):
    begin, middle, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}">{data * (kind == "begin")}</w:fldChar></w:r>'
        for kind in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{middle}{r(result)}{end}"


async def read(context, path="a.docx"):
    return (await context.use(read_file, path=path)).output


async def edit(context, old, new):
    return await context.use(edit_file, path="a.docx", old=old, new=new)


FEE = p(
    r("The fee is "),
    '<w:del w:author="Seller"><w:r><w:delText>5,000</w:delText></w:r></w:del>',
    f'<w:ins w:author="Seller">{r("8,000 a month")}</w:ins>',
)
FORM = p(
    control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', "☐"),
    r(" Insured "),
    field("FORMCHECKBOX", data='<w:ffData><w:checkBox><w:default w:val="1"/></w:checkBox></w:ffData>'),
    r(" Exempt "),
    control("<w:showingPlcHdr/>", "Enter a name"),
)


async def test_a_fee_proposed_as_a_tracked_change_does_not_read_as_final(context):
    word(context, FEE)
    assert "The fee is [deleted by Seller: 5,000][inserted by Seller: 8,000 a month]" in await read(context)


async def test_numbered_clauses_do_not_read_as_dashes(context):
    def definition(key, *levels):
        each = (
            f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
            for at, (form, text) in enumerate(levels)
        )
        use = f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>'
        return f'<w:abstractNum w:abstractNumId="{key}">{"".join(each)}</w:abstractNum>{use}'

    numbering = definition(1, ("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"))
    numbering += definition(2, ("chineseCountingThousand", "第%1条"))
    numbering += '<w:num w:numId="3"><w:abstractNumId w:val="1"/><w:lvlOverride w:ilvl="0">'
    numbering += '<w:startOverride w:val="1"/></w:lvlOverride></w:num>'
    styles = '<w:style w:styleId="A"><w:pPr><w:numPr><w:numId w:val="2"/></w:numPr></w:pPr></w:style>'
    styles += '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>'
    gone = item("", 1, more='<w:rPr><w:del w:author="Buyer"/></w:rPr>')
    body = item("Scope") + item("Goods", 1) + item("Fees") + item("Rate", 1) + gone + item("Late", 1)
    body += item("Interest", 2) + item("Annex", key=3) + p(r("条款"), settings='<w:pStyle w:val="B"/>') * 110
    word(context, body, numbering=numbering, styles=styles)
    text = await read(context)
    assert "1. Scope\n1.1 Goods\n2. Fees\n2.1 Rate\n\n2.2 Late\n(a) Interest\n1. Annex\n第一条 条款" in text
    assert all(f"第{number}条" in text for number in ("三", "十", "二十一", "一百零一", "一百一十"))
    proved = await run_python(
        context,
        "import json, milepost_guest.proof.deliverables as d; print(json.dumps(d.read('.', ['a.docx'])))",
    )
    assert "- Late" in proved["a.docx"]["text"]


async def test_what_is_hidden_struck_out_or_beside_the_text_does_not_pass_for_the_text(context):
    body = p(
        r("Pay "),
        r("never ", "<w:vanish/>"),
        r("ten", "<w:strike/>"),
        '<w:commentRangeStart w:id="4"/>' + r(" 10") + r("6", '<w:vertAlign w:val="superscript"/>'),
        '<w:r><w:commentReference w:id="4"/><w:footnoteReference w:id="7"/></w:r>',
        f"<w:r><w:pict><w:txbxContent>{p(r('Draft'))}</w:txbxContent></w:pict></w:r>",
    )
    margins = '<w:headerReference r:id="header1"/><w:headerReference w:type="first" r:id="header2"/>'
    word(
        context,
        f"{body}{FORM}<w:sectPr>{margins}</w:sectPr>",
        comments=f'<w:comment w:id="4" w:author="Legal">{p(r("Too high"))}</w:comment>',
        footnotes=f'<w:footnote w:id="7">{p(r("Net"))}</w:footnote><w:footnote w:id="8">{p(r("Old"))}</w:footnote>',
        header1=p(r("Private")),
        header2=p(r("Switched off")),
    )
    text = await read(context)
    assert (
        'Pay [hidden: never ]~~ten~~ 10^6 [comment by Legal on "10^6": Too high][^1][Text box: Draft]' in text
    )
    assert "☐ Insured ☒ Exempt [not filled in: Enter a name]" in text
    assert "[Header]\nPrivate\n[Footnotes]\n[^1]: Net" in text and "Old" not in text and "off" not in text


async def test_merged_cells_do_not_shift_or_double_a_tables_figures(context):
    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc><w:tcPr>{how}</w:tcPr>{p(r(text))}</w:tc>' for text, how in cells)}</w:tr>"

    top, under = '<w:vMerge w:val="restart"/>', "<w:vMerge/>"
    rows = row(("West", top), ("Tea", ""), ("$50 net", top)) + row(("", under), ("Rice", ""), ("", under))
    total = row(("Total", '<w:gridSpan w:val="2"/>'), ("50", ""))
    word(context, f"<w:tbl>{rows}<w:sdt><w:sdtContent>{total}</w:sdtContent></w:sdt></w:tbl>")
    assert "| West | Tea | $50 net |\n| West | Rice | (merged with above) |\n| Total |  | 50 |" in await read(
        context
    )


async def test_an_edit_is_not_passed_off_as_someone_elses_or_made_behind_tracking(context):
    word(context, FEE)
    assert (await edit(context, "is 8,000 a", "is 8,500 a")).ok
    assert (
        "[inserted by Seller: [deleted by Milepost: 8,000]][inserted by Milepost: 8,500][inserted by Seller:  a month]"
    ) in await read(context)
    assert not (await edit(context, "5,000", "1")).ok
    word(context, p(r("Due in 3"), r("x", "<w:vanish/>"), r("0 days")), settings="<w:trackRevisions/>")
    assert (await edit(context, "in 30 days", "in 45 days")).ok
    assert "[hidden: x][deleted by Milepost: 0][inserted by Milepost: 45] days" in await read(context)


async def test_a_forms_state_does_not_fall_behind_its_text(context):
    word(context, FORM + p(field("REF total", "900"), control('<w:lock w:val="contentLocked"/>', "Fixed")))
    for old, new in (("☒ Exempt", "☐ Exempt"), ("☐ Insured", "☒ Insured"), ("Enter a name", "Acme")):
        assert (await edit(context, old, new)).ok
    assert "☒ Insured ☐ Exempt Acme" in await read(context)
    with zipfile.ZipFile(context.workspace / "a.docx") as archive:
        assert b'<w14:checked w14:val="1"/>' in archive.read("word/document.xml")
    assert "REF field" in (await edit(context, "900", "1")).output
    assert "locked" in (await edit(context, "Fixed", "Loose")).output


async def test_an_edit_changes_just_its_text_however_the_runs_are_cut(context):
    chance, text = random.Random(5), "one two, 3,400.5 三四 five"
    for _ in range(12):
        cuts = [0, *sorted(chance.sample(range(1, len(text)), 5)), len(text)]
        word(context, p(*(r(text[a:b]) for a, b in pairwise(cuts))))
        old, new = text[(at := chance.randrange(12)) : at + 9], chance.choice(["", "3,401", "two\tsix"])
        assert (await edit(context, old, new)).ok
        assert text.replace(old, new).strip() in await read(context)


def pdf(context, drawing, *annotations):
    fields = " ".join(f"{n} 0 R" for n, each in enumerate(annotations, 5) if "/Widget" in each)
    every = " ".join(f"{n} 0 R" for n, _ in enumerate(annotations, 5))
    font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{fields}]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<<{font}>>/Annots[{every}]>>",
        f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        *(f"<</Type/Annot{each}>>" for each in annotations),
    ]
    file = io.StringIO()
    file.writelines(["%PDF-1.7\n", *(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))])
    (context.workspace / "a.pdf").write_text(f"{file.getvalue()}trailer<</Root 1 0 R>>\n%%EOF")


def at(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n"


async def test_a_filled_pdf_form_does_not_read_as_blank(context):
    pdf(
        context,
        at(50, 700, "Name:") + at(70, 600, "Insured") + at(50, 500, "Tax number:"),
        "/Subtype/Widget/FT/Tx/T(f1)/V(Acme Ltd)/Rect[90 696 300 712]",
        "/Subtype/Widget/FT/Btn/T(f2)/V/Yes/AS/Yes/Rect[50 598 62 610]",
        "/Subtype/Widget/FT/Tx/T(f3)/Rect[120 496 300 512]",
        "/Subtype/Widget/FT/Tx/T(f4)/V(unseen)/F 2/Rect[120 396 300 412]",
    )
    text = await read(context, "a.pdf")
    assert "Name: [field f1: Acme Ltd]\n[field f2: ☒] Insured\nTax number: [field f3: empty]" in text
    assert "unseen" not in text


async def test_what_is_struck_out_or_noted_on_a_pdf_is_not_lost(context):
    pdf(
        context,
        at(50, 700, "Fee 500 due")
        + at(50, 600, "Void term stays")
        + "50 602.7 42 0.6 re f 95 598 24 0.6 re f",
        "/Subtype/StrikeOut/T(Buyer)/Contents(Make it 400)/Rect[70 697 87 710]",
        "/Subtype/Text/T(Legal)/Contents(Not agreed)/Rect[400 595 420 615]",
    )
    text = await read(context, "a.pdf")
    assert "Fee [struck out by Buyer: 500] [comment by Buyer: Make it 400] due" in text
    assert "~~Void term~~ stays [comment by Legal: Not agreed]" in text


async def test_a_page_that_a_browser_printed_keeps_its_words_hyphens_and_rows(context, tmp_path):
    rows = "".join(
        f"<tr><td>{name}<td align=right>{n}.50" for n, name in enumerate(("Net", "Tax", "Due"), 70)
    )
    (page := tmp_path / "a.html").write_text(
        f"<body style='font-family: sans-serif'><h2>Office supplies</h2><h3>INVOICE INV-1040</h3>"
        f"<p>To: a buyer<table width=100%>{rows}</table>"
    )
    printing = ["--headless", "--no-sandbox", "--no-pdf-header-footer", f"--user-data-dir={tmp_path / 'p'}"]
    target = f"--print-to-pdf={context.workspace / 'a.pdf'}"
    await asyncio.to_thread(subprocess.run, ["chromium", *printing, target, page], check=True)
    text = await read(context, "a.pdf")
    assert "Office supplies\nINVOICE INV-1040\nTo: a buyer\n| Net | 70.50 |\n| Tax | 71.50 |" in text


@pytest.mark.parametrize("by_column", [False, True])
async def test_a_figure_beside_an_empty_cell_stays_in_its_column(context, by_column):
    rows = [("Item", "Debit", "Credit"), ("Rent", "900", ""), ("Sale", "", "1,200"), ("Fee", "15", "")]
    cells = [
        (50 + 150 * x, 700 - 18 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row) if text
    ]
    cells.sort(key=lambda cell: cell[0] * by_column)
    prose = [
        at(x, 500 - 12 * n, f"{side} column of an article, line {n}")
        for x, side in ((50, "Left"), (300, "Right"))
        for n in range(4)
    ]
    pdf(context, "".join(at(*cell) for cell in cells) + "".join(prose))
    text = await read(context, "a.pdf")
    assert "| Item | Debit | Credit |\n| Rent | 900 |  |\n| Sale |  | 1,200 |\n| Fee | 15 |  |" in text
    assert "line 3\nRight column of an article, line 0" in text


async def test_a_word_table_of_ten_times_the_rows_takes_at_most_twelve_times_as_long(context):
    short, long = await run_python(
        context,
        """
        import gc, time
        from milepost_guest.report import parser, word
        def seconds(rows):
            report = parser.parse("|a|b|c|d|\\n|-|-|-|-|\\n" + "|x|1|2|3|\\n" * rows, [])
            gc.collect()
            start = time.process_time()
            word.render(report)
            return time.process_time() - start
        print([seconds(500), min(seconds(5000), seconds(5000))])
        """,
    )
    assert long < 12 * short
