"""Items for for_each: small PDFs, and a scripted model that answers for each item that a request shows."""

import csv
import re
from pathlib import Path

from milepost.events import ToolCall
from tests.support.runs import last_text, tool_names
from tests.support.scripted import call

ITEM = re.compile(r'<item id="([^"]+)">(.*?)</item>', re.S)


def pdf_of(*pages):
    """Each page is a list of lines."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >> >>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for lines in pages:
        text = (
            "BT /F 9 Tf 40 800 Td 14 TL "
            + " ".join(f"<{line.encode('cp1252').hex()}> '" for line in lines)
            + " ET"
        )
        box = f"/MediaBox [0 0 595 842] /Resources {font}"
        objects.append(f"<< /Type /Page /Parent 2 0 R {box} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(text)} >>\nstream\n{text}\nendstream")
    body, places = "%PDF-1.4\n", []
    for number, each in enumerate(objects, 1):
        places.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    table = f"xref\n0 {size}\n0000000000 65535 f \n{''.join(places)}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return f"{body}{table}startxref\n{len(body)}\n%%EOF".encode()


def items_in(request):
    return ITEM.findall(last_text(request)) if tool_names(request) == ["give_items"] else []


def reading(answer, others=()):
    """`answer` gives an item's values, or its values and quotes. Other requests get `others` in turn."""
    others = iter(others)

    def entry(name, text):
        given = answer(text)
        values, quotes = given if isinstance(given, tuple) else (given, {})
        return {"id": name, "values": values, "quotes": quotes}

    def reply(request):
        items = items_in(request)
        return call("give_items", items=[entry(*item) for item in items]) if items else next(others)

    return reply


def arguments_for(items, properties, save_as="out.csv", rules=(), **more):
    schema = {"type": "object", "properties": properties} | ({"rules": list(rules)} if rules else {})
    return {"items": items, "instruction": "Read it.", "schema": schema, "save_as": save_as, **more}


def action(*given, **more):
    return ToolCall(id="", name="for_each", arguments=arguments_for(*given, **more))


def for_each(*given, **more):
    return call("call_tool", name="for_each", arguments=arguments_for(*given, **more))


def table_of(stop, name="out.csv"):
    with Path(stop.workspace, name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def folder_of(parent, files, name="docs"):
    (folder := parent / name).mkdir(exist_ok=True)
    for file, content in files.items():
        (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def comments(folder, texts):
    with (path := folder / "comments.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *((f"k{n}", text) for n, text in enumerate(texts))])
    return path
