import json
import os

from milepost.config import Settings
from milepost.engine.core import Engine
from milepost.runs.gc import collect


def test_gc_spares_whatever_a_record_of_any_kind_leads_to(home):
    engine = Engine(Settings())
    inner, litter = engine.blobs.put(b"a shared memory"), engine.blobs.put(b"litter")
    listed = engine.blobs.put(json.dumps({"memory/fact.md": inner}).encode())
    engine.store.update_record("anything", "key", lambda _: {"list": listed})
    for path in (home / "blobs").rglob("*"):
        os.utime(path, (0, 0))
    assert collect(engine) == (1, 6)
    assert [engine.blobs.has(digest) for digest in (inner, listed, litter)] == [True, True, False]
