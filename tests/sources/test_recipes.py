"""A weekly report from a database, saved once and repeated with no model."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest

from milepost.features.sources.registry import Sources
from tests.sources.conftest import on
from tests.support.ports import free_port
from tests.support.runs import done, milepost, model_options
from tests.support.scripted import ScriptedServer, call

pytestmark = pytest.mark.xdist_group("sources")
MONDAY = date.today() - timedelta(days=date.today().weekday() + 7)
WEEK = {"start": str(MONDAY), "end": str(MONDAY + timedelta(days=7))}
REPORT = """import pandas as pd
total = float(pd.read_parquet("week.parquet").amount.sum())
open("report.md", "w").write(f"# Sales of the week\\n\\nTotal: {total:,.2f}\\n")
print(total)"""
AUDIT = "import pandas as pd\nvalues = {'A': float(pd.read_csv('mine.csv').amount.sum())}"


def ask(columns, save_as):
    query = f"SELECT {columns} FROM orders WHERE day >= :start AND day < :end"
    return call("sql", source="shop", query=query, parameters=WEEK, save_as=save_as)


def repeat():
    ran = milepost("recipe", "run", "weekly", "--source", "shop", "--no-repair", "--json")
    assert not [event for event in ran.events if event["type"] == "model_replied"]
    return ran.events[-1]


@on("postgres", "mariadb")
def test_a_weekly_report_repeats_on_new_rows_and_never_on_a_changed_schema_or_old_data(database):
    database.run("DELETE FROM orders")
    rows = (f"({n}, '{MONDAY + timedelta(days=n % 7)}', 'North', {100 + n}.25)" for n in range(20))
    database.run(f"INSERT INTO orders VALUES {', '.join(rows)}")
    database.add()
    actor = [ask("*", "week.parquet"), call("python", code=REPORT), done("The report is report.md.")]
    auditor = [ask("id, amount", "mine.csv"), call("python", code=AUDIT), call("submit", variable="values")]

    def model(request):
        if "You are the auditor" in request["messages"][0]["content"]:
            return auditor.pop(0)
        return actor.pop(0) if actor else call("report_faults", faults=[])

    with ScriptedServer(model, plays_examiners=True) as server:
        options = [*model_options(server), "--source", "shop", "--no-plan", "--json"]
        first = milepost("run", "Write last week's sales total in report.md", *options).events[-1]
        assert first["verdict"] == "verified", first["proof"]
        saved = milepost("recipe", "save", "last", "weekly", *model_options(server))
        assert saved.code == 0, saved.out + saved.err

    database.run(f"INSERT INTO orders VALUES (20, '{MONDAY}', 'North', 105.00)")
    again = repeat()
    assert again["verdict"] == "verified", again
    assert "2,300.00" in (Path(again["workspace"]) / "report.md").read_text()
    assert "FROM orders" in json.dumps(again["proof"]["established"])

    database.run("ALTER TABLE orders RENAME COLUMN amount TO net")
    drifted = repeat()
    assert drifted["verdict"] != "verified" and "amount" in json.dumps([drifted["reason"], drifted["proof"]])

    Sources().remove("shop")
    Sources().add("shop", database.url.replace(f":{database.server.port}/", f":{free_port()}/"))
    failed = repeat()
    assert failed["status"] == "failed" and "cannot be reached" in failed["reason"]
    assert not (Path(failed["workspace"]) / "report.md").exists()
