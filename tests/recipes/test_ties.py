"""The auditor's program typed what was true of the saved month. Its values dispute only what they are about."""

import shutil
from itertools import cycle

import pytest

from milepost.features.recipes.shelf import Shelf
from tests.recipes.kitchen import put, python, repeat
from tests.recipes.office_jobs import audited, doubts, play, save
from tests.support.runs import done

LOAD = "import csv\nraw = [tuple(r.values()) for r in csv.DictReader(open('august.csv'))]\n"
WORK = (
    "rows = list(dict.fromkeys(raw))\nsums, peaks = {}, {}\n"
    "for _, region, status, amount in (r for r in rows if r[2] != 'Void'):\n"
    "    sums[region] = sums.get(region, 0) + int(amount)\n"
    "    peaks[region] = max(peaks.get(region, 0), int(amount))\n"
    "ranked = sorted(sums, key=sums.get, reverse=True)\ntop, total = ranked[0], sum(sums.values())\n"
    "void = sum(int(r[3]) for r in rows if r[2] == 'Void')\n"
    "table = '\\n'.join(f'| {name} | {sums[name]:,} |' for name in ranked)\n"
    "open('report.md', 'w').write(\n"
    "    f'{top} leads with {sums[top]:,}.\\n\\nThe largest order of {top} was {peaks[top]:,}.\\n\\n'\n"
    "    f'| Region | Sales |\\n|---|--:|\\n{table}\\n\\n'\n"
    "    f'Cancelled orders came to {void:,}.\\n\\nIn all it is {total:,}.\\n')"
)
# It counts the void orders before it drops the rows that repeat.
AUDIT = (
    "paid = lambda *names: [int(r[3]) for r in set(raw) if r[2] == 'Paid' and (not names or r[1] in names)]\n"
    "values = dict(zip('ABCDEFG', [sum(paid('North')), max(paid('North')),\n"
    "    *(sum(paid(name)) for name in ('North', 'South', 'East')),\n"
    "    sum(int(r[3]) for r in raw if r[2] == 'Void'), sum(paid())]))"
)
CHECK = (
    "python - <<'P'\n" + LOAD + "total = sum(int(r[3]) for r in set(raw) if r[2] == 'Paid')\n"
    "assert f'{total:,}' in open('report.md').read()\nP"
)


def month(*regions, again=0):
    """The first region leads. Order 5 is void, and order `again` is there twice."""
    rows = [
        f"A{n:03},{region},{'Void' if n == 5 else 'Paid'},{1900 - 430 * regions.index(region) + 7 * n}\n"
        for n, region in zip(range(12), cycle(regions))
    ]
    return "".join(["order,region,status,amount\n", *rows, rows[again]])


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    root = tmp_path_factory.mktemp("typed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILEPOST_HOME", str(root / "home"))
        files = [put(root, "august.csv", month("North", "South", "East"))]
        first = play(
            "Write report.md.", files, [python(LOAD + WORK), done("See report.md."), *audited(LOAD + AUDIT)]
        )
        saved, requests = save(first.run)
    assert first.verified and saved.verified and not requests, (doubts(first), saved.reason, doubts(saved))
    return root / "home"


@pytest.fixture
def run(typed, home, tmp_path):
    shutil.copytree(typed / "recipes", home / "recipes")

    def on(text, edit=("", ""), **inputs):
        script = Shelf().folder_of("sales") / "script.py"
        script.write_text(script.read_text().replace(*edit))
        result = repeat(put(tmp_path, "august.csv", text), repair=False, **inputs)[0]
        assert result.status == "done", result.reason
        return result, [figure.status for figure in result.proof.figures if figure.file]

    return on


def test_a_new_leader_is_not_disputed_by_the_typed_one_and_is_confirmed_by_its_row(run):
    result, statuses = run(month("South", "East", "North"), checks=[CHECK])
    # No row has the leader's largest order, and a check of the total says nothing of it.
    assert result.verdict == "unchecked" and statuses == ["confirmed", "unchecked", *["confirmed"] * 5]


def test_a_new_row_is_not_disputed_by_another_rows_value(run):
    result, statuses = run(month("North", "Isles", "South", "East"))
    assert result.verdict == "unchecked" and statuses.count("unchecked") == 1, doubts(result)


def test_a_sum_that_was_equal_only_while_no_void_row_repeated_disputes_nothing(run):
    result, statuses = run(month("North", "South", "East", again=5))
    assert result.verdict == "unchecked" and statuses[-2:] == ["unchecked", "confirmed"], doubts(result)


@pytest.mark.parametrize(
    ("edit", "leaders"),
    [
        (("{peaks[top]:,}", "{peaks[top] + 9:,}"), ("North", "South", "East")),
        (("{sums[name]:,}", "{sums[name] + 9 * (name == ranked[1]):,}"), ("South", "East", "North")),
        (("{total:,}", "{total + 9:,}"), ("South", "Isles", "East", "North")),
    ],
    ids=["the same leader", "a row that has moved", "the total beside a new row"],
)
def test_a_wrong_figure_is_still_disputed_where_the_auditor_means_the_same(run, edit, leaders):
    result, statuses = run(month(*leaders), edit)
    assert result.verdict == "disputed" and statuses.count("disputed") == 1, doubts(result)


def test_an_auditor_that_finds_the_leader_disputes_a_new_one_and_its_typed_table_no_new_row(tmp_path):
    work = WORK.split("open(")[0] + (
        "open('report.md', 'w').write(f'{top} leads with {sums[top]:,}.\\n')\n"
        "open('by.csv', 'w').write('region,sales\\n' + ''.join(f'{n},{sums[n]}\\n' for n in ranked))"
    )
    audit = (
        "of = lambda name: sum(int(r[3]) for r in set(raw) if r[1:3] == (name, 'Paid'))\n"
        "values = {'D': max(of(r[1]) for r in raw)}\n"
        "open('by.csv', 'w').write('region,sales\\n' + ''.join(f'{n},{of(n)}\\n' for n in ('North', 'South', 'East')))"
    )
    files = [put(tmp_path, "august.csv", month("North", "South", "East"))]
    replies = [python(LOAD + work), done("See report.md and by.csv."), *audited(LOAD + audit)]
    first = play("Write report.md and by.csv.", files, replies)
    assert first.verified and save(first.run)[0].verified, doubts(first)
    later = put(tmp_path, "next.csv", month("South", "Isles", "East", "North"))
    assert repeat(later)[0].verdict == "unchecked"
    script = Shelf().folder_of("sales") / "script.py"
    script.write_text(script.read_text().replace("{sums[top]:,}", "{sums[top] + 9:,}"))
    assert repeat(later)[0].verdict == "disputed"
