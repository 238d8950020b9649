"""Simulated inputs, drawn from the bench's seed."""

from random import Random

from benchmarks.speed.bench import Bench
from tests.support.items import pdf_of

_WORDS = [
    f"{a}{b}{c}" for a in "bdfgklmnprstvz" for b in ("a", "el", "in", "or", "us") for c in ("ta", "ner", "co")
]
_made: dict[tuple[str, int, int, int], bytes] = {}
"""Making a large workbook takes far longer than reading it."""


def shipments(bench: Bench, name: str, rows: int, month: int = 8) -> str:
    """A table of eight columns, in the format that its name says."""
    if (key := (name, rows, month, bench.seed)) in _made:
        (bench.files / name).write_bytes(_made[key])
        return name
    save = {
        "csv": f"df.to_csv({name!r}, index=False)",
        "xlsx": f"df.to_excel({name!r}, index=False)",
        "db": f"import sqlite3; df.to_sql('shipments', sqlite3.connect({name!r}), index=False)",
    }
    bench.plain(
        f"""
        import numpy as np, pandas as pd
        dice, n = np.random.default_rng({bench.seed * 100 + month}), {rows}
        df = pd.DataFrame({{
            'shipment': [f'S{month:02}-{{k:07}}' for k in range(n)],
            'shipped': pd.Timestamp(2026, {month}, 1) + pd.to_timedelta(dice.integers(0, 28, n), 'D'),
            'depot': dice.choice(['Leeds', 'Lyon', 'Porto', '宁波', 'Gdańsk'], n),
            'customer': [f'Customer {{k}}, Ltd' for k in dice.integers(0, n // 10 + 5, n)],
            'status': dice.choice(['Delivered', 'Returned'], n, p=[0.93, 0.07]),
            'parcels': dice.integers(1, 40, n),
            'weight': dice.gamma(2, 9, n).round(1),
            'charge': dice.lognormal(4, 0.6, n).round(2),
        }})
        """,
        save[name.rpartition(".")[2]],
    )
    _made[key] = (bench.files / name).read_bytes()
    return name


def sentences(bench: Bench, count: int) -> list[str]:
    dice = Random(bench.seed)
    return [" ".join(dice.choices(_WORDS, k=12)).capitalize() + "." for _ in range(count)]


def pdf(lines: list[str]) -> bytes:
    return pdf_of(*(lines[start : start + 40] for start in range(0, len(lines), 40)))


def table_in_markdown(bench: Bench, rows: int) -> str:
    dice = Random(bench.seed)
    body = (
        f"| Store {n} | {dice.choice(_WORDS)} | {dice.randint(900, 99_000):,} | {dice.random():.1%} |"
        for n in range(rows)
    )
    return "\n".join(["| Store | Town | Sales | Margin |", "|---|---|---|---|", *body])


def review(bench: Bench, sections: int, title: str = "Regional review") -> str:
    """Each section has two paragraphs, a chart and a table of twelve rows."""
    dice, said, parts = Random(bench.seed), iter(sentences(bench, 8 * sections)), [f"# {title}"]
    for section in range(1, sections + 1):
        bars = (f"| Store {n} | {dice.randint(900, 99_000)} |" for n in range(6))
        parts += [f"## Region {section}", *(" ".join(next(said) for _ in range(4)) for _ in range(2))]
        parts += ["\n".join(["```chart", "title: Sales by store", "| Store | Sales |", *bars, "```"])]
        parts += [table_in_markdown(bench, 12)]
    return "\n\n".join(parts)


def project(bench: Bench, files: int) -> str:
    lines = sentences(bench, 2000)
    for number in range(files):
        (path := bench.files / f"project/part{number // 50}/module{number}.py").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text("".join(f"# {number} {line}\n" for line in lines[number % 1950 :][:50]))
    return "project"
