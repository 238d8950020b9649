"""Searching handed-in documents, and citing them by page."""

from tests.support.items import folder_of, pdf_of
from tests.support.runs import done, engine_for, last_text
from tests.support.scripted import ScriptedServer, call

FILES = {
    "lease 2026.pdf": pdf_of(
        ["The rent is 4,200 a month."], ["Either side may end it with 90 days of written notice."]
    ),
    "合同.txt": "第一条\f乙方应支付违约金 5,000 元。",
    "torn.pdf": b"%PDF-1.4",
}


def search(query, **more):
    return call("call_tool", name="search_documents", arguments={"query": query, **more})


async def run(tmp_path, script):
    with ScriptedServer(script) as server:
        engine = engine_for(server, plan={"enabled": False}, proof={"audit": "never"})
        return await engine.advance(
            engine.create("What is agreed?", files=[folder_of(tmp_path, FILES)])
        ), server


async def test_passages_are_found_in_english_and_chinese_and_only_in_the_files_asked_for(tmp_path):
    _, server = await run(
        tmp_path, [search("notices"), search("违约金"), search("rent", documents="**/*.txt"), done()]
    )
    english, chinese, elsewhere = map(last_text, server.requests[1:])
    assert "[docs/lease 2026.pdf, p. 2]\nEither side" in english and "locked: docs/torn.pdf" in english
    assert "[docs/合同.txt, p. 2]" in chinese and "Nothing matches" in elsewhere


async def test_citations_by_page_hold_and_their_page_numbers_are_no_figures(tmp_path):
    answer = (
        "The rent is 4,200 [docs/lease 2026.pdf, p. 1]. "
        'It ends "with 90 days of written notice" (lease 2026.pdf, page 2).'
        "\n\n违约金为 5,000 元（合同.txt 第 2 页）。"
    )
    stop, _ = await run(tmp_path, [search("rent notice 违约金"), *[done(answer)] * 3])
    assert "The cited pages of your documents (3) hold" in " ".join(stop.proof.established)
    assert {figure.text for figure in stop.proof.figures} <= {"4,200", "90", "5,000"}


async def test_a_wrong_page_an_invented_passage_and_an_unknown_document_dispute_the_result(tmp_path):
    lines = {
        "The rent is 4,200 [docs/lease 2026.pdf, p. 2].": "4,200 in the answer is not on the page",
        'It says "the tenant pays for all repairs" [lease 2026.pdf, p. 1].': "the tenant pays for all repairs",
        'Pets are [banned](docs/lease%202026.pdf#page=1 "No pets").': '"No pets"',
        "It is signed [lease 2026.pdf, p. 9].": "#page=9 is cited",
        "It was renewed [annex.pdf, p. 1].": "annex.pdf#page=1 is cited",
    }
    stop, _ = await run(tmp_path, [search("rent"), *[done("\n\n".join(lines))] * 4])
    said = " ".join(doubt.text for doubt in stop.proof.doubts if doubt.disputes)
    assert [words for words in lines.values() if words not in said] == []
