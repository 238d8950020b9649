import asyncio
import time
import uuid
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from google.protobuf.timestamp_pb2 import Timestamp
from temporalio import client as temporal
from temporalio.api.workflowservice.v1 import ListScheduleMatchingTimesRequest
from temporalio.service import RPCError

from milepost.features.fleet.calendars import spec_of
from milepost.features.fleet.connection import connect
from milepost.features.fleet.schedules import temporal_id
from milepost.features.schedules.book import Schedules
from milepost.features.schedules.firing import run_id
from milepost.features.schedules.timing import read_timing
from tests.support.fleet import Fleet
from tests.support.runs import done, service_of, wait_for
from tests.support.scripted import ScriptedServer
from tests.support.services import Postgres, Temporal

YEAR = datetime.now(UTC).year + 1
FIRST, LAST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (YEAR, YEAR + 1))


@pytest.fixture(scope="module")
def servers():
    with Postgres() as postgres, Temporal() as server:
        yield postgres, server


async def rings(server, spec):
    """When the real server would act on this, over a year."""
    client, name = await temporal.Client.connect(server.address), uuid.uuid4().hex
    action = temporal.ScheduleActionStartWorkflow("none", id=name, task_queue=name)
    await client.create_schedule(
        name, temporal.Schedule(action, spec, state=temporal.ScheduleState(paused=True))
    )
    request = ListScheduleMatchingTimesRequest(
        namespace=client.namespace,
        schedule_id=name,
        start_time=Timestamp(seconds=FIRST),
        end_time=Timestamp(seconds=LAST),
    )
    return [
        time.seconds
        for time in (await client.workflow_service.list_schedule_matching_times(request)).start_time
    ]


async def test_temporals_own_cron_would_lose_a_day_in_spring_and_be_late_in_autumn(servers):
    spec = temporal.ScheduleSpec(cron_expressions=["30 2 * 3,10 *"], time_zone_name="Europe/Berlin")
    times = [
        datetime.fromtimestamp(ring, ZoneInfo("Europe/Berlin")) for ring in await rings(servers[1], spec)
    ]
    assert len(times) == 30 + 31 and sum(time.fold for time in times) == 1


@pytest.mark.parametrize(
    "when",
    [
        {"cron": "0 9 * * *"},
        {"cron": "30 2 * * *"},
        {"cron": "*/15 1-3 * 3,10 0"},
        {"cron": "*/30 1-2 * 3,11 0", "zone": "America/New_York"},
        {"cron": "15 2 * * 7", "zone": "Australia/Lord_Howe"},
        {"cron": "0 0 * * *", "zone": "America/Santiago"},
        {"cron": "0 8 13 * 5"},
        {"cron": "0 8 LW * *"},
        {"cron": "0 8 * * 1#2"},
        {"every": "3d7s"},
        {"at": f"{YEAR}-06-01T09:00:30"},
    ],
    ids=str,
)
async def test_temporal_misses_no_occurrence_and_its_extra_rings_fire_nothing(servers, when):
    timing, expected = read_timing(FIRST, **{"zone": "Europe/Berlin"} | when), [FIRST]
    while (following := timing.after(expected[-1])) and following <= LAST:
        expected.append(following)
    fired = [FIRST]
    for ring in await rings(servers[1], spec_of(timing, time.time())):
        if timing.latest(fired[-1], ring):
            fired.append(ring)
    assert len(fired) > 1 and fired == expected


def test_a_fleet_with_no_worker_piles_up_no_runs_and_leaves_no_schedule_behind(servers, tmp_path):
    (tmp_path / "a.txt").write_text("7")
    with (
        ScriptedServer(lambda body: done()) as server,
        Fleet(tmp_path, *servers, takeover_seconds=30) as fleet,
    ):
        engine = fleet.engine(server)
        book = Schedules.of(service_of(engine))

        async def describe(name):
            try:
                return (
                    await (await connect(engine.settings.fleet))
                    .get_schedule_handle(temporal_id(name))
                    .describe()
                )
            except RPCError:
                return None

        often = book.add("Often", read_timing(time.time(), every="1s"), overlap="allow")
        soon = datetime.fromtimestamp(time.time() + 2, UTC).isoformat()
        once = book.add(
            "Once", read_timing(time.time(), at=soon), files=[tmp_path / "a.txt"], checks=["grep 7 a.txt"]
        )
        wait_for(lambda: asyncio.run(describe(often.id)).info.num_actions_skipped_overlap >= 2)
        fleet.add_worker()
        wait_for(lambda: book.get(often.id).runs, 120)
        book.pause(often.id)
        assert asyncio.run(describe(often.id)).schedule.state.paused
        wait_for(lambda: [run.verified for run in engine.store.runs(search="Once")] == [True], 120)
        backlog = {run_id(often.id, often.timing.start + second) for second in range(3)}
        assert not backlog & {run.id for run in engine.store.runs()}
        book.remove(often.id)
        wait_for(lambda: not any(asyncio.run(describe(schedule.id)) for schedule in (often, once)))
        assert book.get(once.id).status == "ended"
