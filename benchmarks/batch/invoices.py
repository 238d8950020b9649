"""Simulated invoices in twelve layouts, thirty planted errors, and a scripted model that reads them.

python -m benchmarks.batch.invoices [--scanned N] [--quote-all] [--second-is-right]
"""

import argparse
import asyncio
import csv
import io
import json
import os
import random
import re
import tempfile
from datetime import date, timedelta
from pathlib import Path

from milepost.events import ToolCall
from milepost.models.base import estimate_tokens
from tests.support.items import ITEM, pdf_of
from tests.support.runs import engine_for, last_text
from tests.support.scripted import ScriptedServer, call

INSTRUCTION = "Give the invoice's number, its seller, its date of issue, its currency and its amounts."
SCHEMA = {
    "type": "object",
    "properties": {
        "number": {"type": "string"},
        "vendor": {"type": "string"},
        "date": {"type": "string", "format": "date"},
        "currency": {"enum": ["EUR", "USD", "GBP", "CHF"]},
        **{name: {"type": "number"} for name in ("net", "vat", "total")},
    },
}
SIGNS = {"EUR": "€", "USD": "$", "GBP": "£", "CHF": "CHF "}
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
FIRMS = "Alder Birch Cedar Dunmore Elmfield Farley Garnet Holt Ivory Juniper Kestrel Larch Morley Norcross"
GOODS = [
    "Printer paper A4",
    "Desk lamp",
    "Consulting, per hour",
    "Toner cartridge",
    "Cable set",
    "Office chair",
]
STYLES = {
    "point": str.maketrans("", ""),
    "comma": str.maketrans(",.", ".,"),
    "space": str.maketrans(",.", " ,"),
}
STYLES |= {"swiss": str.maketrans(",", "'"), "bare": str.maketrans("", "", ",")}
ENGLISH = ("Invoice no.", "Date", "Subtotal", "VAT", "Total")
# The currency, how digits, money and the date are written, the five labels, and how the totals are laid out.
LAYOUTS = [
    ("GBP", "point", "{sign}{n}", "%d/%m/%Y", ENGLISH, "lines"),
    (
        "USD",
        "point",
        "{sign}{n}",
        "%B %d, %Y",
        ("Invoice #", "Issued", "Net", "Sales tax", "Amount due"),
        "lines",
    ),
    (
        "EUR",
        "comma",
        "{n} {sign}",
        "%d.%m.%Y",
        ("Rechnung Nr.", "Datum", "Netto", "MwSt.", "Brutto"),
        "lines",
    ),
    (
        "EUR",
        "space",
        "{n} {code}",
        "%d/%m/%Y",
        ("Facture no", "Date", "Total HT", "TVA", "Total TTC"),
        "lines",
    ),
    (
        "CHF",
        "swiss",
        "{sign}{n}",
        "%d.%m.%y",
        ("Beleg", "vom", "Zwischensumme", "MWST", "Endbetrag"),
        "lines",
    ),
    ("USD", "bare", "{n}", "%m/%d/%Y", ENGLISH, "across"),
    ("EUR", "point", "{code} {n}", "%Y-%m-%d", ("Reference", "Tax point", "Goods", "Tax", "To pay"), "first"),
    ("GBP", "point", "{sign}{n}", "%d %B %Y", ENGLISH, "letter"),
    (
        "EUR",
        "comma",
        "{code} {n}",
        "german",
        ("Rechnungsnummer", "Ausgestellt am", "Summe", "USt", "Gesamt"),
        "across",
    ),
    ("USD", "point", "{code}{n}", "%d-%b-%Y", ("INV", "DATE", "SUB-TOTAL", "TAX", "BALANCE"), "dotted"),
    ("GBP", "bare", "{n} {code}", "%b %d %Y", ENGLISH, "first"),
    (
        "EUR",
        "space",
        "{sign} {n}",
        "%Y/%m/%d",
        ("Factuur", "Datum", "Excl. btw", "Btw", "Incl. btw"),
        "dotted",
    ),
]
TERMS = [
    "Payment is due within 30 days of the date of this invoice. Please quote the invoice number with your payment.",
    "Goods remain our property until they are paid for in full. Claims must be made in writing within 14 days.",
]
KINDS = ("another item", "currency", "passage", "sum")


