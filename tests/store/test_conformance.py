"""What every Store and every Blobs must do."""

import hashlib
import io
import itertools
import threading
import types
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from milepost import events as ev
from milepost.errors import MilepostError, UsageError
from milepost.store.base import OwnershipLost, RunBusy, UnknownRun
from milepost.store.sql import PAGE

# Low surrogates are how Python holds the bytes of a file name that is not UTF-8.
TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("\0\udc80\udcff\\\"'%中😀\u2028"), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
SHARED = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
ids = (f"run{number}" for number in itertools.count())


def values_of(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return st.one_of(*map(values_of, arguments))
    if origin is tuple:
        return st.lists(values_of(arguments[0]), max_size=2).map(tuple)
    if origin is dict:
        return st.dictionaries(
            TEXT, JSON if arguments[1] is typing.Any else values_of(arguments[1]), max_size=2
        )
    if isinstance(kind, type) and issubclass(kind, ev.Value):
        hints = typing.get_type_hints(kind)
        return st.builds(
            kind, **{name: values_of(hints[name]) for name in kind.model_fields if name != "time"}
        )
    return {str: TEXT, float: st.floats(0, 1e9), typing.Any: JSON}.get(kind, st.from_type(kind))


def start(store, run="a", **fields):
    store.create(run, [ev.RunStarted(**{"goal": "count", **fields})])
    return run


def reply(**usage):
    return ev.ModelReplied(message=ev.Message(role="assistant"), usage=ev.Usage(**usage))


@pytest.mark.parametrize("kind", typing.get_args(ev.Event))
@settings(max_examples=12, suppress_health_check=SHARED)
@given(data=st.data())
def test_no_event_is_altered_by_storage(store, kind, data):
    event, goal, owner = data.draw(values_of(kind)), data.draw(TEXT), data.draw(TEXT)
    run = start(store, next(ids), goal=goal, owner=owner)
    writer = store.claim(run)
    stored = writer.append(event)
    writer.release()
    assert stored == event.model_copy(update={"run": run, "seq": 2, "time": stored.time})
    assert list(store.events(run, after=1)) == [stored]
    (found,) = store.runs(owner=owner, search=goal, limit=1)
    assert (found.id, found.goal, found.owner) == (run, goal, owner)


def test_paging_neither_drops_nor_repeats(store):
    last = 2 * PAGE + 1
    store.create("a", [ev.RunStarted(goal="x"), *[ev.Notice(text="n")] * (last - 1)])
    edges = st.sampled_from([0, PAGE - 1, PAGE, PAGE + 1, last, 10**30]) | st.integers(-2, last + 2)

    @given(edges, st.none() | edges)
    def check(after, upto):
        expected = [seq for seq in range(1, last + 1) if seq > after and (upto is None or seq <= upto)]
        assert [event.seq for event in store.events("a", after=after, upto=upto)] == expected

    check()


def test_a_failed_create_leaves_no_half_run(store):
    with pytest.raises(ValueError, match="serialize"):
        store.create("a", [ev.RunStarted(goal="x"), ev.RunResumed(settings={"bad": object()})])
    assert store.runs() == []


@pytest.mark.parametrize("run", ["a", "", "../b", "last", "b\n", "b" * 200])
def test_a_taken_or_unsafe_id_is_refused(store, run):
    start(store)
    with pytest.raises(UsageError):
        start(store, run, goal="other")
    assert [summary.goal for summary in store.runs()] == ["count"]


@pytest.mark.parametrize("run", ["b", "", "../a", "%", "_", "\0", "\udc80"])
def test_an_unknown_run_is_never_taken_for_an_empty_one(store, run):
    start(store)
    for ask in (store.summary, store.events, store.claim, store.delete, store.resolve):
        with pytest.raises(UnknownRun):
            ask(run)
    with pytest.raises(UnknownRun):
        store.post(run, {})


def test_status_follows_the_claim_and_the_log(store, open_store):
    onlooker = open_store()

    def seen():
        (summary,) = onlooker.runs()
        assert summary == onlooker.summary("a")
        return summary.status, summary.verified

    start(store)
    assert seen() == ("queued", False)
    writer = store.claim("a")
    assert seen() == ("running", False)
    writer.append(ev.RunStopped(status="done", verified=True))
    writer.append(ev.Notice(text="undone"))
    writer.release()
    store.claim("a").release()
    assert seen() == ("done", True)
    writer = store.claim("a")
    writer.append(ev.RunResumed())
    writer.release()
    assert seen() == ("interrupted", False)


def test_an_unknown_price_is_not_summed_as_zero(store):
    store.create(
        "a", [ev.RunStarted(goal="x"), reply(input_tokens=3, cost=0.5), reply(input_tokens=4, cost=1)]
    )
    assert store.summary("a").usage == ev.Usage(input_tokens=7, cost=1.5)
    writer = store.claim("a")
    writer.append(reply(output_tokens=1, cost=None))
    writer.release()
    assert store.summary("a").usage == ev.Usage(input_tokens=7, output_tokens=1, cost=None)


def test_a_run_never_has_two_writers(store, open_store):
    first = store.claim(start(store))
    for attempt in (store.claim, open_store().claim, store.delete):
        with pytest.raises(RunBusy):
            attempt("a")
    first.release()
    second = open_store().claim("a")
    first.release()
    with pytest.raises(OwnershipLost):
        first.append(ev.Notice(text="late"))
    assert store.summary("a").status == "running"
    assert second.append(ev.Notice(text="mine")).seq == 2
    second.release()


def test_watching_a_run_never_makes_a_claim_fail(store, open_store):
    start(store)
    done = threading.Event()

    def watch(onlooker):
        seen = set()
        while not done.is_set():
            seen.add(onlooker.summary("a").status)
        return seen

    with ThreadPoolExecutor() as pool:
        watchers = [pool.submit(watch, open_store()) for _ in range(2)]
        try:
            for _ in range(150):
                writer = store.claim("a")
                writer.append(ev.RunResumed())
                writer.append(ev.RunStopped(status="done"))
                writer.release()
        finally:
            done.set()
    assert "interrupted" not in set().union(*(watcher.result() for watcher in watchers))


def test_threads_leave_no_gaps_and_lose_no_updates(store, open_store):
    writer = store.claim(start(store))
    stores = [store, open_store()]

    def work(number):
        stores[number % 2].update_record("spend", "day", lambda old: {"n": (old or {"n": 0})["n"] + 1})
        return writer.append(ev.Notice(text="n")).seq

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(100))) == list(range(2, 102))
    writer.release()
    assert store.record("spend", "day") == {"n": 100}


