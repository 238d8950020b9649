"""Databases that the releases really wrote, with the accounts `ann`, who made a run and was removed, and `bob`."""

import gzip
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from milepost.runs.accounts import Accounts
from milepost.store.postgres import PostgresStore
from milepost.store.postgres_pool import Database
from milepost.store.sqlite import SqliteStore
from tests.support.services import program

FIXTURES = Path(__file__).parents[1] / "fixtures"
WRITTEN = [
    "release-1/accounts-home.tar.gz",
    "release-1/accounts.sql.gz",
    "release-2/home.tar.gz",
    "release-2/accounts.sql.gz",
]


@pytest.mark.parametrize("written", WRITTEN)
def test_old_runs_are_searchable_and_a_removed_accounts_data_goes_to_no_new_holder(request, home, written):
    (home / "users/cy%2Ed").mkdir(parents=True)
    if written.endswith(".tar.gz"):
        with tarfile.open(FIXTURES / written) as archive:
            archive.extractall(home, filter="data")
        store = SqliteStore(home)
    else:
        url = request.getfixturevalue("postgres").new_database()
        dump = gzip.decompress((FIXTURES / written).read_bytes())
        subprocess.run([program("psql"), "-qv", "ON_ERROR_STOP=1", url], input=dump, check=True)
        store = PostgresStore(Database(url))
    with closing(store):
        assert [run.owner for run in store.runs(search="lyon CITY")] == ["ann"]
        accounts = Accounts(store)
        former = {name: accounts.former_owner(name) for name in ("ann", "bob", "cy.d", "new")}
        assert former == {"ann": "ann", "bob": None, "cy.d": "cy.d", "new": None}
        accounts.add("ann")
        assert accounts.owner("ann").startswith("ann~") and accounts.owner("bob") == "bob"
