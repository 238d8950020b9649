"""Twenty seeded datasets. Each docstring says what is untidy in it."""
# ruff: noqa: E501

import csv
import io
import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from random import Random

Files = dict[str, str | bytes]


def _csv(header: str, rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header.split(), *rows])
    return text.getvalue()


def _day(r: Random, days: int) -> date:
    return date(2025, 1, 1) + timedelta(r.randrange(days))


def invoices(r: Random) -> Files:
    """A batch was exported twice, amounts are text, and some invoices are void."""
    clients = ["Alder", "Birchwood", "Corvid", "Dunmore", "Elmstead"]
    rows = [
        [
            f"INV-{1000 + n}",
            _day(r, 181),
            r.choice(clients),
            f"${r.uniform(90, 4200):,.2f}",
            r.choices(["paid", "open", "void"], [14, 5, 1])[0],
        ]
        for n in range(260)
    ]
    return {"invoices.csv": _csv("invoice issued client amount status", rows[:180] + rows[166:])}


def expenses(r: Random) -> Files:
    """Three currencies, and categories typed in several ways."""
    rows = []
    for n in range(220):
        kind = r.choice(["Travel", "Meals", "Lodging", "Software"])
        typed = r.choices([kind, kind.lower(), kind + " "], [16, 2, 1])[0]
        currency = "USD" if n < 8 else r.choices(["USD", "EUR", "GBP"], [7, 2, 1])[0]
        rows.append(
            [
                f"C{n + 1:03}",
                r.choice(["Ana", "Ben", "Chloe", "Dev", "Emil"]),
                typed,
                round(r.uniform(12, 780), 2),
                currency,
            ]
        )
    return {
        "claims.csv": _csv("claim employee category amount currency", rows),
        "rates.csv": "currency,usd\nUSD,1\nEUR,1.09\nGBP,1.27\n",
    }


def survey(r: Random) -> Files:
    """99 stands for no answer, and some answers are blank."""
    teams = {"Sales": 6.4, "Support": 5.8, "Engineering": 7.6, "Finance": 7.0}
    rows = []
    for n in range(320):
        team = r.choice([*teams])
        score = 99 if n % 53 == 30 else min(10, max(1, round(r.gauss(teams[team], 1.7))))
        rows.append(
            [
                n + 1,
                team,
                score,
                r.choices(["yes", "no", ""], [12, 5, 3])[0],
                round(r.lognormvariate(3.3, 0.6)),
            ]
        )
    return {"survey.csv": _csv("respondent team satisfaction would_recommend commute_min", rows)}


def shipments(r: Random) -> Files:
    """Dates have the day first, and some weights are in pounds."""
    carriers = {"Northline": 4, "Parcelo": 5, "Swiftway": 3}
    rows = []
    for n in range(300):
        carrier = r.choice([*carriers])
        rows.append(
            [
                f"S{5000 + n}",
                f"{_day(r, 181):%d/%m/%Y}",
                carrier,
                round(r.uniform(2, 90), 1),
                "lb" if n % 9 == 7 else "kg",
                r.randint(1, carriers[carrier] + 3),
            ]
        )
    return {"shipments.csv": _csv("shipment shipped carrier weight unit transit_days", rows)}


def budget(r: Random) -> Files:
    """A printed sheet: a title, merged department cells and subtotals."""
    rows: list[list[object]] = []
    for department, drift in {
        "Marketing": 1.14,
        "Operations": 0.95,
        "Research": 1.05,
        "Facilities": 0.9,
    }.items():
        lines = [
            (line, r.randrange(8000, 90000, 500))
            for line in ["Salaries", "Contractors", "Travel", "Equipment", "Training", "Licences", "Other"]
        ]
        spent = [round(planned * r.gauss(drift, 0.06)) for _, planned in lines]
        rows += [
            ["" if n else department, line, planned, spent[n]] for n, (line, planned) in enumerate(lines)
        ]
        rows.append(["", "Subtotal", sum(planned for _, planned in lines), sum(spent)])
    return {
        "budget.csv": "FY2025 budget against actual (USD),,,\n" + _csv("department line budget actual", rows)
    }


