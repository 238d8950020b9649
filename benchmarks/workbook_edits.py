"""Edits one cell in each workbook of a folder, and checks that nothing else was lost.

python benchmarks/workbook_edits.py FOLDER
"""

import asyncio
import io
import json
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from milepost.config.sandbox import SandboxSettings
from milepost.guest.documents import inventory
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSpec

READ_BACK = """python - <<'PY'
import json, openpyxl, pandas, warnings
warnings.simplefilter("ignore")
name, sheet, cell = json.load(open("edit.json"))
row, column = openpyxl.utils.coordinate_to_tuple(cell)
print(pandas.read_excel(name, sheet, header=None, engine="openpyxl", nrows=row).iat[row - 1, column - 1])
PY"""


def parts(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


async def main(folder: Path) -> None:
    sound = []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        sandbox = open_sandbox(SandboxSpec(SandboxSettings(), work, Path(scratch, "state")))
        for path in sorted(folder.glob("*.xls[xm]")):
            cells = inventory.cells(old := path.read_bytes()) or {}
            numbers = [cell for cell, shown in cells.items() if shown[0].isdigit()] or list(cells)
            sheet, _, cell = numbers[len(numbers) // 3].rpartition("!")
            await sandbox.write(path.name, old)
            arguments, started = (
                {"path": path.name, "sheet": sheet, "cells": {cell: 40_000.5}},
                time.monotonic(),
            )
            answer = await sandbox.call("workbooks.edits", "edit", arguments, timeout=300)
            seconds, new = time.monotonic() - started, (work / path.name).read_bytes()
            before, after, now = parts(old), parts(new), inventory.cells(new) or {}
            changed = [each for each in cells | now if cells.get(each) != now.get(each)]
            # A sheet may differ only if one of its cells does, and a cell only if it is a formula.
            rewritten = [name for name in before | after if before.get(name) != after.get(name)]
            kept = len(rewritten) == len({each.rpartition("!")[0] for each in changed})
            kept &= sum(not cells[each].startswith("=") for each in changed) == 1 and not inventory.lost(
                old, new
            )
            await sandbox.write("edit.json", json.dumps([path.name, sheet, cell]).encode())
            read = (await sandbox.run(READ_BACK, timeout=300)).output.strip()
            sound.append(kept and read in ("40000.5", "2009-07-06 12:00:00"))
            verdict = "kept" if sound[-1] else f"FAULT {rewritten} {read[-200:]}"
            print(
                f"{path.name}: {verdict}; {len(changed)} cells; {seconds:.1f} s",
                *answer["text"].split("\n")[1:],
            )
        await sandbox.close()
    print(f"{sum(sound)} of {len(sound)} kept all else")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
