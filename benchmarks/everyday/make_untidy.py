"""Writes untidy.toml and its tables. Each answer is worked out from the clean rows, before they are spoilt.

The tasks and the data are model-written.
"""

import csv
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

Row = list[Any]
HERE = Path(__file__).parent
draw = random.Random(2027)
tasks: list[str] = []
SAME_TABLE = """python - <<'EOF'
import json, pandas as pd
name, wanted = {name!r}, {wanted!r}
if name.endswith('.json'):
    rows = [list(pair) for pair in json.load(open(name)).items()]
else:
    rows = (pd.read_excel if name.endswith('.xlsx') else pd.read_csv)(name).values.tolist()
assert len(rows) == len(wanted), rows
for label, value in wanted.items():
    assert any(
        (not label or label in [str(cell).strip().lower() for cell in row])
        and any(isinstance(cell, (int, float)) and abs(cell - value) < 0.051 for cell in row)
        for row in rows
    ), (label, rows)
EOF"""


def table(name: str, header: str, rows: Iterable[Row]) -> str:
    (HERE / "untidy").mkdir(exist_ok=True)
    with (HERE / "untidy" / name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header.split(), *rows])
    return f"untidy/{name}"


def task(
    name: str, level: str, goal: str, files: Sequence[str], checks: Sequence[str], reference: str
) -> None:
    head = f'[[tasks]]\nid = "{name}"\nlevel = "{level}"\ngoal = {quoted(goal)}\nfiles = {quoted(files)}'
    tasks.append(f"{head}\nchecks = [{', '.join(checks)}]\nreference.{reference}\n")


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def question(name: str, level: str, goal: str, files: Sequence[str], value: float) -> None:
    """The answer may have more decimal places than two, and commas between thousands."""
    whole, _, cents = f"{value:,.2f}".partition(".")
    forms = [whole.replace(",", ",?") + (r"(\.0+)?" if cents == "00" else rf"\.{cents.rstrip('0')}0*")]
    forms += [f"{value - 1e-9:,.6f}"[:-3].replace(",", ",?").replace(".", r"\.") + r"\d*"]
    forms += [f"{value:,.6f}"[:-3].replace(",", ",?").replace(".", r"\.") + r"\d*"]
    pattern = rf"(?<![\d.,-])({'|'.join(forms)})(?!\d|[.,]\d)"
    task(name, level, goal, files, [f"{{ matches = '{pattern}' }}"], f'answer = "{value:.2f}"')


def leader(name: str, level: str, goal: str, files: Sequence[str], totals: Mapping[str, float]) -> None:
    first, *others = sorted(totals, key=lambda label: -totals[label])
    assert totals[first] > totals[others[0]], name
    pattern = rf"(?si)\A((?!{'|'.join(map(re.escape, others))}).)*{re.escape(first)}"
    task(name, level, goal, files, [f"{{ matches = '{pattern}' }}"], f"answer = {quoted(first)}")


def saved(
    name: str, level: str, goal: str, files: Sequence[str], out: str, wanted: Mapping[str, float]
) -> None:
    """An empty label stands for any."""
    values = {label.lower(): round(value, 4) for label, value in wanted.items()}
    writer = "to_excel" if out.endswith(".xlsx") else "to_json" if out.endswith(".json") else "to_csv"
    reference = f"python - <<'EOF'\nimport pandas as pd\npd.Series({values!r}).{writer}({out!r})\nEOF"
    check = f"{{ shell = '''\n{SAME_TABLE.format(name=out, wanted=values)}\n''' }}"
    task(name, level, goal, files, [check], f"shell = '''\n{reference}\n'''")


def records(prefix: str, count: int, *columns: str | Callable[[], Any]) -> list[Row]:
    """An id, and for each column one of its words or what its function gives."""
    return [
        [f"{prefix}{1001 + n}", *(draw.choice(c.split()) if isinstance(c, str) else c() for c in columns)]
        for n in range(count)
    ]


def between(low: int, high: int) -> Callable[[], int]:
    return lambda: draw.randint(low, high)


def decimal(low: float, high: float, places: int = 2) -> Callable[[], float]:
    return lambda: round(draw.uniform(low, high), places)


def day() -> date:
    return date(2026, 4, 1) + timedelta(draw.randrange(122))


def by(
    rows: Iterable[Row], key: int, value: int, how: Callable[[list[Any]], float] = sum
) -> dict[str, float]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row[value])
    return {label: how(values) for label, values in groups.items()}


def spoilt(rows: list[Row], column: int, every: int, change: Callable[[Any], Any]) -> list[Row]:
    return [
        [*row[:column], change(row[column]), *row[column + 1 :]] if n % every == every - 1 else row
        for n, row in enumerate(rows)
    ]


