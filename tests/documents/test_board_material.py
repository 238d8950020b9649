"""Charts, tiles and dashboards."""

import re
import zipfile

from milepost.features.office.tools import write_report
from milepost.proof.references import references_in
from milepost.tools.files import read_file
from tests.support.guest_python import run_python

BRIDGE = """```chart
type: waterfall
| Step | Profit |
| 2025 | 40 |
| Price | -65 |
| Volume | 55 |
| 2026 | 30 |
```"""
DECK = f"""# Board

## Bridge

{BRIDGE}

## Margin

```kpi
Sales | $1,200 | +4% on plan
Costs [-] | $900 | +2% on plan
```

```chart
right: Margin
| Year | Sales | Margin |
| FY25 | 1,100 | 21.5% |
| FY26 | 1,200 | 25.0% |
```

## Plan

| Line | Change [+] |
|---|---|
| Sales | +10 |
| Rent [-] | +5 |
"""
ODD = "<img src=x onerror=alert(1)></script><b>A|B</b>"
DASHBOARD = f"""# Sales

```dashboard
filter: Region
kpi: Revenue = Sales vs Plan
kpi: Reached = Sales / Plan %
bar: By region = Sales by Region
waterfall: Bridge = Sales vs Plan by Region
| Region | Sales | Plan |
|---|---|---|
| West | 1,000 | 800 |
| West | 250 | 200 |
| {ODD.replace("|", chr(92) + "|")} | 300 | 600 |
```
"""


def parts(context, file, pattern):
    with zipfile.ZipFile(context.workspace / file) as archive:
        return [
            archive.read(name).decode() for name in sorted(archive.namelist()) if re.fullmatch(pattern, name)
        ]


async def test_charts_stay_editable_and_read_as_they_show_in_every_office_format(context):
    assert (await context.use(write_report, path="a.pptx", markdown=DECK, also=["docx", "xlsx", "html"])).ok
    for file in ("a.pptx", "a.docx", "a.xlsx"):
        bridge, combined = parts(context, file, r".*/charts/chart\d+\.xml")
        assert (
            "datalabelsRange" in bridge and combined.count("<c:valAx>") == 2 and "<c:lineChart>" in combined
        )
    for file in ("a.pptx", "a.docx"):
        text = (await context.use(read_file, path=file)).output
        assert "| 2025 | 40 |\n| Price | -65 |\n| Volume | +55 |\n| 2026 | 30 |" in text
        assert "| FY25 | 1100 | 21.5% |" in text and "[-]" not in text and "[+]" not in text
    page = (context.workspace / "a.html").read_text()
    assert re.findall(r'"(good|bad)">([^<]+)', page) == [
        ("good", "+4% on plan"),
        ("bad", "+2% on plan"),
        ("good", "+10"),
        ("bad", "+5"),
    ]


async def test_a_waterfall_that_does_not_add_up_is_not_drawn(context):
    result = await context.use(write_report, path="a.pptx", markdown=BRIDGE.replace("55", "75"))
    assert not result.ok and "lead to 50" in result.output


async def test_no_axis_is_cut_without_a_mark_and_no_slide_is_half_empty_in_silence(context):
    line = "## A\n\n```chart\ntype: line\n{}| Day | Price |\n| Mon | 98 |\n| Tue | 99 |\n```\n\n"
    markdown = line.format("") + line.format("from: 90\n") + "## Thin\n\nOne line."
    result = await context.use(write_report, path="a.pptx", markdown=markdown)
    assert result.output.count("half empty") == 1 and "'Thin'" in result.output
    whole, cut = parts(context, "a.pptx", r".*/charts/chart\d+\.xml")
    assert '<c:min val="0' in whole and "Axis cut" not in whole
    assert '<c:min val="90' in cut and "Axis cut: starts at 90" in cut


def test_tiles_and_dashboards_take_their_data_by_reference():
    assert len(references_in("```kpi\nA | {{= a}}\n```\n```dashboard\n{{= rows}}\n```")) == 2