def logs(r: Random) -> Files:
    """A log that was rotated into two files."""
    paths = {"/search": 5.6, "/cart": 4.9, "/checkout": 6.1, "/login": 4.4}
    lines = []
    for n in range(900):
        path = r.choice([*paths])
        status = r.choices([200, 302, 404, 500, 503], [80, 7, 7, 4, 2])[0]
        lines.append(
            f"{datetime(2025, 6, 3) + timedelta(seconds=95 * n):%Y-%m-%dT%H:%M:%S} u{r.randrange(240)} {path} {status} {round(r.lognormvariate(paths[path], 0.6))}\n"
        )
    return {
        "logs/app.log.1": "".join(lines[:340]),
        "logs/app.log": "".join(lines[340:]),
        "logs/FORMAT": "time user path status milliseconds\n",
    }


def accounts(r: Random) -> Files:
    """The region NA reads as missing, and the firm's own test accounts are among the customers."""
    plans = {"Starter": 9, "Team": 19, "Business": 39}
    rows = []
    for n in range(280):
        plan, seats = r.choice([*plans]), r.randint(2, 40)
        name = f"TEST account {n}" if n % 41 == 25 else f"Customer {n}"
        rows.append(
            [
                name,
                r.choice(["EMEA", "APAC", "LATAM", "NA"]),
                plan,
                seats,
                seats * plans[plan],
                r.choices(["active", "churned"], [5, 1])[0],
            ]
        )
    return {"accounts.csv": _csv("account region plan seats mrr state", rows)}


def shop(r: Random) -> Files:
    """The catalogue lists two products twice, and lacks one that was sold."""
    families = ["Kitchen", "Garden", "Lighting"]
    catalogue = [[f"P{n:02}", families[n % 3], "Acme"] for n in range(17)]
    catalogue += [[*catalogue[n][:2], "Borealis"] for n in (4, 9)]
    rows = [
        [n + 1, _day(r, 181), f"P{(sku := r.randrange(18)):02}", r.randint(1, 9), 7.5 + 3.25 * sku]
        for n in range(420)
    ]
    return {
        "sales.csv": _csv("order date sku qty price", rows),
        "catalogue.csv": _csv("sku family supplier", catalogue),
    }


def ads(r: Random) -> Files:
    """Tidy, with days of very different size."""
    rows = []
    for n in range(59):
        for channel, rate in {"Search": 0.05, "Social": 0.022, "Email": 0.07, "Display": 0.012}.items():
            clicks = r.randint(60, 1600)
            signups = round(
                clicks * rate * r.uniform(0.7, 1.3) * (1.6 if clicks < 400 else 1) * (0.85 if n > 30 else 1)
            )
            rows.append(
                [
                    date(2025, 1, 1) + timedelta(n),
                    channel,
                    clicks,
                    signups,
                    round(clicks * r.uniform(0.4, 0.9), 2),
                ]
            )
    return {"ads.csv": _csv("date channel clicks signups spend", rows)}


def timesheets(r: Random) -> Files:
    """A corrected entry stands beside its first version, and durations are h:mm."""
    entries = []
    for n in range(200):
        entry = {
            "entry": n + 1,
            "person": r.choice(["Farah", "Gus", "Hana", "Ivo"]),
            "project": r.choice(["Atlas", "Beacon", "Cobalt"]),
            "billable": r.random() < 0.75,
        }
        for version in range(1, 3 if n % 13 == 9 else 2):
            entries.append(
                {**entry, "version": version, "duration": f"{r.randint(1, 7)}:{r.choice([0, 15, 30, 45]):02}"}
            )
    return {"time.jsonl": "".join(json.dumps(entry) + "\n" for entry in entries)}


