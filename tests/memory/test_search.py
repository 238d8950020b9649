import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config import Settings
from milepost.features.memory.notes import Memory
from milepost.features.memory.tools import recall
from milepost.search import embeddings, keywords
from milepost.search.ranking import rank
from tests.support.context import open_context

KEYWORDS_ONLY = Settings(memory={"embedding_model": ""})
SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"
TEXTS = [
    "每月的发票放在财务目录",
    "The servers are running late",
    "getUserName",
    "我家有只猫",
    "用ＰＤＦ导出",
    "Café",
]


def found(memory, query, **options):
    return [entry.text for entry in memory.search(query, **options).entries]


@pytest.fixture
def embedded():
    """Settings with a real model, which is downloaded once into the cache."""
    settings = Settings(memory={"embedding_model": SMALL_MODEL, "embedding_timeout": 120})
    embeddings.fetch(settings.memory)
    return settings


@pytest.mark.parametrize(
    ("query", "position"),
    [("发票", 0), ("发票在哪里？", 0), ("server runs", 1), ("user", 2), ("猫", 3), ("pdf", 4), ("cafe", 5)],
)
def test_short_chinese_words_and_english_inflections_are_not_missed(query, position):
    assert rank(query, TEXTS, KEYWORDS_ONLY).order == [position]


@given(st.text(), st.lists(st.text(), max_size=4))
def test_no_query_is_read_as_search_syntax(query, texts):
    order = rank(f'{query} AND "NEAR( * zebra', [*texts, "zebra"], KEYWORDS_ONLY).order
    assert len(texts) in order


def test_common_words_do_not_crowd_out_an_old_rare_match(monkeypatch):
    monkeypatch.setattr(keywords, "_MOST_SCORED", 20)
    texts = ["sales report for Oslo", *(f"sales report {n}" for n in range(100))]
    assert rank("Oslo sales report", texts, KEYWORDS_ONLY).order[0] == 0
    assert len(rank("sales report", texts, KEYWORDS_ONLY).order) == 10


def test_edits_additions_and_deletions_by_hand_are_noticed(memory):
    path = Path(memory.add("The port is closed").path)
    for folder in path.parents[:3]:
        os.utime(folder, (1, 1))
    assert found(memory, "closed")
    path.write_text(path.read_text().replace("closed", "opened"))
    assert (found(memory, "opened"), found(memory, "closed")) == (["The port is opened"], [])
    (path.parent.parent / "mine").mkdir()
    (path.parent.parent / "mine" / "a.md").write_bytes("报销流程".encode("gb18030"))
    assert found(memory, "报销") == ["报销流程"]
    shutil.rmtree(path.parent)
    assert found(memory, "port") == []


def test_a_damaged_index_loses_nothing(memory):
    memory.add("Invoices are in cents")
    assert found(memory, "invoice")
    (index,) = (memory.root / ".index").iterdir()
    index.write_bytes(b"not a database" * 100)
    assert found(memory, "invoice") == found(memory, "invoice") == ["Invoices are in cents"]
    assert index.read_bytes().startswith(b"SQLite")


def test_a_forgotten_entry_leaves_no_word_on_disk(memory):
    entry = memory.add("zanzibar")
    memory.add("Something else")
    assert found(memory, "zanzibar")
    memory.forget(entry.id)
    assert not [path for path in memory.root.rglob("*") if path.is_file() and b"anzibar" in path.read_bytes()]


def test_projects_and_accounts_do_not_see_each_other(memory, settings, project, tmp_path):
    memory.add("build with make", scope="project")
    memory.add("build at night")
    other = Memory("", tmp_path, settings)
    assert found(other, "build") == ["build at night"]
    assert len(found(other, "build", everywhere=True)) == len(found(memory, "build")) == 2
    assert found(Memory("ann", project, settings), "build", everywhere=True) == []


def test_embeddings_find_what_shares_no_word(embedded):
    texts = ["The automobile needs new tyres", "Invoices are paid on Fridays"]
    assert rank("car wheel repair", texts, KEYWORDS_ONLY).order == []
    assert rank("car wheel repair", texts, embedded).order == [0]
    memory = Memory("", None, embedded)
    path = Path(memory.add(texts[0]).path)
    assert memory.reindex()
    assert found(memory, "car wheel repair") == texts[:1]
    path.write_text(texts[1])
    assert found(memory, "car wheel repair") == []


def test_a_search_never_downloads_the_model(tmp_path, monkeypatch):
    monkeypatch.setenv("MILEPOST_CACHE", str(tmp_path / "cache"))
    memory = Memory("", None, Settings())
    memory.add("Invoices are in cents")
    result = memory.search("invoice")
    assert result.entries and "milepost memory index" in result.degraded
    assert not (tmp_path / "cache").exists()


async def test_one_embedder_timeout_is_said_aloud_and_heals_by_itself(embedded, tmp_path, monkeypatch):
    Memory("", None, embedded).add("The automobile needs new tyres")
    real, release, calls = embeddings._vectors, threading.Event(), []

    def hangs_once(name, texts):
        calls.append(texts)
        if len(calls) == 1:
            release.wait(120)
        return real(name, texts)

    monkeypatch.setattr(embeddings, "_vectors", hangs_once)
    try:
        async with open_context(
            tmp_path, memory={"embedding_model": SMALL_MODEL, "embedding_timeout": 0.2}
        ) as run:
            first = await run.use(recall, query="tyres")
            assert "automobile" in first.output and "timed out" in first.output
            assert "Keyword search only" in run.notices[0]
            run.settings = embedded
            second = await run.use(recall, query="car wheel repair")
            assert "automobile" in second.output and "Keyword" not in second.output
    finally:
        release.set()


def test_a_broken_model_folder_degrades_the_search(tmp_path):
    ranking = rank(
        "cafe", TEXTS, Settings(memory={"embedding_model": str(tmp_path), "embedding_timeout": 120})
    )
    assert ranking.order == [5] and "failed" in ranking.degraded
