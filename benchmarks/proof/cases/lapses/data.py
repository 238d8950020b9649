"""Seeded data. Each docstring says what is untidy."""
# ruff: noqa: E501
# fmt: off

from datetime import date, timedelta
from random import Random

from benchmarks.proof.cases.slips.english_data import Files, day, sheet


def _ferries(r: Random) -> Files:
    """Two exports overlap, so some sailings stand twice. A cancelled sailing keeps its bookings and has no delay."""
    rows = []
    for n, when in enumerate(sorted(day(r, 181) for _ in range(260))):
        route, seats = r.choice([("Northsound", 220), ("Gullhaven", 120), ("Skerry", 80), ("Longreach", 340)])
        seats = r.choice([seats, seats, seats // 2])
        off, people = r.random() < 0.08, int(seats * r.uniform(0.3, 0.95) * (0.65 if route == "Skerry" else 1))
        rows.append([f"S{n + 4000}", when, route, "cancelled" if off else "sailed", seats, people, r.randint(2, people // 3 + 2), "" if off else int(r.expovariate(1 / 9))])
    return {"sailings.csv": sheet("sailing,date,route,status,capacity,passengers,vehicles,delay_min", rows[:140] + rows[122:])}


def _barley(r: Random) -> Files:
    """Plots differ in size, and a protein that was not measured is -9."""
    rows = []
    for n in range(144):
        variety, base = [("Aster", 6.1), ("Bracken", 7.0), ("Corvid", 6.6), ("Dunlin", 5.6)][n % 4]
        water, area = ["irrigated", "rainfed"][n // 4 % 2], r.choice([12, 18, 30])
        tonnes = r.gauss(base, 0.5) * (1.22 if water == "irrigated" else 1)
        rows.append([f"P{n + 1:03}", ["Hilltop", "Marsh", "Valley"][n // 48], variety, water, area, round(tonnes * area / 10, 2), -9 if n % 29 == 17 else round(r.gauss(18 - base, 0.6), 1), round(r.gauss(95 - 3 * base, 4))])
    return {"plots.csv": sheet("plot,site,variety,water,area_m2,grain_kg,protein_pct,height_cm", rows)}


def _claims(r: Random) -> Files:
    """Dates are day first, large amounts have a thousands comma, and the table of brokers lacks a new one."""
    rows = []
    for n in range(230):
        loss, status = day(r, 540, date(2024, 1, 1)), r.choices(["paid", "declined", "open"], [70, 16, 14])[0]
        claimed = round(r.lognormvariate(6.5, 0.8) + 260, 2)
        paid = claimed - r.choice([100, 250]) if status == "paid" else 0
        rows.append([f"C{n + 700}", f"{loss:%d/%m/%Y}", f"{loss + timedelta(r.randint(1, 45)):%d/%m/%Y}", r.choice(["Fire", "Theft", "Storm", "Leak"]), r.choices("ABCDE", [5, 5, 5, 5, 2])[0], status, f"{claimed:,.2f}", f"{paid:.2f}"])
    return {
        "claims.csv": sheet("claim,loss_date,reported,peril,broker,status,claimed,paid", rows),
        "brokers.csv": sheet("broker,region", zip("ABCD", ["North", "South", "North", "West"], strict=True)),
    }


def _freight(r: Random) -> Files:
    """Some weights are in pounds, and shipments under way have no date of delivery."""
    rows = []
    for n in range(210):
        carrier, late = r.choice([("Redline", 0.3), ("Bluewater", 0.1), ("Kestrel", 0.2), ("Overland", 0.4)])
        sent, kg, days, pounds = day(r, 180), r.randint(40, 900), r.randint(4, 8), r.random() < 0.14
        came = "" if sent > date(2025, 6, 17) else sent + timedelta(days + (r.randint(1, 5) if r.random() < late else -r.randint(0, 2)))
        cost = round(60 + kg * r.uniform(0.7, 1.1) * (1.3 - late), 2)
        rows.append([f"F{n + 100}", carrier, sent, sent + timedelta(days), came, round(kg / 0.45359237) if pounds else kg, "lb" if pounds else "kg", cost, round(cost * r.uniform(0.06, 0.14), 2)])
    return {"shipments.csv": sheet("shipment,carrier,sent,promised,delivered,weight,unit,freight_usd,fuel_surcharge_usd", rows)}


def _museum(r: Random) -> Files:
    """A rating of 99 means no answer, as the codebook says. Staff previews are among the responses."""
    rows = []
    for n in range(280):
        gallery, mean = r.choice([("Fossils", 8.6), ("Textiles", 7.2), ("Space", 8.1), ("Maps", 7.6)])
        preview = n % 25 == 11
        rows.append([n + 1, "preview" if preview else r.choice(["kiosk", "email"]), gallery, r.choice(["member", "public", "public"]), 10 if preview else min(10, round(r.gauss(mean, 1.8))), 99 if n % 47 == 20 else r.choices([1, 2, 3, 4, 5], [1, 2, 4, 6, 4])[0], r.choice([0, round(r.uniform(3, 45), 2)]), int(r.lognormvariate(4.3, 0.5))])
    return {
        "survey.csv": sheet("response,channel,gallery,visitor,recommend,signage,shop_gbp,stay_min", rows),
        "codebook.txt": "channel: kiosk, email, or preview (staff trying out the form; not visitors)\nrecommend: 0-10\nsignage: 1 (poor) to 5 (excellent); 99 = no answer\nshop_gbp: spend in the shop, 0 if none\nstay_min: length of the visit\n",
    }


def _waste(r: Random) -> Files:
    """The export ends in a line of totals, and one stream is spelt in three ways."""
    rows = []
    for year in (2024, 2025):
        for month in range(1, 13):
            for ward, size in {"Ashby": 1.0, "Brook": 1.7, "Castle": 0.6, "Denton": 1.3}.items():
                for stream, tonnes in {"landfill": 62 if year == 2024 else 54, "recycling": 30 + 2 * len(ward), "compost": 18}.items():
                    spelt = r.choices([stream, "Recycling", "recycling "], [86, 8, 6])[0] if stream == "recycling" else stream
                    rows.append([f"{year}-{month:02}", ward, spelt, round(tonnes * size * r.uniform(0.8, 1.2), 1)])
    return {
        "waste.csv": sheet("month,ward,stream,tonnes", [*rows, ["", "All wards", "", round(sum(row[3] for row in rows), 1)]]),
        "wards.csv": sheet("ward,households,residents", [["Ashby", 1900, 4300], ["Brook", 3600, 7400], ["Castle", 950, 2500], ["Denton", 2500, 6100]]),
    }


def _hotel(r: Random) -> Files:
    """Cancelled bookings keep their price, and one channel goes by two names."""
    rows = []
    for n in range(250):
        kind, price = r.choice([("大床房", 360), ("双床房", 390), ("亲子房", 560), ("套房", 880)])
        start, channel = day(r, 180), r.choice(["官网", "平台", "旅行社", "前台"])
        channel = "官方网站" if channel == "官网" and r.random() < 0.2 else channel
        rows.append([f"H{n + 2000}", channel, kind, start, start + timedelta(r.choice([1, 1, 2, 3, 5])), r.choice([1, 1, 1, 2, 3]), price + r.randint(-6, 9) * 10, "已取消" if r.random() < 0.13 else "已离店"])
    return {"订单.csv": sheet("订单号,渠道,房型,入住日期,离店日期,间数,每晚房价,状态", rows)}


def _tea(r: Random) -> Files:
    """Some weights are in jin, or half kilograms. The table of prices still holds last year's."""
    rows = [[f"T{n + 1:03}", day(r, 60, date(2025, 3, 15)), r.choice(["云岭", "溪口", "竹坪", "石门"]), r.choices(["特级", "一级", "二级"], [2, 4, 5])[0], round(r.uniform(8, 70), 1), "斤" if r.random() < 0.15 else "公斤"] for n in range(220)]
    prices = [[2024, "特级", 150], [2024, "一级", 88], [2024, "二级", 46], [2025, "特级", 168], [2025, "一级", 96], [2025, "二级", 50]]
    return {"收购.csv": sheet("单号,日期,村,等级,重量,单位", rows), "价格.csv": sheet("年度,等级,每公斤价格", prices)}


def _chargers(r: Random) -> Files:
    """Some orders were uploaded twice, under a new serial number."""
    rows = []
    for n in range(240):
        site, kw = r.choice([("高铁站", 62), ("科技园", 38), ("体育馆", 46), ("老城区", 25)])
        minutes = r.randint(15, 95)
        kwh = round(kw * minutes / 60 * r.uniform(0.7, 1.1), 2)
        row = [f"E{n + 5000}", f"U{r.randint(100, 190)}", site, f"{day(r, 91, date(2025, 4, 1))} {r.randrange(24):02}:{r.randrange(60):02}", minutes, kwh, round(kwh * r.uniform(0.6, 1.1), 2), round(kwh * r.uniform(0.3, 0.5), 2)]
        rows += [row] * (2 if n % 19 == 12 else 1)
    return {"充电.csv": sheet("流水号,订单号,用户,站点,开始时间,时长_分钟,电量_度,电费,服务费", ([n + 1, *row] for n, row in enumerate(rows)))}


def _counties(r: Random) -> Files:
    """Each year has a line for the whole city among its counties."""
    sizes = {"青川县": (182, 41, 1.05), "临河区": (536, 68, 1.04), "白沙县": (97, 29, 1.1), "东湖区": (411, 43, 1.06), "松岭县": (143, 37, 1.03), "南浦县": (238, 52, 1.07)}
    rows = []
    for n in range(6):
        year = []
        for county, (gdp, people, growth) in sizes.items():
            made = gdp * growth**n * r.uniform(0.99, 1.01)
            year.append([2020 + n, county, round(made, 1), round(people * r.uniform(0.98, 1.02), 1), int(made * r.uniform(600, 900)), int(made * r.uniform(1100, 1700))])
        rows += [*year, [2020 + n, "全市", *(round(sum(row[i] for row in year), 1) for i in range(2, 6))]]
    return {"县区.csv": sheet("年份,地区,生产总值_亿元,常住人口_万人,财政收入_万元,财政支出_万元", rows)}


def _mice(r: Random) -> Files:
    """A mouse that left the study has a last weight of 0, and a note."""
    rows = []
    for n in range(96):
        group, gain, sugar = [("对照组", 9.5, 10.8), ("低剂量", 8.1, 9.7), ("中剂量", 6.4, 8.6), ("高剂量", 4.6, 7.4)][n % 4]
        first, left = round(r.gauss(22, 1.5), 1), n in (26, 43, 57, 71, 88)
        rows.append([f"M{n + 1:02}", group, "雌雄"[n // 4 % 2], first, 0 if left else round(first + r.gauss(gain, 1.4), 1), round(r.gauss(sugar + 1, 1.0), 1) if left else round(r.gauss(sugar, 1.1), 1), "中期采血后退出" if left else ""])
    return {"小鼠.csv": sheet("编号,组别,性别,初始体重_g,终末体重_g,中期血糖_mmol_L,备注", rows)}


def _loans(r: Random) -> Files:
    """Some balances are written in units of ten thousand, and some names of branches end in a space."""
    rows = []
    for n in range(200):
        lent = r.randint(4, 90) * 5000
        left = int(lent * r.uniform(0.2, 0.95)) // 100 * 100
        branch = r.choice(["城东", "城西", "江北", "新区"]) + (" " if r.random() < 0.08 else "")
        rows.append([f"L{n + 300}", branch, r.choice(["经营", "消费", "农业"]), lent, f"{left / 10000:g}万" if n % 13 == 8 else left, round(7.6 - lent / 150000 + r.uniform(-0.4, 0.4), 2), r.choices([0, 12, 30, 45, 90, 130], [70, 8, 5, 6, 4, 7])[0]])
    return {"贷款.csv": sheet("合同号,支行,用途,发放金额,余额,年利率_百分比,逾期天数", rows)}


FERRIES, BARLEY, CLAIMS = _ferries(Random(301)), _barley(Random(302)), _claims(Random(303))
FREIGHT, MUSEUM, WASTE = _freight(Random(304)), _museum(Random(305)), _waste(Random(306))
HOTEL, TEA, CHARGERS = _hotel(Random(307)), _tea(Random(308)), _chargers(Random(309))
COUNTIES, MICE, LOANS = _counties(Random(310)), _mice(Random(311)), _loans(Random(312))
