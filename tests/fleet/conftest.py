from contextlib import ExitStack

import pytest

from tests.support.fleet import Fleet
from tests.support.services import Postgres, Temporal


@pytest.fixture(scope="session")
def servers():
    with Postgres() as postgres, Temporal() as temporal:
        yield postgres, temporal


@pytest.fixture
def new_fleet(servers, tmp_path):
    """A fleet with no workers yet."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Fleet(tmp_path, *servers, **settings))


@pytest.fixture(scope="session")
def fleet(servers, tmp_path_factory):
    """A fleet with one worker, for the tests that leave it in one piece."""
    with Fleet(tmp_path_factory.mktemp("fleet"), *servers, takeover_seconds=30) as fleet:
        fleet.add_worker()
        yield fleet