async def test_a_dashboard_filters_offline_and_keeps_its_datas_text_as_text(context):
    assert (await context.use(write_report, path="a.html", markdown=DASHBOARD)).ok
    seen = await run_python(
        context,
        """
        import json, os, shutil
        from playwright.sync_api import sync_playwright
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=os.path.realpath(shutil.which("chromium")))
            page, errors = browser.new_page(viewport={"width": 360, "height": 900}, offline=True), []
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.goto("file://" + os.path.abspath("a.html"))
            seen = {"errors": errors, "all": page.locator(".tile").all_text_contents()}
            page.locator(".bars .point").nth(1).hover(force=True)
            seen["tip"] = page.locator(".hovertext").text_content()
            page.select_option("select", "West")
            seen["west"] = page.locator(".tile").all_text_contents()
            seen["rows"] = page.locator("tbody tr:not([hidden])").count()
            seen["page"] = page.evaluate("[document.images.length, document.documentElement.scrollWidth]")
        print(json.dumps(seen))
        """,
    )
    assert seen["all"] == ["Revenue 1,550 -3.1% vs Plan", "Reached 96.9% "]
    assert seen["west"] == ["Revenue 1,250 +25.0% vs Plan", "Reached 125.0% "] and seen["rows"] == 2
    assert seen["tip"] == f"{ODD}Sales: 300" and seen["page"] == [0, 360] and not seen["errors"]


async def test_a_dashboards_figures_are_claims_and_no_other_script_passes_for_ours(context):
    await context.use(write_report, path="a.html", markdown=DASHBOARD)
    page = (context.workspace / "a.html").read_text()
    section = re.search(r"(?s)<section.*?</section>", page)[0]
    altered = [
        page.replace("</body>", "<script>1</script></body>"),
        page.replace('"use strict";\nfor (const section', '"use strict";1;\nfor (const section'),
        page.replace("<h1>", '<h1 onclick="1">'),
        page.replace("[1000.0,", "[9000.0,"),
        page.replace("<b>1,550</b>", "<b>1,650</b>"),
        page.replace(section, f"<svg><foreignObject>{section}</foreignObject></svg>"),
        page.replace("<section data", "<section  data"),
    ]
    for number, each in enumerate(altered):
        (context.workspace / f"{number}.html").write_text(each)
    own, *others = await run_python(
        context,
        """
        import json
        from milepost_guest.proof.deliverables import read
        print(json.dumps(list(read(".", [f"{name}.html" for name in "a0123456"]).values())))
        """,
    )
    assert not own["scripted"] and all(each["scripted"] for each in others)
    assert "Revenue 1,550 -3.1% vs Plan" in own["text"] and "| West | 1,000 | 800 |" in own["text"]


async def test_a_dashboard_is_refreshed_from_a_file_and_a_wrong_line_is_explained(context):
    markdown = "```dashboard\ndata: rows.csv\nkpi: Total = Sales, by unit\n```"
    for amount in ("5", "7"):
        (context.workspace / "rows.csv").write_text(f'Shop,"Sales, by unit"\nA,{amount}\nB,10\n')
        assert (await context.use(write_report, path="a.html", markdown=markdown)).ok
        assert f"<b>1{amount}</b>" in (context.workspace / "a.html").read_text()
    wrong = await context.use(write_report, path="a.html", markdown=markdown.replace("Sales", "Cost"))
    assert not wrong.ok and "The columns are: Shop, Sales, by unit" in wrong.output
    assert not (await context.use(write_report, path="a.docx", markdown=markdown)).ok


MEASURED = """
import json, pptx
from milepost_guest.report import slide_plan, write

heights, measured, work = slide_plan.row_heights, [], []
slide_plan.row_heights = lambda table, *rest: measured.append(len(table.rows)) or heights(table, *rest)
for count in 100, 400:
    measured.clear()
    rows = [f"|s{n}|{n}|" for n in range(count)]
    write("long.pptx", chr(10).join(["# Stores", "", "|Store|Sales|", "|-|-|", *rows]), None, [])
    work.append(sum(measured))
shapes = (shape for slide in pptx.Presentation("long.pptx").slides for shape in slide.shapes)
names = [row.cells[0].text for shape in shapes if shape.has_table for row in list(shape.table.rows)[1:]]
print(json.dumps([names, work[1] / work[0]]))
"""


async def test_a_long_table_goes_over_slides_whole_and_costs_no_more_than_its_length(context):
    names, growth = await run_python(context, MEASURED)
    assert names == [f"s{n}" for n in range(400)] and growth < 7
