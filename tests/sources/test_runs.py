"""Sources in whole runs: the audit, the receipt, approvals, and the password."""

import json
import zipfile

import pytest

from milepost.events import InputAnswered
from tests.sources.conftest import on
from tests.support import contributing
from tests.support.runs import done, engine_for, last_text, milepost, model_options, of_type, shell, text_of
from tests.support.scripted import ScriptedServer, call
from tests.support.services import PASSWORD

pytestmark = pytest.mark.xdist_group("sources")
QUERY = "SELECT id AS sale_number, amount FROM orders WHERE day >= :start"
TOTAL = "import pandas as pd\nprint(pd.read_parquet('sales.parquet').amount.sum())"
DELETE = call("sql", source="shop", query="DELETE FROM orders WHERE id = :id", parameters={"id": 1})


@on("postgres")
def test_the_auditor_asks_for_itself_the_receipt_cites_the_query_and_the_password_is_nowhere(
    database, home, tmp_path
):
    actor = [
        call("sql", source="shop", query="SELECT nothing"),
        shell("env; cat /proc/*/cmdline /proc/*/environ | tr -d '0-9\\0' | head -c 8000"),
        call("sql", source="shop", query="SELECT count(*) AS looked_at FROM orders"),
        call("sql", source="shop", query=QUERY, parameters={"start": "2026-09-01"}, save_as="sales.parquet"),
        call("python", code=TOTAL),
        done("September's sales come to 2,445.85."),
    ]
    auditor = [
        DELETE,
        call("sql", source="shop", query="SELECT * FROM orders WHERE day > '2026-08-31'", save_as="mine.csv"),
        shell("ls -R; cat fetched-pages/*"),
        call("python", code="import pandas as pd\nvalues = {'A': pd.read_csv('mine.csv').amount.sum()}"),
        call("submit", variable="values"),
    ]
    audited = []

    def model(request):
        if "You are the auditor" in request["messages"][0]["content"]:
            audited.append(request)
            return auditor.pop(0)
        return actor.pop(0) if actor else call("report_faults", faults=[])

    said = [milepost("source", "add", "shop", database.url, "--writable")]
    said += [milepost("source", "list"), milepost("source", "test", "shop")]
    with ScriptedServer(model, plays_examiners=True) as server:
        options = [*model_options(server), "--no-plan", "--source", "shop", "--json"]
        said.append(ran := milepost("run", "What do September's sales come to?", *options))
    stopped = ran.events[-1]
    assert [each.code for each in said] == [0] * 4 and stopped["verdict"] == "verified", stopped["proof"]
    (cited,) = [line for line in stopped["proof"]["established"] if line.startswith("sales.parquet")]
    assert QUERY in cited and "2026-09-01" in cited and stopped["time"][:4] in cited
    seen = json.dumps(audited)
    assert "PRIMARY KEY (id)" in text_of(audited[0]) and database.count() == 4
    assert not any(part in seen for part in ("sale_number", "looked_at", "sales.parquet"))
    assert not list(home.rglob("workspace/mine.csv"))

    said.append(milepost("export", "last", "-o", tmp_path / "run.zip"))
    assert said[-1].code == 0, said[-1].err
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        exported = b"".join(map(bundle.read, bundle.namelist()))
    assert b"PAR1" not in exported and b"1200.25" not in exported
    stored = [f.read_bytes() for f in home.rglob("*") if f.is_file() and f.parent != home / "keys"]
    texts = [json.dumps(server.requests), *(each.out + each.err for each in said)]
    assert not any(PASSWORD.encode() in each for each in [exported, *stored, *map(str.encode, texts)])


async def run(script, answers=(), **settings):
    asked, answers = [], list(answers)

    async def person(request):
        asked.append(request)
        return InputAnswered(request=request.request, **answers.pop(0))

    with ScriptedServer([*script, done()]) as server:
        base = {"sources": ["shop"], "plan": {"enabled": False}, "proof": {"audit": "never"}}
        engine = engine_for(server, **base | {"approve": "risky"} | settings)
        try:
            await engine.advance(name := engine.create("Tidy up"), person=person)
            return asked, of_type(engine, name, "tool_finished")
        finally:
            engine.close()


@on("mariadb")
async def test_each_write_is_shown_even_after_a_yes_to_later_calls_and_a_query_is_not(database):
    database.add(writable=True)
    read = call("call_tool", name="sql", arguments={"source": "shop", "query": "SELECT 1"})
    drop = call("call_tool", name="sql", arguments={"source": "shop", "query": "DROP TABLE orders"})
    asked, results = await run([read, DELETE, drop], [{"next_calls": 5}, {"approved": False}])
    assert ["DELETE" in str(asked[0].arguments), "DROP" in str(asked[1].arguments)] == [True, True]
    assert [each.outcome for each in results[:3]] == ["ok", "ok", "denied"] and database.count() == 3


@on("sqlite")
@pytest.mark.parametrize(("writable", "approve"), [(True, "never"), (False, "always")])
async def test_nothing_is_written_with_nobody_asked_or_to_a_read_only_source(database, writable, approve):
    database.add(writable=writable)
    _, results = await run([DELETE], [{}], approve=approve)
    assert results[0].outcome == "error" and database.count() == 4


def test_a_run_does_not_start_with_a_source_that_is_not_there():
    with ScriptedServer([]) as server:
        ran = milepost("run", "Count", "--source", "shpo", *model_options(server))
    assert ran.code == 2 and "no source named shpo" in ran.err


def test_the_example_kind_of_source_is_asked(tmp_path, monkeypatch):
    contributing.install(tmp_path, "glossary")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert milepost("source", "add", "terms", "terms://here").code == 0
    with ScriptedServer([call("sql", source="terms", query="ARR"), done()]) as server:
        milepost("run", "ARR?", "--source", "terms", "--no-plan", "--audit", "never", *model_options(server))
    assert "annual recurring revenue" in last_text(server.requests[1])
