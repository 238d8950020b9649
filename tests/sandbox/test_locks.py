"""A fresh machine gets the versions that the tests passed on."""

from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from milepost.guest import engines
from milepost.sandbox.environment import LOCK

HOST = Path(__file__).parents[2] / "requirements.lock"
WANTED = {LOCK: LOCK.with_suffix(".txt").read_text().split()} | {
    engines.lock(name): engine.packages for name, engine in engines.ENGINES.items() if not engine.from_debian
}


def pins(lock):
    found = map(Requirement, lock.read_text().splitlines())
    return {
        canonicalize_name(each.name): str(each.specifier).removeprefix("==")
        for each in found
        if not each.marker or each.marker.evaluate()
    }


@pytest.mark.parametrize("lock", WANTED, ids=lambda lock: lock.name)
def test_no_package_is_listed_without_being_locked(lock):
    locked = pins(lock)
    for wanted in map(Requirement, WANTED[lock]):
        assert wanted.specifier.contains(locked[canonicalize_name(wanted.name)]), "Run scripts/lock."


@pytest.mark.parametrize("lock", WANTED, ids=lambda lock: lock.name)
def test_locks_that_are_used_together_do_not_disagree(lock):
    own, beside = pins(lock), pins(HOST if lock == LOCK else LOCK)
    assert {name: beside.get(name, version) for name, version in own.items()} == own, "Run scripts/lock."