def invoice(number, lot, *, wrong_sum=False):
    """Its lines of text, its true values, and a quotation for each."""
    code, style, money, day_form, labels, layout = LAYOUTS[number % len(LAYOUTS)]

    def digits(amount):
        return f"{amount:,.2f}".translate(STYLES[style])

    def priced(amount):
        return money.format(sign=SIGNS[code], code=code, n=digits(amount))

    day = date(2026, 1, 1) + timedelta(lot.randrange(270))
    german = f"{day.day}. {GERMAN.split()[day.month - 1]} {day.year}"
    written = german if day_form == "german" else day.strftime(day_form)
    goods = [
        (lot.choice(GOODS), lot.randint(1, 12), lot.randint(500, 90000) / 100)
        for _ in range(lot.randint(2, 8))
    ]
    net = round(sum(count * price for _, count, price in goods), 2)
    vat = round(net * lot.choice([0.07, 0.19, 0.2]), 2)
    total = round(net + vat + (lot.choice([-90, 9, 100]) if wrong_sum else 0), 2)
    vendor = f"{lot.choice(FIRMS.split())} {lot.choice(['Supplies Ltd', 'Trading GmbH', 'Office Inc.'])}"
    values = {"number": f"R{70000 + number * 7}", "vendor": vendor, "date": day.isoformat(), "currency": code}
    values |= {"net": net, "vat": vat, "total": total}
    amounts = dict(zip(labels[2:], map(priced, (net, vat, total)), strict=True))
    totals = {
        "across": ["   ".join(amounts) + f"   (all in {code})", "   ".join(amounts.values())],
        "letter": [
            "The goods come to {} before tax of {},".format(*amounts.values()),
            f"so please pay {priced(total)}.",
        ],
        "dotted": [f"{label} ........ {amount}" for label, amount in amounts.items()],
    }.get(layout, [f"{label}: {amount}" for label, amount in amounts.items()])
    head = [
        vendor,
        f"{lot.randint(1, 200)} Mill Road, Eastfield {lot.randint(10000, 99999)}",
        f"Tax ID {lot.randrange(10**9)}",
    ]
    head += [
        f"{labels[0]} {values['number']}",
        f"{labels[1]} {written}",
        "Bill to: Harbour Analytics, 4 Quay Street, Westport",
    ]
    table = ["Description   Qty   Unit price   Amount"]
    table += [f"{name}   {count}   {digits(price)}   {digits(count * price)}" for name, count, price in goods]
    foot = [f"Bank account {lot.randrange(10**18)}, sort code {lot.randrange(10**6)}", *TERMS]
    body = [*totals, *table] if layout == "first" else [*table, *totals]
    quotes = {
        "number": head[3],
        "vendor": vendor,
        "date": head[4],
        "currency": code if layout == "across" else priced(total),
    }
    return (
        [*head, *body, *foot],
        values,
        quotes | dict(zip(("net", "vat", "total"), amounts.values(), strict=True)),
    )


def scan_of(lines, lot):
    from PIL import Image, ImageDraw, ImageFont

    page, font = Image.new("L", (1400, 1100), 245), ImageFont.truetype("DejaVuSans.ttf", 22)
    ImageDraw.Draw(page).multiline_text((50, 50), "\n".join(lines), 30, font, spacing=18)
    page.rotate(lot.uniform(-1.5, 1.5), Image.BICUBIC, fillcolor=245).save(data := io.BytesIO(), "PDF")
    return data.getvalue()


