"""Writes the example's workbook of made-up sales. Needs openpyxl."""

import random
from datetime import date

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font

PRICES = {"龙井茶": 168.0, "普洱茶": 128.5, "铁观音": 96.0, "茉莉花茶": 58.8}

chance = random.Random(8)
orders = []
for number, day in enumerate(sorted(chance.choices(range(1, 32), k=120)), 1):
    region = chance.choices(["华东", "华南", "华北", "西南"], [4, 3, 2, 1])[0]
    product, units = chance.choice(list(PRICES)), chance.randint(2, 40)
    price = PRICES[product]
    orders.append(
        [f"{number:05}", date(2026, 8, day), region, product, units, price, round(units * price, 2)]
    )

book = Workbook()
sheet = book.active
sheet.title = "8月明细"
sheet.append(["2026年8月销售明细表"])
sheet.append(["单位：元"])
sheet.append(["订单号", "日期", "地区", "产品", "数量", "单价", "销售额"])
for order in orders:
    sheet.append(order)
sheet.append(["合计", None, None, None, sum(o[4] for o in orders), None, round(sum(o[6] for o in orders), 2)])
sheet.merge_cells("A1:G1")
sheet["A1"].font, sheet["A1"].alignment = Font(bold=True, size=14), Alignment(horizontal="center")
for column in "ABCDEFG":
    sheet.column_dimensions[column].width = 13
book.save("8月销售.xlsx")