def orders(r: Random) -> Files:
    """Some orders were exported again at a later time, and some were refunded."""
    rows = [
        [
            f"D{20000 + n}",
            _day(r, 90),
            r.choice(["天猫", "京东", "抖音", "小程序"]),
            f"K{r.randrange(170):03}",
            round(r.uniform(39, 1500), 2),
            r.choices(["已完成", "已退款"], [11, 1])[0],
            "2025-04-01",
        ]
        for n in range(380)
    ]
    rows += [[*row[:-1], "2025-04-02"] for row in r.sample(rows, 17)]
    return {"订单.csv": _csv("订单号 下单日期 渠道 客户 实付金额 状态 导出日期", rows)}


def payroll(r: Random) -> Files:
    """GBK, with merged department cells and a total at the foot."""
    rows, base, bonus = [], 0, 0
    for department, (people, pay) in {
        "研发部": (34, 17000),
        "销售部": (27, 9500),
        "生产部": (45, 7200),
        "行政部": (12, 8000),
    }.items():
        for n in range(people):
            own, extra = round(pay * r.lognormvariate(0, 0.3), -1), r.randrange(0, 4000, 50)
            rows.append(["" if n else department, f"G{len(rows) + 1:03}", int(own), extra])
            base, bonus = base + int(own), bonus + extra
    return {"工资表.csv": _csv("部门 工号 基本工资 绩效", [*rows, ["", "合计", base, bonus]]).encode("gbk")}


def contracts(r: Random) -> Files:
    """Some amounts are written in 万."""
    rows = []
    for n in range(150):
        amount = r.randrange(20, 900) * 1000
        rows.append(
            [
                f"HT{n + 1:03}",
                r.choice(["王磊", "李娜", "张伟", "陈静", "刘洋"]),
                r.choice(["制造", "金融", "医疗", "教育"]),
                f"{amount / 10000:g}万" if n % 11 == 8 else amount,
                round(amount * r.choice([0, 0.3, 0.6, 1, 1])),
            ]
        )
    return {"合同.csv": _csv("合同号 销售 行业 合同金额 已回款", rows)}


def marks(r: Random) -> Files:
    """Absent pupils have a word in place of a mark."""
    rows = []
    for group, (pupils, level) in {
        "一班": (48, 76),
        "二班": (41, 69),
        "三班": (52, 72),
        "四班": (29, 82),
    }.items():
        for _ in range(pupils):
            chinese, maths = (min(100, round(r.gauss(level, 12))) for _ in range(2))
            n = len(rows)
            rows.append(
                [f"X{n + 1:03}", group, chinese, "缺考" if n % 23 == 14 else 60 if n % 31 == 6 else maths]
            )
    return {"期末成绩.csv": _csv("学号 班级 语文 数学", rows)}


def stock(r: Random) -> Files:
    """Some stock is counted in boxes, and some codes are in lower case."""
    items = [
        [f"WL{n:03}", round(r.uniform(2, 60), 2), r.choice([6, 12, 24]), r.randrange(200, 700, 50)]
        for n in range(60)
    ]
    rows = []
    for store in ["华东仓", "华南仓", "华北仓"]:
        for code, *_ in items:
            boxed = len(rows) % 14 == 10
            rows.append(
                [
                    store,
                    str(code).lower() if len(rows) % 19 == 12 else code,
                    r.randint(3, 25) if boxed else r.randint(10, 400),
                    "箱" if boxed else "个",
                ]
            )
    return {
        "盘点.csv": _csv("仓库 物料 数量 单位", rows),
        "物料.csv": _csv("物料 单价 每箱个数 安全库存", items),
    }


def air(r: Random) -> Files:
    """-999 stands for a broken instrument."""
    rows = []
    for n in range(181):
        for station, level in {"城东": 58, "城西": 47, "开发区": 69}.items():
            value = round(level * r.lognormvariate(0, 0.35) * (1.2 - n / 400))
            rows.append([date(2025, 1, 1) + timedelta(n), station, -999 if len(rows) % 137 == 70 else value])
    return {"空气.csv": _csv("日期 站点 浓度", rows)}


