"""Large files are stored in chunks, and callers cannot tell."""

import hashlib
import io
import json
import random
import time

import pytest

from milepost.errors import MilepostError
from milepost.store.base import Damaged
from milepost.store.blobs import FolderBlobs
from milepost.store.placing import restore
from milepost.store.snapshots import Snapshots
from milepost.store.trees import list_tree
from tests.support.folders import build, contents

DATA = random.Random(1).randbytes(4_000_000)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_appends_and_an_insertion_do_not_store_a_large_file_again(blobs, tmp_path):
    file = build(tmp_path / "work", {"log": random.Random(2).randbytes(20_000_000)}) / "log"
    snapshots = Snapshots(blobs, file.parent)
    first, original = snapshots.take(), file.read_bytes()
    for number in range(10):
        with file.open("ab") as log:
            log.write(b"line %d\n" % number)
        snapshots.take()
    file.write_bytes(b"heading\n" + file.read_bytes())
    entry = list_tree(blobs, snapshots.take())["log"]
    assert size_of(blobs.root) < 26_000_000
    assert (entry.digest, entry.size) == (hashlib.sha256(file.read_bytes()).hexdigest(), file.stat().st_size)
    restore(blobs, first, file.parent)
    assert file.read_bytes() == original


def test_a_chunked_file_reads_and_seeks_like_any_other(any_blobs):
    chance, plain = random.Random(3), io.BytesIO(DATA)
    with any_blobs.open(any_blobs.put(DATA)) as file:
        for _ in range(20):
            offset, length = chance.randrange(len(DATA) + 1000), chance.choice([1, 5000, 1_500_000, -1])
            assert file.seek(offset) == plain.seek(offset)
            assert (file.read(length), file.tell()) == (plain.read(length), plain.tell())
        assert (file.seek(-3, 2), file.read()) == (len(DATA) - 3, DATA[-3:])


def test_pruning_one_version_spares_the_chunks_of_another(any_blobs):
    old, new = any_blobs.put(DATA), any_blobs.put(DATA + b"more")
    assert any_blobs.prune((), time.time() - 600) == (0, 0)
    assert any_blobs.prune({new}, time.time() + 600)[0] == 2
    assert not any_blobs.has(old) and any_blobs.get(new) == DATA + b"more"
    assert any_blobs.prune((), time.time() + 600)[1] > len(DATA)


def test_a_lost_chunk_is_noticed_and_the_next_snapshot_mends_it(blobs, tmp_path):
    work = build(tmp_path / "work", {"big": DATA})
    digest = list_tree(blobs, Snapshots(blobs, work).take())["big"].digest
    next(blobs.root.glob("chunks/*/*")).unlink()
    with pytest.raises(Damaged):
        blobs.get(digest)
    Snapshots(blobs, work).take()
    assert blobs.get(digest) == DATA


@pytest.mark.parametrize(
    ("node", "complaint"),
    [({"v": 2}, "newer"), ({"v": 1, "chunks": [["../../milepost.db", 1]]}, "damaged"), ([], "damaged")],
)
def test_a_bad_chunk_list_is_a_clear_error(blobs, node, complaint):
    digest = blobs.put(DATA)
    next(blobs.root.glob("lists/*/*")).write_text(json.dumps(node))
    with pytest.raises(MilepostError, match=complaint):
        blobs.open(digest)


def test_a_large_file_that_was_stored_whole_opens_and_is_not_stored_again(tmp_path):
    digest = hashlib.sha256(DATA).hexdigest()
    blobs = FolderBlobs(build(tmp_path / "blobs", {digest[:2]: {digest[2:]: DATA}}))
    restore(blobs, Snapshots(blobs, build(tmp_path / "work", {"big": DATA})).take(), tmp_path / "copy")
    assert contents(tmp_path / "copy") == {"big": DATA} and size_of(blobs.root) < len(DATA) + 1000