class Pile:
    """A wrong sum is in the invoice itself. The other errors are the model's, and by default it makes them twice."""

    def __init__(
        self, folder, count=150, errors=30, scanned=0, seed=1, quote_all=False, second_is_right=False
    ):
        lot, self.quote_all, self.second_is_right = random.Random(seed), quote_all, second_is_right
        self.planted = {number: KINDS[at % 4] for at, number in enumerate(lot.sample(range(count), errors))}
        self.invoices = [invoice(n, lot, wrong_sum=self.planted.get(n) == "sum") for n in range(count)]
        self.texts, scans = {}, set(lot.sample(range(count), scanned))
        folder.mkdir()
        for number, (lines, _, _) in enumerate(self.invoices):
            (folder / f"{number:03}.pdf").write_bytes(
                scan_of(lines, lot) if number in scans else pdf_of(lines)
            )

    def __call__(self, request):
        return call("give_items", items=[self.entry(*item) for item in ITEM.findall(last_text(request))])

    def entry(self, name, text):
        number = (int(re.search(r"R ?(7\d{4})", text)[1]) - 70000) // 7
        _, values, quotes = self.invoices[number]
        kind = None if self.second_is_right and number in self.texts else self.planted.get(number)
        values, quotes, self.texts[number] = dict(values), dict(quotes) if self.quote_all else {}, text
        field = ("total", "date", "number", "net")[number % 4]
        if kind == "another item":
            _, theirs, their_quotes = self.invoices[number - 1]
            values[field] = theirs[field]
            quotes |= {field: their_quotes[field]} if number % 3 == 0 else {}
        elif kind == "currency":
            values["currency"] = "USD" if values["currency"] != "USD" else "EUR"
        elif kind == "passage":
            quotes[field] = f"As agreed by telephone: {values[field]}"
        return {"id": name, "values": values} | ({"quotes": quotes} if quotes else {})


def named_rows(sentences):
    return {int(number) for text in sentences for number in re.findall(r"\(invoices/(\d+)\.pdf\)", text)}


async def read(pile, folder, save_as="invoices.csv"):
    arguments = {"items": "invoices/*.pdf", "instruction": INSTRUCTION, "schema": SCHEMA, "save_as": save_as}
    with ScriptedServer(pile) as server:
        engine = engine_for(server)
        run = engine.create(
            "Read", files=[folder], action=ToolCall(id="", name="for_each", arguments=arguments)
        )
        stop = await engine.advance(run)
        engine.close()
    assert stop.status == "done", stop.reason
    return stop, server


def main():
    parser = argparse.ArgumentParser()
    for name, default in {"scanned": 8, "errors": 30, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--quote-all", action="store_true")
    parser.add_argument("--second-is-right", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MILEPOST_HOME"] = f"{scratch}/home"
        pile = Pile(folder := Path(scratch, "invoices"), **vars(parser.parse_args()))
        stop, server = asyncio.run(read(pile, folder))
        doubted = named_rows(doubt.text for doubt in stop.proof.doubts)
        named = doubted | named_rows(stop.proof.established)
        with Path(stop.workspace, "invoices.csv").open() as file:
            rows = list(csv.DictReader(file))
    own = sum(map(estimate_tokens, pile.texts.values()))
    print(
        f"{stop.verdict}: {server.count} requests, {stop.usage.input_tokens:,} + {stop.usage.output_tokens:,} tokens"
    )
    print(f"{stop.usage.tokens / own:.2f} times the {own:,} tokens of the invoices' text")
    print(
        f"Named: {len(named & {*pile.planted})} of {len(pile.planted)}, doubted {len(doubted & {*pile.planted})}"
    )
    print("Missed:", {number: kind for number, kind in pile.planted.items() if number not in named})
    print(
        "False alarms:",
        json.dumps({n: rows[n]["doubt"] for n in sorted(doubted - pile.planted.keys())}, indent=1),
    )


if __name__ == "__main__":
    main()
