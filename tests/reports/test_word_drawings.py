"""A Word file's charts and pictures in the HTML export."""

import base64
from xml.etree import ElementTree

from milepost.features.office.tools import write_report
from milepost.guest.report import chart_block
from milepost.reports import word_charts
from milepost.reports.downloads import Downloads
from milepost.reports.export import html_report
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.whole import WholeRun
from tests.reports.test_leaving import engine, run  # noqa: F401
from tests.support.context import open_context

DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
ONE = "| | Sales |\n| 城南 | $1,200.50 |\n| a\\|b | $900.00 |"
CHARTS = [
    *(f"type: {kind}\n{ONE}" for kind in ("bar", "barh", "line", "pie")),
    "type: stacked\n| | Sales | Costs |\n| North | 1,200 | 12 |\n| South | -900 | 8 |",
    "type: combo\nright: Margin\n| | Sales | Margin |\n| North | 1,200 | 12.5% |\n| South | 900 | 8.0% |",
    "type: waterfall\ntotals: Gross\n| | Sum |\n| A | 100 |\n| B | 50 |\n| Gross | 150 |\n| C | -120 |\n| D | 30 |",
    "type: waterfall\nfrom: 90\n| | Sum |\n| A | 100 |\n| B | 5 |\n| C | 105 |",
]


async def test_a_reports_charts_are_not_lost_and_its_picture_is_not_shown_twice(run, engine, tmp_path):  # noqa: F811
    (folder := tmp_path / "writing").mkdir()
    async with open_context(folder) as context:
        (context.workspace / "a.png").write_bytes(dot := base64.b64decode(DOT))
        markdown = "![Dot](a.png)\n\n" + "".join(f"```chart\n{each}\n```\n\n" for each in CHARTS)
        assert (await context.use(write_report, path="r.docx", markdown=markdown)).ok
        report = (context.workspace / "r.docx").read_bytes()
    run({}, {"r.docx": report, "figures/figure-1.png": dot, "figures/figure-2.png": b"\x89PNG a glance"})
    whole, drawn = WholeRun(Departure(engine, "r", Audience(history=True)), engine.store.events("r")), []

    def draw(wanted):
        drawn.extend(chart_block.chart(source) for _, source in wanted)
        return ["DRAWN"] * len(wanted)

    page = html_report(whole, Downloads(whole), draw)
    assert drawn == list(map(chart_block.chart, CHARTS)) and page.count("base64,DRAWN") == len(CHARTS)
    assert page.count(f'<img src="data:image/png;base64,{DOT}"') == 1
    assert "<details >\n  <summary>figures/figure-2.png" in page


def test_a_kind_that_cannot_be_drawn_keeps_its_figures_and_is_not_drawn_as_another():
    def cells(form, value):
        return f'<numCache><formatCode>{form}</formatCode><pt idx="0"><v>{value}</v></pt></numCache>'

    series = f"<ser><cat>{cells('yyyy-mm', 46266)}</cat><val>{cells('0.0%', 0.125)}</val></ser>"
    chart = ElementTree.fromstring(f"<chart><plotArea><radarChart>{series}</radarChart></plotArea></chart>")
    assert word_charts.block(chart).strip() == "|  | 1 |\n| 2026-09-01 | 12.5% |"
