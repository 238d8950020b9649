"""The jobs. Their replies are model-written, and are played from a recording."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.recipes.inputs import (
    FIRST,
    PRODUCTS,
    REGIONS,
    Month,
    as_csv,
    as_json,
    as_log,
    as_page,
    as_workbook,
)

URL = "URL"
"""In a reply, it stands for the page's address."""
COSTS = {"tea": 31, "coffee": 47, "cocoa": 22}
TOOL = """import csv, sys
rows = list(csv.reader(open(sys.argv[1])))[1:]
print(f"sum: {sum(float(row[int(sys.argv[2]) - 1] or 0) for row in rows if len(row) > 5):,.0f}")
"""


@dataclass(frozen=True)
class Job:
    name: str
    goal: str
    files: Callable[[Month], dict[str, bytes]]
    calls: list[tuple[str, dict]]
    figures: Callable[[list[dict]], list[int]]
    """The right ones, worked out here without the recipe."""
    check: str = ""
    rewrite: dict | None = None
    """The reply when saving needs a model."""


def total(rows, **only):
    return sum(row["amount"] for row in rows if only.items() <= row.items())


def by_region(rows):
    return [total(rows), *(total(rows, region=region) for region in REGIONS)]


def python(code):
    return "python", {"code": code}


def tool(name, **arguments):
    return "call_tool", {"name": name, "arguments": arguments}


def one(suffix, write):
    return lambda month: {f"orders-2026-{month.number:02}{suffix}": write(month)}


def daily(month):
    """The rows in three files."""
    header, *lines = as_csv(month).splitlines(keepends=True)
    return {f"days/part{n}.csv": b"".join([header, *lines[n::3]]) for n in range(3)}


_LOAD = "pd.read_excel('orders-2026-08.xlsx', engine='calamine', skiprows=2, nrows=60)"
_TYPED = "".join(f"| {region} | {total(FIRST.rows, region=region):,} |\n" for region in REGIONS)
_LEADER = max(REGIONS, key=lambda region: total(FIRST.rows, region=region))