def spared(rows: list[Row], every: int) -> list[Row]:
    return [row for n, row in enumerate(rows) if n % every != every - 1]


def with_subtotals(rows: list[Row], part: str, whole: str) -> list[Row]:
    lines = []
    for label, total in by(rows, 1, 2).items():
        lines += [*(row for row in rows if row[1] == label), ["", part.format(label), total]]
    return [*lines, ["", whole, sum(row[2] for row in rows)]]


def english() -> None:
    rows = records("DN", 42, "Schools Shelter Clinic", decimal(15, 400))
    files = [table("donations.csv", "receipt fund amount", rows + rows[20:29])]
    question(
        "donations", "batch", "How much was donated to the Shelter fund?", files, by(rows, 1, 2)["Shelter"]
    )

    rows = records("PM", 40, "Harbour Airport Ringroad", decimal(8, 70, 1))
    files = [table("air_quality.csv", "sample station pm25", spoilt(rows, 2, 7, lambda _: -999))]
    goal = "What is the average pm25 at the Harbour station? Round to two decimals."
    question("air", "placeholder", goal, files, by(spared(rows, 7), 1, 2, mean)["Harbour"])

    rows = records("T", 45, "C1 C2 C3 C4 C5 C6", between(1, 12))
    sector = dict(zip(["C1", "C2", "C3", "C4", "C5", "C6"], ["Retail", "Energy", "Health"] * 2, strict=True))
    contacts = [
        [*pair, f"{pair[0].lower()}.{n}"] for pair in sector.items() for n in range(1 + (pair[0] < "C3"))
    ]
    files = [
        table("timesheet.csv", "entry client hours", rows),
        table("clients.csv", "client sector contact", contacts),
    ]
    hours = by(([sector[row[1]], row[2]] for row in rows), 0, 1)
    saved(
        "sectors",
        "join",
        "Write sector_hours.csv with the total hours for each sector.",
        files,
        "sector_hours.csv",
        hours,
    )

    rows = records("B", 24, "Marketing Facilities Legal", between(200, 4000))
    files = [table("budget.csv", "line department spent", with_subtotals(rows, "{} total", "Grand total"))]
    question("budget", "totals", "How much did we spend altogether?", files, sum(row[2] for row in rows))

    rows = records("INV", 36, "paid open overdue", between(300, 9000))
    files = [table("invoices.csv", "invoice status amount", spoilt(rows, 2, 2, lambda n: f"${n:,}"))]
    question("overdue", "text", "What do the overdue invoices add up to?", files, by(rows, 1, 2)["overdue"])

    rows = records("HD", 50, "Printer Network Email Laptop", between(5, 240))
    files = [
        table(
            "helpdesk.csv", "ticket topic minutes", spoilt(spoilt(rows, 1, 4, str.lower), 1, 9, "{} ".format)
        )
    ]
    goal = "Count the tickets for each topic and save the counts as topics.csv."
    saved("topics", "spellings", goal, files, "topics.csv", Counter(row[1] for row in rows))

    rows = records("PO", 38, "Norvik Altamar Keston", between(80, 2500))
    rows = spoilt(rows, 1, 8, lambda _: "")
    goal = "Save the total cost per supplier to spend.xlsx. The rows must add up to everything we spent."
    saved(
        "suppliers",
        "blanks",
        goal,
        [table("purchases.csv", "po supplier cost", rows)],
        "spend.xlsx",
        by(rows, 1, 2),
    )

    rows = records("BK", 44, day, between(1, 8))
    written = spoilt(
        spoilt(rows, 1, 3, lambda d: f"{d:%B} {d.day}, {d.year}"), 1, 4, lambda d: str(d).replace("-", "/")
    )
    files = [table("bookings.csv", "booking arrival guests", written)]
    question(
        "guests",
        "dates",
        "How many guests arrived in June?",
        files,
        sum(r[2] for r in rows if r[1].month == 6),
    )

    rows = records("R", 30, "Okafor Lindqvist Moreau", lambda: draw.randint(5, 180) / 10)
    lines = [[*r[:2], round(r[2] * 1000), "m"] if n % 3 == 0 else [*r, "km"] for n, r in enumerate(rows)]
    files = [table("courier_trips.csv", "trip courier distance unit", lines)]
    question(
        "distance", "units", "How many kilometres did Moreau ride in total?", files, by(rows, 1, 2)["Moreau"]
    )

    rows = records("S", 40, "Leeds Bristol Dundee", between(24, 78))
    goal = "How many employees in Bristol are older than 40?"
    count = sum(row[1] == "Bristol" and row[2] > 40 for row in rows)
    question("staff", "clean", goal, [table("staff.csv", "employee office age", rows)], count)

    rows = records("RT", 40, "Kettle Toaster Blender Mixer", between(1, 6))
    totals = by(rows, 1, 2)
    second = sorted(totals, key=lambda label: -totals[label])[1]
    lines = spoilt(rows, 1, 3, str.upper)
    files = [
        table("returns.csv", "rma product units", lines + [r for r in lines if r[1].title() == second][:7])
    ]
    leader("returns", "batch+spellings", "Which product had the most units returned?", files, totals)

    rows = records("EX", 28, "travel meals software", between(20, 600), "USD USD EUR")
    goal = "What is the total of all claims in US dollars? One euro is 1.10 dollars."
    dollars = sum(row[2] * (1.1 if row[3] == "EUR" else 1) for row in rows)
    question("claims", "units", goal, [table("claims.csv", "claim type amount currency", rows)], dollars)

    rows = records("Q", 48, "Basic Plus Premium", between(1, 10))
    lines = spoilt(rows, 2, 6, lambda _: 999)
    goal = "Write ratings.json, mapping each plan to its average rating."
    files = [table("feedback.csv", "response plan rating", lines + lines[:8])]
    saved("ratings", "batch+placeholder", goal, files, "ratings.json", by(spared(rows, 6), 1, 2, mean))

    rows = records("L", 35, "Oak Pine Birch", between(400, 5200))
    lines = spoilt(spoilt(rows, 2, 1, "{:,}".format), 2, 9, lambda _: "awaiting quote")
    goal = "What is the highest price quoted? Answer in the form highest=<number>"
    question(
        "quotes",
        "text",
        goal,
        [table("quotes.csv", "quote timber price", lines)],
        max(r[2] for r in spared(rows, 9)),
    )

    rows = records("W", 32, "Gaskets Valves Hoses Clamps", between(2, 60), decimal(1, 30))
    goal = "Work out the stock value (quantity times unit_cost) of each item and save it as stock_value.csv."
    values = by(([row[1], row[2] * row[3]] for row in rows), 0, 1)
    saved(
        "stock",
        "clean",
        goal,
        [table("stock.csv", "bin item quantity unit_cost", rows)],
        "stock_value.csv",
        values,
    )