def stores(r: Random) -> Files:
    """A city is written with and without 市."""
    rows = []
    for year in (2024, 2025):
        for month in range(1, 13):
            for city, (level, growth) in {
                "上海": (92, 1.08),
                "杭州": (61, 1.21),
                "南京": (55, 0.91),
                "苏州": (43, 1.03),
            }.items():
                name = city + "市" if year == 2025 and month in (8, 9) else city
                rows.append(
                    [
                        f"{year}-{month:02}",
                        name,
                        round(level * 10000 * r.uniform(0.85, 1.15) * growth ** (year - 2024)),
                    ]
                )
    return {"门店销售.csv": _csv("月份 城市 销售额", rows)}


def tickets(r: Random) -> Files:
    """Open tickets have no closing time, and many last more than a day."""
    rows = []
    for n in range(340):
        kind, level = r.choice([("网络", 2.2), ("账号", 1.3), ("硬件", 3.2), ("软件", 2.6)])
        opened = datetime(2025, 5, 1) + timedelta(minutes=r.randrange(61 * 1440))
        closed = opened + timedelta(hours=r.lognormvariate(level, 0.8))
        rows.append(
            [
                f"GD{n + 1:04}",
                kind,
                f"{opened:%Y-%m-%d %H:%M}",
                "" if n % 17 == 11 else f"{closed:%Y-%m-%d %H:%M}",
            ]
        )
    return {"工单.csv": _csv("工单号 类别 创建时间 关闭时间", rows)}


def quality(r: Random) -> Files:
    """Tidy, with tabs, and batches of very different size."""
    rows = []
    for n in range(240):
        line, rate = r.choice([("甲线", 0.018), ("乙线", 0.034), ("丙线", 0.025)])
        size, shift = r.choice([50, 80, 200, 800]), r.choice(["白班", "夜班"])
        rows.append(
            [
                f"B{n + 1:03}",
                line,
                shift,
                size,
                round(
                    size
                    * rate
                    * r.uniform(0.4, 1.6)
                    * (1.8 if size < 100 else 1)
                    * (1.3 if shift == "夜班" else 1)
                ),
            ]
        )
    return {"质检.tsv": _csv("批次 产线 班次 抽检数 不良数", rows, "\t")}


def purchases(r: Random) -> Files:
    """Dates come in two forms, and returns are in brackets, as accountants write them."""
    rows = []
    for n in range(240):
        day, amount = _day(r, 181), r.uniform(300, 26000)
        written = f"{day.year}年{day.month}月{day.day}日" if n % 8 == 6 else day
        rows.append(
            [
                f"CG{n + 1:03}",
                written,
                r.choice(["恒达", "瑞丰", "金桥", "中联", "宏远"]),
                f"({amount / 3:,.2f})" if n % 21 == 15 else f"{amount:,.2f}",
            ]
        )
    return {"采购.csv": _csv("单号 日期 供应商 金额", rows)}


INVOICES, EXPENSES, SURVEY, SHIPMENTS = (
    invoices(Random(1)),
    expenses(Random(2)),
    survey(Random(3)),
    shipments(Random(4)),
)
BUDGET, LOGS, ACCOUNTS, SHOP = budget(Random(5)), logs(Random(6)), accounts(Random(7)), shop(Random(8))
ADS, TIMESHEETS, ORDERS, PAYROLL = (
    ads(Random(9)),
    timesheets(Random(10)),
    orders(Random(11)),
    payroll(Random(12)),
)
CONTRACTS, MARKS, STOCK, AIR = contracts(Random(13)), marks(Random(14)), stock(Random(15)), air(Random(16))
STORES, TICKETS, QUALITY, PURCHASES = (
    stores(Random(17)),
    tickets(Random(18)),
    quality(Random(19)),
    purchases(Random(20)),
)