JOBS = [
    Job(
        "workbook report",
        "Write report.md with August's sales by region.",
        one(".xlsx", as_workbook),
        [
            python("import pandas as pd\npd.read_excel('orders-2026-08.xlsx', engine='calamine').amount"),
            python(f"df = {_LOAD}\nsums = df.groupby('region').amount.sum()\nsums"),
            python(
                "rows = ''.join(f'| {name} | {value:,} |\\n' for name, value in sums.items())\n"
                "open('report.md', 'w').write(f'# Sales in August 2026\\n\\nIn all: {sums.sum():,}\\n\\n"
                "| Region | Sales |\\n|---|---|\\n{rows}')"
            ),
        ],
        by_region,
        f"python - <<'P'\nimport pandas as pd\nassert f\"{{{_LOAD}.amount.sum():,}}\" in open('report.md').read()\nP",
    ),
    Job(
        "join of two files",
        "Join the orders with costs.csv, and write the margin of each product to margins.csv.",
        lambda month: {
            f"export{month.number}.csv": as_csv(month),
            "costs.csv": b"product,cost\n" + "".join(f"{k},{v}\n" for k, v in COSTS.items()).encode(),
        },
        [
            python(
                "import pandas as pd\n"
                "df = pd.read_csv('export8.csv').merge(pd.read_csv('costs.csv'), on='product', validate='m:1')\n"
                "df['margin'] = df.amount - df.units * df.cost\n"
                "df.groupby('product').margin.sum().to_csv('margins.csv')"
            )
        ],
        lambda rows: [
            sum(row["amount"] - row["units"] * COSTS[name] for row in rows if row["product"] == name)
            for name in PRODUCTS
        ],
    ),
    Job(
        "log summary",
        "Summarise the log in summary.txt: requests, and bytes sent with server errors and in all.",
        one(".log", as_log),
        [
            ("shell", {"command": "head -3 orders-2026-08.log"}),
            (
                "shell",
                {
                    "command": 'awk \'{n++; all += $8} $7 >= 500 {bad += $8} END {print "Requests: " n; '
                    'print "Bytes: " all; print "Bytes of errors: " bad}\' orders-2026-08.log > summary.txt'
                },
            ),
        ],
        lambda rows: [len(rows), total(rows), total(rows, units=8) + total(rows, units=9)],
    ),
    Job(
        "chart pack",
        "Draw sales by region and by product, as region.png and product.png, with the numbers in charts.md.",
        one(".csv", as_csv),
        [
            python(
                "import pandas as pd, matplotlib.pyplot as plt\ndf = pd.read_csv('orders-2026-08.csv')\nlines = []\n"
                "for key in ('region', 'product'):\n"
                "    sums = df.groupby(key).amount.sum()\n"
                "    sums.plot.bar(title=f'Sales by {key}, August 2026').figure.savefig(f'{key}.png')\n"
                "    plt.close()\n"
                "    lines += [f'![{key}]({key}.png)', *(f'- {name}: {value:,.0f}' for name, value in sums.items())]\n"
                "open('charts.md', 'w').write('\\n'.join(lines))"
            )
        ],
        lambda rows: [*by_region(rows)[1:], *(total(rows, product=name) for name in PRODUCTS)],
    ),
    Job(
        "toolbox tool",
        "Add up the amounts with colsum, into sum.txt.",
        one(".csv", as_csv),
        [tool("colsum", command="python -m colsum orders-2026-08.csv 6 > sum.txt")],
        lambda rows: [total(rows)],
    ),
    Job(
        "fetched page",
        f"What do the orders at {URL} come to? Write it to total.md.",
        lambda month: {URL: as_page(month)},
        [
            tool("fetch", url=URL),
            ("write_file", {"path": "total.md", "content": f"In all: {total(FIRST.rows):,}\n"}),
        ],
        lambda rows: [total(rows)],
        rewrite={
            "script": f"lines = [line for line in fetch('{URL}').splitlines() if line.startswith('|')]\n"
            "header, _, *rows = ([cell.strip() for cell in line.strip('| ').split('|')] for line in lines)\n"
            "total = sum(int(dict(zip(header, row))['amount']) for row in rows)\n"
            "open('total.md', 'w').write(f\"In all: {figure('Total', total)}\\n\")"
        },
    ),
    Job(
        "Word report, typed",
        "Write memo.docx on August's sales by region.",
        one(".csv", as_csv),
        [
            python(
                "import pandas as pd\ndf = pd.read_csv('orders-2026-08.csv')\nprint(df.groupby('region').amount.sum(), df.amount.sum())"
            ),
            tool(
                "write_report",
                path="memo.docx",
                markdown=f"# August\n\n{_LEADER} leads. Sales were {total(FIRST.rows):,}.\n\n| Region | Sales |\n|---|---|\n{_TYPED}",
            ),
        ],
        by_region,
        rewrite={
            "script": "import pandas as pd\nsums = pd.read_csv('{{input}}').groupby('region').amount.sum()\n"
            "rows = ''.join(f'| {name} | {value:,.0f} |\\n' for name, value in sums.items())\n"
            "write_report('memo.docx', leader=sums.idxmax(), total=figure('Sales', sums.sum()), rows=rows)",
            "template": "# August\n\n{leader} leads. Sales were {total}.\n\n| Region | Sales |\n|---|---|\n{rows}",
        },
    ),
    Job(
        "JSON export",
        "Total the export by region, into totals.json.",
        one(".json", as_json),
        [
            (
                "write_file",
                {
                    "path": "totals.py",
                    "content": "import collections, json, sys\nsums = collections.Counter()\n"
                    "for order in json.load(open(sys.argv[1]))['orders']:\n    sums[order['region']] += order['amount']\n"
                    "json.dump(sums, open('totals.json', 'w'), indent=1)\n",
                },
            ),
            ("shell", {"command": "python totals.py orders-2026-08.json"}),
        ],
        lambda rows: by_region(rows)[1:],
    ),
    Job(
        "question in SQL",
        "What were the sales of tea?",
        one(".csv", as_csv),
        [
            python(
                "import duckdb\n"
                "tea = duckdb.sql(\"select sum(amount) from 'orders-2026-08.csv' where product = 'tea'\").fetchall()[0][0]\n"
                "print(f'Sales of tea: {tea:,}')"
            )
        ],
        lambda rows: [total(rows, product="tea")],
    ),
    Job(
        "folder of files",
        "Add up the files in days, into total.md.",
        daily,
        [
            python(
                "import csv, glob\nrows = [row for name in glob.glob('days/*.csv') for row in csv.DictReader(open(name))]\n"
                "open('total.md', 'w').write(f\"In all: {sum(int(row['amount'] or 0) for row in rows):,}\\n\")"
            )
        ],
        lambda rows: [total(rows)],
    ),
]
