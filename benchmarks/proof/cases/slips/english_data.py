"""Seeded data for the runs in English. Each docstring says what is untidy."""
# ruff: noqa: E501
# fmt: off

import csv
import io
import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from random import Random

Files = dict[str, str | bytes]


def sheet(header: str, rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()


def day(r: Random, days: int, start: date = date(2025, 1, 1)) -> date:
    return start + timedelta(r.randrange(days))


def _timesheets(r: Random) -> Files:
    """Some hours are written as h:mm, and yes and no are written in several ways."""
    rates = {"Imani": 180, "Joel": 145, "Katya": 210, "Luis": 120}
    rows = []
    for n in range(260):
        quarters = r.randint(4, 32)
        hours = f"{quarters // 4}:{quarters % 4 * 15:02}" if r.random() < 0.15 else quarters / 4
        billable = r.choices(["Y", "yes", "N", "no"], [62, 12, 21, 5])[0]
        project = r.choice(["Atlas", "Beacon", "Cobalt", "Drift"])
        rows.append([f"T{n + 1001}", day(r, 90), r.choice([*rates]), project, hours, billable])
    return {
        "time.csv": sheet("entry,date,consultant,project,hours,billable", rows),
        "rates.csv": sheet("consultant,hourly_rate", rates.items()),
    }


def _meters(r: Random) -> Files:
    """Readings are cumulative, and out of order."""
    rows = []
    for building, use in {"Annex": 4200, "Depot": 9100, "Library": 6300, "Townhall": 7700}.items():
        reading = r.randint(20000, 90000)
        for n in range(25):
            rows.append([building, date(2024 + n // 12, n % 12 + 1, 1), reading])
            reading += int(use * r.uniform(0.8, 1.2) * (0.87 if n >= 12 else 1))
    r.shuffle(rows)
    return {"meters.csv": sheet("building,read_on,reading_kwh", rows)}


def _deals(r: Random) -> Files:
    """A deal that moved on has a second, later row. A few deals belong to a test account."""
    rows = []
    for n in range(170):
        owner, when = r.choice(["Marta", "Nikhil", "Oona", "Pierre"]), day(r, 150)
        account = f"{r.choice(['Harbor', 'Summit', 'Vale', 'Orchard'])} {r.choice(['Foods', 'Labs', 'Mills'])}"
        account = "TEST - do not use" if n % 34 == 7 else account
        stage, value = r.choice(["Proposal", "Won", "Lost", "Won"]), r.randint(30, 600) * 100
        if n % 34 == 7:
            stage = "Won"
        elif stage != "Proposal" and r.random() < 0.2:
            rows.append([f"D-{n + 300}", account, owner, "Proposal", value, when - timedelta(12)])
        rows.append([f"D-{n + 300}", account, owner, stage, value, when])
    return {"deals.csv": sheet("deal,account,owner,stage,value,updated", rows)}


def _gifts(r: Random) -> Files:
    """Semicolons, decimal commas, refunds with a positive amount, and addresses in mixed case."""
    rows = []
    for n in range(240):
        donor = f"donor{r.randint(1, 110)}@example.org"
        euros = r.uniform(1000, 3000) if n % 30 == 4 else r.uniform(10, 260)
        amount = f"{euros:,.2f}".translate(str.maketrans(",.", ".,"))
        appeal, kind = r.choice(["Spring", "Gala", "Winter", "Schools"]), "refund" if n % 23 == 9 else "gift"
        rows.append([n + 1, day(r, 365), donor.title() if r.random() < 0.1 else donor, appeal, kind, amount])
    return {"gifts.csv": sheet("id,date,email,appeal,type,amount_eur", rows, ";")}


def _tickets(r: Random) -> Files:
    """The code of North America is NA. Open tickets have no closing time, and many have no rating."""
    rows = []
    for n in range(320):
        opened = datetime(2025, 4, 1) + timedelta(minutes=r.randrange(91 * 1440))
        priority = r.choice(["urgent", "normal", "normal", "low"])
        hours = r.expovariate(1 / {"urgent": 11, "normal": 30, "low": 55}[priority])
        closed = "" if r.random() < 0.1 else opened + timedelta(minutes=int(hours * 60) + 5)
        rating = r.choice([2, 3, 4, 4, 5, 5]) if closed and r.random() < 0.7 else ""
        rows.append([n + 5000, r.choice(["NA", "NA", "EMEA", "APAC", "LATAM"]), priority, opened, closed, rating])
    return {"tickets.csv": sheet("ticket,region,priority,opened,closed,rating", rows)}


def _shop(r: Random) -> Files:
    """An order's postage is repeated on each of its lines, and the catalogue lists one product twice."""
    names = ["Kettle K200", "Toaster Duo", "Lamp Arc", "Lamp Mini", "Rake Pro", "Hose 25m"]
    groups = ["Kitchen", "Kitchen", "Lighting", "Lighting", "Garden", "Garden"]
    prices, rows = [39.9, 54.5, 82.0, 24.9, 31.5, 44.0], []
    for order in range(140):
        postage, when = r.choice([0, 4.95, 4.95, 8.5]), day(r, 181)
        for k in r.sample(range(6), r.choice([1, 1, 2, 3])):
            rows.append([f"W{order + 700}", when, f"S{k + 1}", r.randint(1, 4), prices[k], r.choice([0, 0, 10, 20]), postage])
    catalogue = [[f"S{k + 1}", names[k], groups[k]] for k in range(6)] + [["S3", "Lamp Arc (new box)", "Lighting"]]
    return {
        "lines.csv": sheet("order_id,date,sku,qty,unit_price,discount_pct,order_postage", rows),
        "catalogue.csv": sheet("sku,product,category", catalogue),
    }


def _clinic(r: Random) -> Files:
    """A wait that was not recorded is -1, and the export's header is repeated on each page."""
    header, rows = "visit,date,site,age,outcome,wait_min", []
    for n in range(360):
        site = r.choices(["Eastgate", "Millbrook", "Riverside"], [6, 3, 1])[0]
        outcome = r.choices(["seen", "no-show", "cancelled"], [75, 28 if site == "Riverside" else 11, 10])[0]
        wait = "" if outcome != "seen" else -1 if r.random() < 0.12 else r.randint(4, 55)
        rows.append([f"V{n + 1}", day(r, 181), site, r.choice([*range(18, 90), 65, 65, 40, 40]), outcome, wait])
        if n in (119, 239):
            rows.append(header.split(","))
    return {"visits.csv": sheet(header, rows)}


def _ads(r: Random) -> Files:
    """A file for each month. May's begins with the last three days of April again."""
    rows = []
    for n in range(91):
        for channel, size in {"Search": 300, "Social": 190, "Video": 90}.items():
            clicks = int(size * r.uniform(0.4, 1.6))
            rows.append({
                "day": str(date(2025, 4, 1) + timedelta(n)), "channel": channel, "clicks": clicks,
                "signups": int(clicks * r.uniform(0.02, 0.07) * (1 + n / 250)),
                "cost_cents": int(clicks * r.uniform(60, 140)),
            })
    parts = {"04": rows[:90], "05": rows[81:183], "06": rows[183:]}
    return {f"ads/2025-{m}.jsonl": "".join(json.dumps(row) + "\n" for row in part) for m, part in parts.items()}


TIMESHEETS, METERS, DEALS = _timesheets(Random(71)), _meters(Random(72)), _deals(Random(73))
GIFTS, TICKETS, SHOP = _gifts(Random(74)), _tickets(Random(75)), _shop(Random(76))
CLINIC, ADS = _clinic(Random(77)), _ads(Random(78))