@pytest.mark.parametrize(
    ("search", "expected"),
    [("%", ["a"]), ("_", ["b"]), ("' OR 1=1 --", []), ("销售", ["c"]), ("école", ["b"]), ("\\", [])],
)
def test_search_text_is_not_a_pattern(store, search, expected):
    for run, goal in {"a": "up 5%", "b": "ÉCOLE x_y", "c": "分析销售数据"}.items():
        start(store, run, goal=goal)
    assert [summary.id for summary in store.runs(search=search)] == expected


@pytest.mark.parametrize("search", ["MULLER", "müller 593692", "593,692", "５９３"])
def test_search_overlooks_accents_width_and_grouped_digits(store, search):
    start(store, "a", goal="Müller owes 593,692")
    assert [summary.id for summary in store.runs(search=search)] == ["a"]


def test_runs_are_searchable_by_their_files_and_answers(store):
    store.create(
        "a", [ev.RunStarted(goal="Total", files=("Q1.csv",)), ev.RunStopped(status="done", answer="里昂领先")]
    )
    assert store.runs(search="里昂 q1 TOTAL") and not store.runs(search="total paris")


def test_a_rewrite_changes_only_its_events_and_never_a_run_that_is_going(store):
    store.create("a", [ev.RunStarted(goal="x"), *(ev.Notice(text=f"秘密 {n}") for n in range(PAGE + 1))])
    found = list(store.holding(["秘密", "nowhere"]))
    assert len(found) == PAGE + 1
    writer = store.claim("a")
    with pytest.raises(RunBusy):
        store.rewrite("a", found)
    writer.release()
    store.rewrite("a", [event.model_copy(update={"text": ""}) for event in found[1:]])
    assert list(store.holding(["秘密"])) == found[:1]


def test_names_never_resolve_to_the_wrong_run(store):
    with pytest.raises(UnknownRun):
        store.resolve("last")
    for run in ("abc", "abcd", "aa"):
        start(store, run, owner=run)
    assert [store.resolve(name) for name in ("abc", "abcd", "last")] == ["abc", "abcd", "aa"]
    with pytest.raises(UsageError, match="more than one"):
        store.resolve("ab")
    assert [summary.id for summary in store.runs(limit=1, offset=1)] == ["abcd"]
    assert store.runs(owner="") == []


def test_letters_keep_their_order_and_die_with_their_run(store):
    start(store), start(store, "b")
    posted = [(store.post("a", {"n": number}), {"n": number}) for number in range(12)]
    store.discard("b", posted[1][0])
    store.discard("a", posted[0][0])
    assert store.letters("a") == posted[1:]
    store.delete("a")
    start(store)
    assert (store.letters("a"), len(list(store.events("a"))), store.summary("b").last_seq) == ([], 1, 1)


def test_a_failed_change_keeps_the_record(store):
    store.update_record("k", "键\0", lambda _: {"n": 1})
    with pytest.raises(KeyError):
        store.update_record("k", "键\0", lambda old: old["missing"])
    assert (store.records("k"), store.records("other")) == ({"键\0": {"n": 1}}, {})
    store.update_record("k", "键\0", lambda _: None)
    assert store.record("k", "键\0") is None


@pytest.mark.parametrize("size", [0, 3, 2_500_000])
def test_streamed_and_whole_blobs_agree(any_blobs, size):
    blobs = any_blobs
    data = b"x" * size
    digest = blobs.put_file(io.BytesIO(data + b"more"), size)
    assert digest == blobs.put(data) == blobs.put_file(io.BytesIO(data)) == hashlib.sha256(data).hexdigest()
    with blobs.open(digest) as file:
        assert file.read() == blobs.get(digest) == data
    assert [(info.digest, info.size) for info in blobs.listing()] == [(digest, size)]
    blobs.delete(digest), blobs.delete(digest)
    assert not blobs.has(digest)


@pytest.mark.parametrize("digest", ["0" * 64, "../milepost.db", ""])
def test_a_missing_blob_or_a_path_is_a_clear_error(any_blobs, digest):
    assert not any_blobs.has(digest)
    with pytest.raises(MilepostError):
        any_blobs.get(digest)
