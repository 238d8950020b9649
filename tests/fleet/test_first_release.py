"""A run that the first release left in progress on a fleet goes on with today's workers.

Commit 178fdd8 wrote the fixture: its database, its shared storage and the run's history in Temporal. Its
worker was killed in the run's second command, and then the user sent a message.
"""

import asyncio
import re
import subprocess
import tarfile

import pytest
from temporalio.client import WorkflowHistory
from temporalio.common import RawValue
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from milepost.features.fleet.connection import connect
from milepost.features.fleet.workflow import RunWorkflow, workflow_id
from milepost.store.trees import list_tree
from tests.support.fleet import settle
from tests.support.runs import done, shell, text_of
from tests.support.scripted import ScriptedServer
from tests.support.services import program
from tests.test_stored_formats import RELEASE

pytestmark = pytest.mark.xdist_group("fleet")


async def carry_over(history, fleet):
    """A server cannot import a history. So it is replayed, and then its start is sent again, byte for byte."""
    await Replayer(workflows=[RunWorkflow], workflow_runner=UnsandboxedWorkflowRunner()).replay_workflow(
        history
    )
    started = history.events[0].workflow_execution_started_event_attributes
    signal = history.events[1].workflow_execution_signaled_event_attributes
    client = await connect(fleet)
    await client.start_workflow(
        started.workflow_type.name,
        RawValue(started.input.payloads[0]),
        id=started.workflow_id,
        task_queue=fleet.queue,
        start_signal=signal.signal_name,
        start_signal_args=[RawValue(signal.input.payloads[0])],
    )


def test_a_run_in_progress_resumes_and_repeats_nothing(new_fleet):
    fleet = new_fleet()
    with tarfile.open(RELEASE / "fleet.tar.gz") as archive:
        archive.extractall(fleet.folder, filter="data")
    with ScriptedServer([shell("echo three >> log"), done("Logged")]) as server:
        dump = (fleet.folder / "database.sql").read_text()
        dump = re.sub(r"http://127\.0\.0\.1:\d+/v1", server.url, dump)
        subprocess.run(
            [program("psql"), "-qv", "ON_ERROR_STOP=1", fleet.database], input=dump.encode(), check=True
        )
        engine = fleet.engine(server)
        run = engine.store.resolve("last")
        history = WorkflowHistory.from_json(workflow_id(run), (fleet.folder / "history.json").read_text())
        asyncio.run(carry_over(history, engine.settings.fleet))
        fleet.add_worker()
        settle(engine, run)
    state = engine.state(run)
    assert (state.stopped.status, state.stopped.verified, state.stopped.answer) == ("done", True, "Logged")
    assert all(
        text in text_of(server.requests[0]) for text in ("outcome is unknown", "A letter in the inbox")
    )
    assert engine.blobs.get(list_tree(engine.blobs, state.tree)["log"].digest) == b"one\nthree\n"
