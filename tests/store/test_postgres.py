"""What only the shared store has to survive: lost connections, frozen drivers and takeovers."""

import socket
import threading
from contextlib import closing, suppress

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.load import validate
from milepost.errors import MilepostError, UsageError
from milepost.events import Notice, RunStarted, RunStopped
from milepost.store.base import OwnershipLost, RunBusy, StoreUnavailable
from milepost.store.blobs import FolderBlobs
from milepost.store.opening import open_blobs, open_store
from milepost.store.placing import restore
from milepost.store.postgres import PostgresStore
from milepost.store.postgres_pool import Database
from milepost.store.s3 import S3Blobs
from milepost.store.snapshots import Snapshots
from milepost.store.sqlite import SqliteStore
from milepost.tools.base import tool
from tests.support.ports import free_port
from tests.support.runs import done, engine_for, milepost, wait_for
from tests.support.scripted import ScriptedServer, call
from tests.support.services import PASSWORD


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def shared(url):
    with closing(PostgresStore(Database(url))) as store:
        store.create("a", [RunStarted(goal="x")])
        yield store


class Cutter:
    """A relay that can drop a connection at its next COMMIT, before or after the server gets it."""

    def __init__(self, port):
        self.target, self.cut = port, None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, server = (
                    self.listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self.target)),
                )
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self.relay, args=ends, daemon=True).start()

    def relay(self, source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if self.cut and b"COMMIT" in data:
                    when, self.cut = self.cut, None
                    source.shutdown(socket.SHUT_RDWR)
                    sink.sendall(data if when == "after" else b"")
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_commit_that_gets_no_answer_is_neither_lost_nor_doubled(postgres, url, shared, when):
    with closing(Cutter(postgres.port)) as cutter:
        store = PostgresStore(Database(url.replace(f":{postgres.port}/", f":{cutter.port}/")))
        writer = store.claim("a")
        for write in (
            lambda: writer.append(Notice(text="once")),
            lambda: store.post("a", {"n": 1}),
            lambda: store.update_record("spend", "day", lambda old: {"n": (old or {"n": 0})["n"] + 1}),
        ):
            cutter.cut = when
            assert write() and cutter.cut is None
        store.close()
    assert (shared.summary("a").last_seq, len(shared.letters("a"))) == (2, 1)
    assert shared.record("spend", "day") == {"n": 1}


def test_a_restart_costs_no_claim_and_a_long_outage_is_not_a_failure_of_the_run(postgres, url, shared):
    writer = shared.claim("a")
    with closing(PostgresStore(Database(url, patience=0))) as impatient:
        postgres.crash()
        try:
            with pytest.raises(StoreUnavailable) as outage:
                impatient.summary("a")
        finally:
            postgres.start()
        assert isinstance(outage.value, OwnershipLost)
        assert writer.append(Notice(text="still mine")).seq == 2
        assert impatient.summary("a").status == "running"


def test_a_replaced_attempt_can_write_nothing_at_all(shared):
    letter = shared.post("a", {"kind": "stop"})
    stale = shared.take_over("a", 1)
    writer, fresh = stale.claim("a"), shared.take_over("a", 2)
    for act in (
        lambda: writer.append(Notice(text="late")),
        lambda: stale.update_record("spend", "day", lambda _: {"steps": 1}),
        lambda: stale.discard("a", letter),
        lambda: stale.letters("a"),
        lambda: shared.take_over("a", 1.5),
    ):
        with pytest.raises(OwnershipLost):
            act()
    stale.close()
    assert (shared.summary("a").status, len(fresh.letters("a")), shared.records("spend")) == (
        "running",
        1,
        {},
    )
    assert fresh.claim("a").append(Notice(text="mine")).seq == 2


def test_the_fleet_does_not_take_a_run_from_a_live_driver_outside_it(url, shared):
    other = PostgresStore(Database(url))
    writer = other.claim("a")
    with pytest.raises(RunBusy):
        shared.take_over("a", 1)
    other.close()
    wait_for(lambda: shared.summary("a").status == "interrupted")
    shared.take_over("a", 1).close()
    with pytest.raises(OwnershipLost):
        writer.append(Notice(text="late"))
    writer.release()


def test_a_process_frozen_in_a_write_does_not_block_everyones_budget(url, shared):
    inside, thawed = threading.Event(), threading.Event()

    def freeze(old):
        inside.set()
        thawed.wait()
        return {"n": (old or {"n": 0})["n"] + 1}

    with closing(PostgresStore(Database(url))) as other:
        frozen = threading.Thread(target=other.update_record, args=("spend", "day", freeze))
        frozen.start()
        inside.wait()
        try:
            assert shared.update_record("spend", "day", lambda old: old or {"n": 10}) == {"n": 10}
        finally:
            thawed.set()
            frozen.join()
    assert shared.record("spend", "day") == {"n": 11}


def test_a_newer_schema_is_refused(postgres, url, shared):
    postgres.query("INSERT INTO milepost_schema VALUES (99)", url)
    with pytest.raises(MilepostError, match="newer Milepost"):
        PostgresStore(Database(url))


def test_no_part_of_a_password_reaches_an_error(postgres, monkeypatch):
    def refuse(**options):
        raise psycopg.OperationalError(
            str([options.get(part) for part in ("host", "port", "dbname", "user")])
        )

    with pytest.raises(StoreUnavailable, match="authentication") as wrong:
        Database(postgres.url().replace(PASSWORD, "hunter2"))
    assert "hunter2" not in str(wrong.value)
    monkeypatch.setattr(psycopg, "connect", refuse)

    @given(
        st.lists(st.sampled_from([*"@/:%?#=&' [\\", "zq", "密"]), max_size=5),
        st.sampled_from(["postgresql", "pg"]),
    )
    def check(middle, scheme):
        with pytest.raises(MilepostError) as error:
            Database(f"{scheme}://me:zq{''.join(middle)}zq@127.0.0.1:1/runs")
        assert "zq" not in str(error.value)

    check()


@pytest.mark.parametrize(
    ("fleet", "advice"),
    [
        ({"temporal": "127.0.0.1:1"}, "database"),
        ({"database": "x"}, "storage"),
        ({"database": "x", "storage": "relative"}, "absolute"),
        ({"database": "x", "storage": "/not/mounted"}, "Mount"),
        ({"database_env": "UNSET_HERE", "storage": "/"}, "not set"),
    ],
)
def test_half_a_fleet_is_refused_with_the_fix(fleet, advice):
    with pytest.raises(UsageError, match=advice):
        settings = validate({"fleet": fleet}, "config")
        open_blobs(settings), open_store(settings)


def test_a_wrong_bucket_or_key_is_one_line(s3, monkeypatch):
    with pytest.raises(MilepostError, match="Check the bucket"):
        S3Blobs("s3://absent", s3.endpoint).get("0" * 64)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-dummy-key")
    with pytest.raises(MilepostError, match="credentials"):
        S3Blobs(s3.new_place(), s3.endpoint).put(b"x")


def test_migrating_twice_loses_and_doubles_nothing(url, s3, home, tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "销售.csv").write_text("1,2")
    tree = Snapshots(FolderBlobs(home / "blobs"), work).take()
    place = s3.new_place()
    (home / "config.toml").write_text(f'[fleet]\ndatabase = "{url}"\nstorage = "{place}"\n')
    with closing(SqliteStore(home)) as old, closing(PostgresStore(Database(url))) as new:
        old.create("done", [RunStarted(goal="x", owner="li"), RunStopped(status="done", verified=True)])
        for run in ("queued", "crashed", "live"):
            old.create(run, [RunStarted(goal=run)])
        old.claim("crashed").release()
        old.post("done", {"kind": "message", "text": "more"})
        old.update_record("spend", "day", lambda _: {"cost": 1})
        writer = old.claim("live")
        first = milepost("migrate")
        assert (first.code, "live was not copied" in first.err) == (1, True)
        writer.release()
        new.update_record("spend", "day", lambda _: {"cost": 2})
        assert milepost("migrate").code == 0
        assert new.runs() == old.runs()
        assert list(new.events("done")) == list(old.events("done"))
        assert (len(new.letters("done")), new.record("spend", "day")) == (1, {"cost": 2})
    restore(S3Blobs(place, s3.endpoint), tree, tmp_path / "back")
    assert (tmp_path / "back" / "销售.csv").read_text() == "1,2"


def test_a_server_that_is_down_is_one_line(home, tmp_path):
    url = f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/runs"
    (home / "config.toml").write_text(f'[fleet]\ndatabase = "{url}"\nstorage = "{tmp_path}"\n')
    result = milepost("runs")
    assert (result.code, result.err.count("\n"), PASSWORD in result.err) == (1, 1, False)


def test_a_flush_waits_for_the_disk_even_where_commits_do_not(url):
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f'ALTER DATABASE "{admin.info.dbname}" SET synchronous_commit = off')
        with closing(PostgresStore(Database(url))) as store:
            store.create("a", [RunStarted(goal="x")])
            writer = store.claim("a")
            for _ in range(5):
                writer.append(Notice(text="about to act"))
                (logged,) = admin.execute("SELECT pg_current_wal_insert_lsn()").fetchone()
                writer.flush()
                assert admin.execute("SELECT pg_current_wal_flush_lsn() >= %s::pg_lsn", (logged,)).fetchone()[
                    0
                ]


@pytest.mark.parametrize("traits", [{}, {"risk": "high", "resumable": True}], ids=["outside", "high"])
async def test_a_call_that_cannot_be_taken_back_runs_only_once_its_record_is_on_the_disk(
    url, tmp_path, traits
):
    logged, on_disk = [], []

    def note(event):
        if event.type == "tool_started":
            logged.append(admin.execute("SELECT pg_current_wal_insert_lsn()").fetchone())

    @tool(**traits)
    def send_invoice(number: int) -> str:
        """Send it."""
        on_disk.extend(
            admin.execute("SELECT pg_current_wal_flush_lsn() >= %s::pg_lsn", logged[-1]).fetchone()
        )
        return "Sent"

    script = [*(call("send_invoice", number=number) for number in range(3)), done()]
    with psycopg.connect(url, autocommit=True) as admin, ScriptedServer(script) as server:
        admin.execute(f'ALTER DATABASE "{admin.info.dbname}" SET synchronous_commit = off')
        fleet = {"database": url, "storage": str(tmp_path)}
        engine = engine_for(server, [send_invoice], plan={"enabled": False}, fleet=fleet)
        with closing(engine.store):
            await engine.advance(engine.create("Go"), listener=note)
    assert on_disk == [True] * 3
