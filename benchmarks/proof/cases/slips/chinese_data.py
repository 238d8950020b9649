"""Seeded data for the runs in Chinese. Each docstring says what is untidy."""
# ruff: noqa: E501
# fmt: off

from datetime import date, datetime, timedelta
from random import Random

from benchmarks.proof.cases.slips.english_data import Files, day, sheet


def _stores(r: Random) -> Files:
    """A title above the header, a total under each month, and some amounts in units of 万."""
    rows = []
    for n in range(18):
        month, total = f"{2024 + n // 12}-{n % 12 + 1:02}", 0
        for store, size in {"西湖店": 5200, "滨江店": 4100, "萧山店": 3000, "余杭店": 3600}.items():
            yuan = int(size * r.uniform(0.9, 1.1) * (1 if n < 12 else 0.86 if store == "萧山店" else 1.16)) * 100
            total += yuan
            rows.append([month, store, f"{yuan / 10000:g}万" if r.random() < 0.14 else yuan])
        rows.append([month, "合计", total])
    return {"门店销售.csv": "杭州区域门店月销售额（元）,,\n" + sheet("月份,门店,销售额", rows)}


def _staff(r: Random) -> Files:
    """Leavers are still listed, dates have two forms, and some people have no appraisal."""
    rows, marks = [], []
    for n in range(150):
        hired = day(r, 2700, date(2018, 1, 1))
        left = day(r, 180, date(2025, 7, 1)) if r.random() < 0.14 else ""
        written = f"{hired.year}年{hired.month}月{hired.day}日" if r.random() < 0.2 else hired
        pay = r.randint(350, 600) * 100 if n % 19 == 3 else r.randint(60, 190) * 100
        rows.append([f"E{n + 1:03}", r.choice(["研发部", "销售部", "客服部", "行政部"]), written, left, pay])
        if r.random() < 0.88:
            marks.append([f"E{n + 1:03}", r.choice("ABBBC")])
    return {"花名册.csv": sheet("工号,部门,入职日期,离职日期,月薪", rows), "绩效.csv": sheet("工号,等级", marks)}


def _exams(r: Random) -> Files:
    """Absence is written in the cell, and a class has two names."""
    rows = []
    for n in range(135):
        marks = ["缺考" if r.random() < 0.05 else min(100, int(r.gauss(73 + n % 3 * 2, 13))) for _ in range(3)]
        group = "一二三"[n % 3] + "班"
        rows.append([f"S{n + 2501}", f"高一{group}" if r.random() < 0.15 else group, *marks])
    return {"期中成绩.csv": sheet("学号,班级,语文,数学,英语", rows)}


def _stock(r: Random) -> Files:
    """Movements are in boxes or in pieces, and some slips are void."""
    goods = [["洗手液", 12, 9.8, 2600], ["抽纸", 24, 3.5, 4200], ["垃圾袋", 20, 5.2, 3900], ["消毒液", 6, 18.6, 1700]]
    rows = []
    for n in range(220):
        boxes = r.random() < 0.3
        rows.append([f"CK{n + 1:04}", day(r, 90), r.choice(goods)[0], r.choice(["入库", "出库", "出库"]), r.randint(2, 9) if boxes else r.randint(10, 90), "箱" if boxes else "件", "作废" if n % 17 == 5 else ""])
    return {"出入库.csv": sheet("单号,日期,品名,类型,数量,单位,备注", rows), "商品.csv": sheet("品名,每箱件数,每件成本,期初件数", goods)}


def _estate(r: Random) -> Files:
    """In GBK. A building is named only on its first row, as merged cells leave it."""
    rows = []
    for building in ("梅苑", "兰苑", "竹苑", "菊苑"):
        for n in range(r.randint(28, 44)):
            area = r.choice([68.5, 89.2, 105.0, 128.6])
            due = round(area * 2.8 * 12, 2)
            paid = r.choices([due, round(due / 2, 2), 0], [75, 13, 12])[0]
            rows.append(["" if n else building, f"{n // 4 + 1}0{n % 4 + 1}", area, due, paid])
    return {"物业费.csv": sheet("楼栋,房号,面积,应缴,实缴", rows).encode("gbk")}


def _buying(r: Random) -> Files:
    """Some prices hold the tax and some do not, and a few orders were entered twice."""
    rows = []
    for n in range(160):
        material, price = r.choice([("钢板", 4200), ("铝材", 19500), ("树脂", 9800)])
        tons = r.randint(1, 30)
        row = [f"PO{n + 101}", day(r, 365), r.choice(["宏达", "鑫源", "华泰", "永盛"]), material, tons, int(price * r.uniform(0.9, 1.1) * (1.06 - tons / 200)), r.choices("是否", [7, 3])[0]]
        rows += [row] * (2 if n % 27 == 11 else 1)
    return {"采购.csv": sheet("订单号,日期,供应商,物料,吨数,单价,是否含税", rows)}


def _delivery(r: Random) -> Files:
    """Times are in UTC, amounts are in 分, and cancelled orders keep their amount."""
    rows = []
    for n in range(420):
        local = datetime(2025, 9, r.randint(1, 30), r.choice([7, 7, 8, 11, 12, 12, 13, 17, 18, 19, 21]), r.randrange(60))
        status = "已取消" if r.random() < 0.08 else "已完成"
        rows.append([n + 90001, f"{local - timedelta(hours=8):%Y-%m-%dT%H:%M:%SZ}", r.choices(["美团", "饿了么", "小程序"], [5, 3, 2])[0], r.randint(150, 880) * 10, status, f"U{r.randint(1, 190)}"])
    return {"外卖订单.csv": sheet("订单号,下单时间,平台,实付_分,状态,用户", rows)}


def _quality(r: Random) -> Files:
    """The night shift is in a file of its own, and one weight has lost its decimal point."""
    files: Files = {}
    for shift, size in (("白班", 110), ("夜班", 70)):
        rows = []
        for n in range(size):
            line, made = r.choice(["甲线", "乙线", "丙线"]), r.choice([200, 400, 1500, 3000])
            weight = round(r.gauss(50.2, 0.5), 1)
            faulty = int(made * r.uniform(0.005, 0.06 if made < 500 else 0.025))
            rows.append([f"{shift[0]}{n + 1:03}", day(r, 31, date(2025, 8, 1)), line, made, faulty, round(weight * 10) if (shift, n) == ("白班", 57) else weight])
        files[f"质检_{shift}.csv"] = sheet("批次,日期,产线,产量,不良数,单重_克", rows)
    return files


STORES, STAFF, EXAMS = _stores(Random(81)), _staff(Random(82)), _exams(Random(83))
STOCK, ESTATE, BUYING = _stock(Random(84)), _estate(Random(85)), _buying(Random(86))
DELIVERY, QUALITY = _delivery(Random(87)), _quality(Random(88))
