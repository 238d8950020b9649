"""Which files and fields leave a run."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import re
import tarfile
import zipfile
import zlib
from typing import Literal

import pytest

from milepost import events
from milepost.config.load import validate
from milepost.engine.core import Engine
from milepost.errors import UsageError
from milepost.events import (
    Figure,
    Proof,
    RunStarted,
    RunStopped,
    SnapshotTaken,
    ToolFinished,
    ToolStarted,
)
from milepost.messages import coded, explain
from milepost.reports.export import export
from milepost.reports.leaving import contents, likeness
from milepost.reports.leaving.departure import Audience, Departure
from milepost.reports.leaving.fields import LISTED, sifted
from milepost.reports.leaving.masks import masks_in
from milepost.store.snapshots import Snapshots
from milepost.store.trees import list_tree

PASSWORD = "hunter2-Xq71-plum"
ENV = f"DB_PASSWORD={PASSWORD}\n".encode()
_random = random.Random(3)
HEADER = ("name", "team", "salary")
ROWS = [(f"Person{n}", ("Sales", "Ops", "研发")[n % 3], _random.randrange(3000, 9000)) for n in range(60)]
NOTEBOOK = b'{"cells": [{"outputs": []}], "nbformat": 4}'

WITHHELD = "[from memory, not shared]"


def table(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in (header, *rows)).encode()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, data in members.items():
            (info := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def workbook(rows):
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    cells = "".join(
        f'<c r="{column}{number}" t="inlineStr"><is><t>{value}</t></is></c>'
        for number, row in enumerate(rows, 1)
        for column, value in zip("ABCD", row, strict=False)
    )
    return zipped(
        {
            "xl/workbook.xml": f'<workbook {main} xmlns:r="{relations}"><sheet name="S" r:id="a"/></workbook>',
            "xl/_rels/workbook.xml.rels": '<R xmlns="x"><Relationship Id="a" Target="s.xml"/></R>',
            "xl/s.xml": f"<worksheet {main}><row>{cells}</row></worksheet>",
        }
    )


@pytest.fixture
def engine():
    yield (engine := Engine(validate({}, "test")))
    engine.store.close()


@pytest.fixture
def run(engine, tmp_path):
    """Logs the run `r`, which was handed some files and wrote others. None removes one."""

    def log(handed_in, written, *later, context="", goal="Go"):
        (folder := tmp_path / "work").mkdir()
        trees = []
        for files in (handed_in, written):
            for name, data in files.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).unlink() if data is None else (folder / name).write_bytes(data)
            trees.append(SnapshotTaken(tree=Snapshots(engine.blobs, folder).take()))
        engine.store.create("r", [RunStarted(goal=goal, context=context), *trees, *later])
        entries = list_tree(engine.blobs, trees[-1].tree)

        def reasons(**audience):
            departure = Departure(engine, "r", Audience(**audience))
            verdicts = {path: departure.file(path, e) for path, e in entries.items() if e.kind == "file"}
            return {
                path: departure.blobs.get(v.entry.digest) if v.entry else v.why
                for path, v in verdicts.items()
            }

        return reasons

    return log


def test_an_input_stays_one_however_it_is_changed_copied_or_named(run):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    copies = {
        "pay.csv": b"written anew",
        "added.txt": table([*ROWS, ("New", "Ops", 1)]),
        "sorted": table(sorted(ROWS, key=lambda row: row[2]), separator="\t").upper(),
        "wider.csv": table([(n, *row, row[2] * 12) for n, row in enumerate(ROWS)]),
        "head.csv": table(ROWS[:2]),
        "one-row": table([], ROWS[7]),
        "column": table([row[2:] for row in ROWS], HEADER[2:]),
        "records.json": json.dumps(records, indent=1, ensure_ascii=False).encode(),
        "page.html": "".join(f"<tr><td>{a}</td><td>{b}</td><td>{c}</td></tr>" for a, b, c in ROWS).encode(),
        "wide.txt": table().decode().encode("utf-16"),
        "book.dat": workbook([HEADER, *ROWS]),
        "appendix.md": "".join(f"Finding {n} is this.\n" for n in range(200)).encode() + table(ROWS[:25]),
        "encoded": base64.encodebytes(table()),
        "packed.png": zipped({"inner": tarred({"x": bz2.compress(table(ROWS[1:]))})}),
        "from-book.csv": table([("Kestrel", "Leeds", 71), ("Osprey", "York", 93)], ("bird", "town", "count")),
        "picture": b"\x89PNG a passport",
    }
    birds = [("bird", "town", "count"), ("Kestrel", "Leeds", 71), ("Osprey", "York", 93)]
    handed_in = {"pay.csv": table(), "b.xlsx": workbook(birds), "scans.tgz": tarred({"a": copies["picture"]})}
    assert set(run(handed_in, copies)().values()) == {"input"}


def test_a_result_that_names_some_of_an_inputs_values_is_no_copy(run):
    top = max(ROWS, key=lambda row: row[2])
    results = {
        "totals.csv": table([("all", "Sales", 120_400), ("all", "Ops", 118_020), ("all", "研发", 99_000)]),
        "largest": f"{top[2]}\n".encode(),
        "report.md": f"# Pay\n\nSales costs most.\n\nThe top earner:\n\n| {top[0]} | {top[1]} | {top[2]} |\n".encode(),
        "totals.xlsx": workbook([("team", "total"), ("Sales", 120_400), ("Ops", 118_020)]),
        "chart.png": b"\x89PNG\r\n\x1a\n\0",
        "all.zip": zipped({"a.txt": b"Sales costs most."}),
        "empty": b"",
    }
    assert run({"pay.csv": table()}, results)() == results | {"pay.csv": "input"}


CLAIMS = [
    (
        f"LP{7000 + n}",
        f"2026/9/{n % 28 + 1}",
        f"仓{'东西南北'[n % 4]}",
        f"C{n % 25:03}",
        f"{100 + n * 7.31:.2f}",
        "已付",
    )
    for n in range(300)
]
CARRIERS = [(f"C{n:03}", f"承运商{chr(0x4E00 + n)}物流有限公司", "华东", "陆运") for n in range(25)]
CLAIMED = {"claims.csv": table(CLAIMS, "abcdef"), "carriers.csv": table(CARRIERS, "ghij")}


def test_rows_do_not_slip_out_because_columns_were_rewritten_looked_up_or_dropped(run):
    some, names = CLAIMS[::10], {code: name for code, name, *_ in CARRIERS}
    made = {
        "cleaned": table([(a, 46300, c, names[d], e, f) for a, _, c, d, e, f in some]),
        "fewer.xlsx": workbook([HEADER, *((e, "x", "y", a) for a, _, _, _, e, _ in some)]),
        "no-amounts": table([(f, a, c) for a, _, c, _, _, f in some]),
        "no-ids": table([(c, "2026-09", e, f) for _, _, c, _, e, f in some]),
    }
    assert set(run(CLAIMED, made)().values()) == {"input"}


def test_a_long_summary_is_not_held_back_for_its_groups_names_or_largest_values(run):
    notes = [
        f"In the north the depot number {n} sold {4100 + n} of the crates that it had" for n in range(30)
    ]
    made = {
        "by-carrier": table([(*row[:2], 12, 90_000 + n) for n, row in enumerate(CARRIERS)]),
        "by-day": table([(row[1], 11, 80_000 + n) for n, row in enumerate(CLAIMS[:28])]),
        "largest": table([(row[3], 12, 70_000 + n, row[4]) for n, row in enumerate(CLAIMS[-25:])]),
        "digest": "".join(f"Crates: {4100 + n} (north, {n})\n" for n in range(30)).encode(),
    }
    leaves = run(CLAIMED | {"notes": "\n".join(notes).encode()}, made)()
    assert {name: leaves[name] for name in made} == made


def test_a_part_of_an_input_too_long_to_read_whole_is_known(run, monkeypatch):
    monkeypatch.setattr("milepost.reports.leaving.private_data.MOST_READ", likeness.MOST_READ // 400)
    rows = [(f"Person{n}", "Ops", 10_000 + 7 * n) for n in range(5000)]
    assert set(
        run(
            {"a": table(rows)},
            {
                "tail": table(rows[-3:]),
                "middle": table(rows[2001:2004], rows[2000]),
                "b": table(rows[::-1])[17:],
            },
        )().values()
    ) == {"input"}


def test_a_long_table_is_taken_for_a_copy_of_an_input_that_cannot_be_read(run):
    made = {"all.csv": table(), "totals.csv": table(ROWS[:3])}
    leaves = run({"pay.parquet": b"PAR1\0\0\x15\x04\xff\0PAR1"}, made)()
    assert leaves == {"pay.parquet": "input", "all.csv": "input", "totals.csv": made["totals.csv"]}


@pytest.mark.parametrize(
    "pack", [gzip.compress, lzma.compress, zlib.compress, lambda data: zipped({"a": data})]
)
def test_no_archive_carries_a_secret_out_even_with_the_inputs(run, pack):
    made = {"a": pack(ENV), "b": pack(tarred({"app/notes": PASSWORD.encode()})), "c": pack(b"Nothing here.")}
    made["d"] = pack(tarred({"app/.env": b"OTHER_TOKEN=never-in-the-workspace-7"}))
    leaves = run({".env": ENV}, made)(history=True, inputs=True, let_in=("a", "b", "d"))
    assert leaves == dict.fromkeys("abd", "secret") | {
        "c": made["c"],
        ".env": b"DB_PASSWORD=[secret removed]\n",
    }


def test_what_cannot_be_looked_into_is_left_out(run, monkeypatch):
    monkeypatch.setattr(contents, "_MOST_UNPACKED", 100_000)
    monkeypatch.setattr("milepost.reports.leaving.private_data._LARGEST_SEARCHED", 50_000)
    deep = b"x"
    for _ in range(8):
        deep = gzip.compress(deep)
    made = {
        "a.7z": b"7z\xbc\xaf\x27\x1c\0",
        "cut.zip": zipped({"a": b"1"})[:-9],
        "bomb": gzip.compress(bytes(200_000)),
        "deep": deep,
        "huge": b"a line\n" * 10_000,
        "inside.zip": zipped({"a.rar": b"Rar!\x1a\x07\0"}),
        "table.parquet": b"PAR1\0\0\x15\x04\xff\0PAR1",
    }
    leaves = run({"pay.csv": table()}, made)
    assert leaves() == dict.fromkeys(made, "unreadable") | {"pay.csv": "input"}
    assert leaves(let_in=("a.7z",))["a.7z"] == made["a.7z"]
    assert leaves(inputs=True)["table.parquet"] == made["table.parquet"]


def test_no_damage_to_an_archive_breaks_the_look():
    chance = random.Random(5)
    whole = [zipped({"a": table()}), tarred({"a": table()}), workbook(ROWS), lzma.compress(table())]
    whole.append(gzip.decompress(whole[1]))
    for _ in range(300):
        data = bytearray(chance.choice(whole))
        for _ in range(chance.randrange(1, 4)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        assert next(iter(list(contents.parts_of(bytes(data))))).data == data


def test_a_notebook_is_history_under_any_name(run):
    made = {"notebook-2.ipynb": NOTEBOOK, "log.txt": NOTEBOOK, "all.zip": zipped({"n": NOTEBOOK})}
    leaves = run({}, made)
    assert leaves() == dict.fromkeys(made, "notebook") and leaves(history=True) == made


def test_a_file_that_is_left_out_takes_its_copies_along(run, engine, tmp_path):
    made = {
        "d/draft": b"Not yet",
        "again": b"Not yet",
        "all.zip": zipped({"x": b"Not yet"}),
        "done": b"Ready",
    }
    assert run({}, made)(leave_out=("d",)) == dict.fromkeys(made, "chosen") | {"done": b"Ready"}
    with pytest.raises(UsageError, match="no file draft"):
        export(engine, "r", "bundle", tmp_path / "r.zip", leave_out=("draft",))


@pytest.mark.parametrize(
    ("note", "said", "left"),
    [
        ("The vault opens with heron-4471", "Use **Heron-4471**.", "Use **…**."),
        ("Ann is leaving us at the end of May", "So: ann is leaving us, at the end of May.", "So: …."),
        ("老王下个月要离开公司了", "注意：老王下个月要离开公司。", "注意：…。"),
        ("The year 2026 starts in April", "In April 2026 it starts.", "In April 2026 it starts."),
    ],
)
def test_what_an_answer_or_a_file_repeats_of_memory_is_masked(run, engine, note, said, left):
    made, left = {"a.md": said.encode(), "b.xlsx": workbook([(said,)])}, left.replace("…", WITHHELD)
    stop = RunStopped(status="done", answer=said, output={"said": said})
    leaves = run({}, made, stop, context=f"# Memory\n- fact: {note}\n")()
    assert leaves == {"a.md": left.encode(), "b.xlsx": "memory" if left != said else made["b.xlsx"]}
    shown = Departure(engine, "r", Audience()).event(stop)
    assert (shown.answer, shown.output) == (left, {"said": left})


def test_the_masks_of_a_chinese_run_are_chinese_wherever_the_encoding_allows(run, engine, tmp_path):
    key, french = "ghp_" + "a1" * 18, "Voilà, le code de la chambre forte, déjà changé, était "
    chinese = "这是本月的销售报告，保险柜的口令已经更换为"
    made = {
        "a.md": f"{chinese} heron-4471".encode("gb18030"),
        "b.txt": f"{french}heron-4471".encode("cp1252"),
    }
    step = ToolFinished(call="c1", name="shell", outcome="ok", output="rows")
    stop = RunStopped(status="done", answer=f"heron-4471，{key}，[secret removed]")
    left = run({"in.csv": table()}, made, step, stop, context="- fact: It is heron-4471", goal="汇总销售")()
    assert left["a.md"].decode("gb18030") == f"{chinese} [来自记忆，未分享]"
    assert left["b.txt"].decode("cp1252") == french + WITHHELD
    departure = Departure(engine, "r", Audience(history=True))
    assert departure.event(stop).answer == "[来自记忆，未分享]，[密钥已移除]，[密钥已移除]"
    assert departure.event(step).output == "[来自输入文件，未分享]"
    said = export(engine, "r", "bundle", tmp_path / "r.zip")
    assert [each.code for each in said[:2]] == ["bundle.masked_memory"] * 2


def test_a_figure_that_the_run_worked_out_again_is_not_taken_for_memory(run, engine):
    def step(call, command, output):
        return ToolStarted(call=call, name="shell", arguments={"command": command}), ToolFinished(
            call=call, name="shell", outcome="ok", output=output
        )

    steps = (*step("c1", "sum a", "48210"), *step("c2", "echo 77123", "77123"))
    run({}, {}, *steps, context="- fact: It was 48210\n- fact: The PIN is 77123")
    assert Departure(engine, "r", Audience()).text("48210, 77123") == f"48210, {WITHHELD}"


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("全部在2026年9月。", "全部在2026年9月。"),
        ("All in September 2026.", "All in September 2026."),
        ("One is for 2026 yuan.", "One is for … yuan."),
        ("Without LP7001 and LP7002.", "Without LP7001 and …."),
    ],
)
def test_a_dates_year_and_what_the_shared_report_shows_are_not_masked(run, engine, said, left):
    made = {"a.md": b"The largest is LP7001.", "b.md": b"Mind LP7002."}
    stop = RunStopped(status="done", files=tuple(made), proof=Proof(assumptions=(said,)))
    run(CLAIMED | {"title": "2026年9月理赔明细".encode()}, made, stop)
    shown = Departure(engine, "r", Audience(leave_out=("b.md",))).event(stop)
    assert shown.proof.assumptions == (left.replace("…", masks_in("en").input),)


def test_a_field_that_the_receipt_gains_stays_behind_until_it_is_listed():
    class NewFigure(Figure):
        rows: tuple[str, ...] = ()
        state: Literal["", "confirmed"] = ""

    class NewProof(Proof):
        claims: tuple[dict[str, str], ...] = ()

    NewFigure.__name__, NewProof.__name__ = "Figure", "Proof"
    figure = NewFigure(text="5", rows=("Ann,5",), state="confirmed")
    proof = NewProof(established=("Fine.",), figures=(figure,), claims=({"row": "Ann,5"},))
    shown = sifted(proof, lambda text, use: text, True)
    assert shown == NewProof(established=("Fine.",), figures=(NewFigure(text="5", state="confirmed"),))


def test_only_fields_that_exist_are_listed():
    for name, uses in LISTED.items():
        assert uses.keys() <= getattr(events, name).model_fields.keys()


def test_the_rows_behind_a_figure_leave_only_with_the_inputs(run, engine):
    figures = (
        Figure(text="5", origin="input", excerpt="Ann,5", calculation=0, status="confirmed"),
        Figure(text="4100", file="pay.csv"),
    )
    proof = Proof(headline="Forward it.", figures=figures, calculations=({"file": "pay.csv"},))
    run({"pay.csv": table()}, {}, stop := RunStopped(status="done", verdict="disputed", proof=proof))
    assert Departure(engine, "r", Audience(inputs=True)).event(stop) == stop
    shown = Departure(engine, "r", Audience(history=True)).event(stop)
    left = Proof(headline="Forward it.", figures=(Figure(text="5", origin="input", status="confirmed"),))
    assert (shown.verdict, shown.proof) == ("disputed", left)


def test_a_question_about_a_host_does_not_carry_out_what_was_to_be_sent(run, engine):
    sent = {"text": "Allow example.org?", "arguments": {"body": "Ann,Ops"}}
    asked = events.InputRequested(request="q", kind="approval", host="example.org", **sent)
    run({"pay.csv": b"Ann,Ops"}, {}, asked)
    shown = Departure(engine, "r", Audience(history=True)).event(asked)
    assert shown.host == "example.org" and "Ann" not in shown.model_dump_json()


def downloads_in(page):
    return [base64.b64decode(each) for each in re.findall(r'href="data:[^,]*,([^"]*)"', page)]


def test_a_reports_pictures_are_in_the_export_unless_they_stay_behind(run, engine, tmp_path):
    own, handed_in, unwanted, inline = (b"\x89PNG " + word * 9 for word in (b"a", b"b", b"c", b"d"))
    coded = {each: base64.b64encode(each).decode() for each in (own, handed_in, unwanted, inline)}
    written = {
        "图/a b.png": own,
        "copy.png": handed_in,
        "c.png": unwanted,
        "图/r.md": b"![A](a%20b.png) ![B](../b.png) ![B](../copy.png) ![C](../c.png) ![E](https://e.example/e.png)",
        "r.html": f'<p>Hi <img alt="D" src="data:image/png;base64,{coded[inline]}"><img src=b.png>'.encode(),
        "s.html": f'<p>Hi <img src="data:image/png;base64,{coded[handed_in]}">'.encode(),
    }
    run({"b.png": handed_in}, written)
    export(engine, "r", "html", target := tmp_path / "r.html", leave_out=("c.png",))
    page = target.read_text()
    page += str(downloads_in(page))
    assert f'{coded[own]}" alt="A">' in page and f'<img src="data:image/png;base64,{coded[inline]}"' in page
    assert coded[handed_in] not in page and coded[unwanted] not in page and 'src="http' not in page


def test_the_words_round_a_figure_do_not_carry_out_half_a_secret(run, engine):
    figures = (
        Figure(text="7", file="a.md", before="…Xq71-plum "),
        Figure(text="7", file="b.md", before="Of "),
    )
    written = {"a.md": f"{PASSWORD} 7".encode(), "b.md": b"Of 7"}
    run({".env": ENV}, written, RunStopped(status="done", proof=Proof(figures=figures)))
    left = Departure(engine, "r", Audience()).event(engine.state("r").stopped)
    assert [figure.before for figure in left.proof.figures] == ["", "Of "]


def test_a_chinese_export_gives_the_reason_for_a_stop_in_chinese(run, engine, tmp_path):
    run({}, {}, stop := RunStopped(status="failed", reason=coded("plan.empty")), goal="汇总销售")
    export(engine, "r", "html", page := tmp_path / "r.html")
    assert explain(stop.said, "zh").text in page.read_text() and stop.reason not in page.read_text()
