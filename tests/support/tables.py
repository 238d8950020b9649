"""Inspects tables, and runs their load lines with real pandas in the sandbox."""

from milepost.tools.files import inspect_table
from tests.support.guest_python import run_python


async def load_all(context, files, **more):
    """Each file's inspection, and the columns that its line loads. None stands for a file already there."""
    results = {}
    for name, content in files.items():
        if content is not None:
            (context.workspace / name).write_bytes(content.encode() if isinstance(content, str) else content)
        results[name] = await context.use(inspect_table, path=name, **more)
        assert results[name].ok, results[name].output
    lines = {name: result.data["load"] for name, result in results.items()}
    frames = await run_python(
        context,
        f"""
        import json, warnings, pandas as pd
        warnings.filterwarnings('ignore', module='__main__')
        frames = {{}}
        for name, line in {lines!r}.items():
            try:
                exec(line)
            except Exception as error:
                raise SystemExit(f"{{line}}: {{error!r}}")
            frames[name] = {{c: [None if pd.isna(v) else v for v in df[c].tolist()] for c in df}}
        print(json.dumps(frames, default=lambda stamp: f"{{stamp:date %F}}"))
        """,
    )
    for name, frame in frames.items():
        assert len(next(iter(frame.values()))) == results[name].data["rows"], lines[name]
    return {name: result.output for name, result in results.items()}, frames


async def write_workbooks(context, books):
    """`books` maps a file's name to its sheets, and each sheet's name to its rows."""
    await run_python(
        context,
        f"""
        import openpyxl
        for name, sheets in {books!r}.items():
            book = openpyxl.Workbook()
            book.remove(book.active)
            for title, rows in sheets.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(name)
        """,
    )