def chinese() -> None:
    rows = records("JF", 40, "物业费 停车费 水费", between(60, 900))
    files = [table("缴费记录.csv", "流水号 项目 金额", rows[:25] + rows[15:])]
    goal = "按项目汇总缴费金额，保存为 项目汇总.csv"
    saved("fees", "batch", goal, files, "项目汇总.csv", by(rows, 1, 2))

    rows = records("TJ", 36, "男 女", between(150, 188))
    files = [table("体检.csv", "编号 性别 身高", spoilt(rows, 2, 8, lambda _: -1))]
    goal = "女员工的平均身高是多少？保留两位小数。"
    question("height", "placeholder", goal, files, by(spared(rows, 8), 1, 2, mean)["女"])

    rows = records("XS", 42, "M01 M02 M03 M04 M05", between(200, 3000))
    cities = {"M01": "成都", "M02": "武汉", "M03": "成都", "M04": "西安", "M05": "武汉"}
    shops = [[*pair] for pair in (*cities.items(), ("M03", "成都"), ("M04", "西安"))]
    files = [table("门店流水.csv", "单号 门店号 营业额", rows), table("门店.csv", "门店号 城市", shops)]
    question(
        "chengdu",
        "join",
        "成都的门店一共有多少营业额？",
        files,
        sum(r[2] for r in rows if cities[r[1]] == "成都"),
    )

    rows = records("CL", 27, "一车间 二车间 三车间", between(120, 980))
    files = [table("产量.csv", "批次 车间 产量", with_subtotals(rows, "{}小计", "总计"))]
    saved("output", "totals", "把各车间的总产量写入车间产量.xlsx", files, "车间产量.xlsx", by(rows, 1, 2))

    rows = records("HT", 30, "赵敏 孙磊 周洁", between(800, 26000))
    lines = spoilt(spoilt(rows, 2, 1, "{:,}".format), 2, 3, "{}元".format)
    goal = "孙磊签的合同总金额是多少？"
    question(
        "contracts", "text", goal, [table("合同.csv", "合同号 业务员 金额", lines)], by(rows, 1, 2)["孙磊"]
    )

    rows = records("KH", 46, "VIP SVIP 普通", between(50, 1500))
    wide = str.maketrans("VIPS", "ＶＩＰＳ")
    lines = spoilt(spoilt(rows, 1, 3, str.lower), 1, 5, lambda text: text.upper().translate(wide))
    goal = "等级为 VIP 的会员有多少人？"
    question(
        "members",
        "spellings",
        goal,
        [table("会员.csv", "会员号 等级 积分", lines)],
        sum(r[1] == "VIP" for r in rows),
    )

    rows = spoilt(records("LY", 34, "财务部 市场部 技术部", between(1, 40)), 1, 7, lambda _: "")
    goal = "统计每个部门领用的数量，没填部门的也要单独算一行，保存为 领用统计.csv"
    saved(
        "supplies",
        "blanks",
        goal,
        [table("领用.csv", "单号 部门 数量", rows)],
        "领用统计.csv",
        by(rows, 1, 2),
    )

    rows = records("WX", 40, day, between(80, 1200))
    lines = spoilt(rows, 1, 2, lambda d: f"{d.year}年{d.month}月{d.day}日")
    lines = spoilt(lines, 1, 5, lambda d: f"{d.year}.{d.month}.{d.day}" if isinstance(d, date) else d)
    files = [table("维修.csv", "工单 日期 费用", lines)]
    question(
        "repairs", "dates", "5月份的维修费用合计是多少？", files, sum(r[2] for r in rows if r[1].month == 5)
    )

    rows = records("CG", 30, "大米 面粉 食用油", lambda: draw.randint(2, 60) * 50)
    lines = [[*r[:2], f"{r[2] / 1000:g}吨" if n % 4 == 0 else f"{r[2]}公斤"] for n, r in enumerate(rows)]
    question(
        "rice",
        "units",
        "大米一共采购了多少公斤？",
        [table("粮油采购.csv", "单号 品名 重量", lines)],
        by(rows, 1, 2)["大米"],
    )

    rows = records("PX", 39, "安全 礼仪 消防", between(52, 100))
    goal = "算出每门课程的平均分，保存到 平均分.csv"
    saved(
        "training",
        "clean",
        goal,
        [table("培训成绩.csv", "学号 课程 分数", rows)],
        "平均分.csv",
        by(rows, 1, 2, mean),
    )

    rows = records("JB", 37, "李娜 王强 陈晨 刘洋", between(1, 6))
    lines = [*rows, *rows[10:18]]
    files = [table("加班.csv", "记录号 姓名 小时", [*lines, ["合计", "", sum(row[2] for row in lines)]])]
    question("overtime", "batch+totals", "大家一共加班了多少小时？", files, sum(row[2] for row in rows))

    rows = records("KS", 40, "一班 二班 三班", between(35, 99))
    files = [table("期末.csv", "考号 班级 成绩", spoilt(rows, 2, 7, lambda _: "缺考"))]
    leader("classes", "text", "哪个班的平均成绩最高？", files, by(spared(rows, 7), 1, 2, mean))

    rows = records("CK", 36, "SP-A SP-B SP-C SP-D", between(1, 25))
    prices = {"SP-A": 18, "SP-B": 45, "SP-C": 7, "SP-D": 120}
    files = [table("出库.csv", "单号 货号 件数", spoilt(rows, 1, 6, str.lower))]
    files.append(table("价目.csv", "货号 单价", map(list, prices.items())))
    goal = "按价目表的单价计算，出库的货品总共值多少钱？"
    question("outbound", "join+spellings", goal, files, sum(prices[row[1]] * row[2] for row in rows))

    rows = records("XM", 24, "基建 研发 推广", lambda: draw.randint(4, 90) * 1000)
    lines = [[*r[:2], r[2] / 10000, "万元"] if n % 3 == 1 else [*r, "元"] for n, r in enumerate(rows)]
    goal = "按类别汇总项目经费，单位统一为元，保存为 经费汇总.csv"
    saved(
        "grants",
        "units",
        goal,
        [table("项目经费.csv", "项目号 类别 经费 单位", lines)],
        "经费汇总.csv",
        by(rows, 1, 2),
    )

    rows = records("HY", 41, "牡丹厅 梅花厅 桂花厅", between(20, 180))
    leader(
        "rooms",
        "clean",
        "哪个会议室的使用总时长最长？",
        [table("会议室.csv", "预约号 会议室 分钟", rows)],
        by(rows, 1, 2),
    )


if __name__ == "__main__":
    english()
    chinese()
    in_turn = [each for pair in zip(tasks[:15], tasks[15:], strict=True) for each in pair]
    heading = "# Written by make_untidy.py. Tasks and data are model-written.\n"
    (HERE / "untidy.toml").write_text("\n".join([heading, *in_turn]), encoding="utf-8")
