"""Types each golden workbook's formulas in again through edit_workbook, and compares the values with Excel's.

python benchmarks/golden_formulas.py SPREADSHEETBENCH [ID...]
"""

import asyncio
import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec

# All formulas of the sheet with the most are taken out, with their values, and typed as Excel shows them.
RETYPE = r"""
import json, re, sys, time
from pathlib import Path
from milepost_guest.workbooks.book import Book
from milepost_guest.workbooks.dependencies import Dependencies
from milepost_guest.workbooks.edits import edit
from milepost_guest.workbooks.recalculation import VOLATILE, same
from milepost_guest.workbooks.references import address

def retype(path):
    book = Book(path.read_bytes())
    graph = Dependencies(book)
    by_the_clock = graph.reached(cell for cell, text in graph.formulas.items() if VOLATILE.search(text))
    sheet = max(book.sheets.values(), key=lambda each: len(each.formulas()))
    places = [p for p in sheet.formulas() if (sheet.name, p) not in by_the_clock and sheet.value(p) is not None]
    if not places:
        return None
    cells, wanted, arrays = {}, {}, sheet.arrays()
    for place in places:
        text = re.sub(r"_xl(?:fn|ws|pm)\.", "", sheet.formula(place))
        in_braces = place in arrays and not sheet.cells[place].get("cm")
        cells[str(arrays[place]) if in_braces else address(place)] = f"{{{text}}}" if in_braces else text
        wanted |= {at: sheet.value(at) for _, at in graph.filled_by((sheet.name, place))}
    sheet.spell_out_addresses()
    for place in wanted:
        sheet.put(place, None)
    Path("typed.xlsx").write_bytes(book.package.saved(1))
    started = time.monotonic()
    answer = edit(path="typed.xlsx", sheet=sheet.name, cells=cells)
    seconds, typed = time.monotonic() - started, Book(Path("typed.xlsx").read_bytes()).sheets[sheet.name]
    wrong = [place for place, value in wanted.items() if not same(typed.value(place), value)]
    told = "regional" in answer["text"] or all(typed.value(place) is None for place in wrong)
    example = wrong and [cells.get(address(wrong[0])), wanted[wrong[0]], typed.value(wrong[0]), answer["text"][-200:]]
    return ["right" if not wrong else "told" if told else "silent", seconds, example]

for path in sorted(Path("golden").iterdir()):
    if outcome := retype(path):
        print(json.dumps([path.stem, *outcome]), flush=True)
"""


async def main(folder: Path, only: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        spec = SandboxSpec(SandboxSettings(network="none"), Path(scratch, "work"), Path(scratch, "state"))
        sandbox = open_sandbox(spec)
        for path in folder.glob("spreadsheet/*/*golden.xlsx"):
            if not only or path.parent.name in only:
                await sandbox.write(f"golden/{path.parent.name}.xlsx", path.read_bytes())
        await sandbox.write("retype.py", RETYPE.encode())
        output = (await sandbox.run("python retype.py", timeout=1800, max_output=10**7)).output
        await sandbox.close()
    outcomes = [json.loads(line) for line in output.splitlines() if line.startswith("[")]
    print(*(line for line in output.splitlines() if '"right"' not in line), sep="\n")
    print(
        dict(Counter(each[1] for each in outcomes)),
        f"median {statistics.median(e[2] for e in outcomes):.2f} s",
    )


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
