"""Nothing of the user's leaves by default, by any way out, and nothing stays after a delete."""

import asyncio
import io
import json
import zipfile

import pytest
from playwright.sync_api import expect

from milepost.config import Settings
from milepost.events import RunStopped, SnapshotTaken
from milepost.features.memory.notes import Memory
from milepost.interfaces.chat.service import chatting
from milepost.reports.leaving.contents import parts_of
from milepost.runs import gc
from milepost.store.snapshots import Snapshots
from tests.chat.servers import Receiver
from tests.reports.test_leaving import (
    ENV,
    HEADER,
    NOTEBOOK,
    PASSWORD,
    ROWS,
    downloads_in,
    table,
    tarred,
    workbook,
)
from tests.support.runs import done, shell, wait_for
from tests.support.scripted import ScriptedServer, call
from tests.web.person import Person
from tests.web.test_browser import sign_in
from tests.web.test_privacy import MARKER, holding_marker, link, start

IN_INPUT, IN_MEMORY = "osprey9902slate", "heron5530amber"
PAY = table([*ROWS, (IN_INPUT, "Ops", 4100)])


def unpacked(*contents):
    return b" ".join(part.data for data in contents for part in parts_of(data)).decode(errors="replace")


def all_of_a_link(served, run, **shows):
    base, visitor = link(served, run, **shows), served.client()
    last = served.store.summary(run).last_seq
    paths = [file["path"] for file in served.api.get(f"/api/v1/runs/{run}/files").json()]
    parts = ["", "/overview", "/entries?more=true", "/turns", "/files", "/archive", "/archive?at=2"]
    parts += [f"/{way}/{path}" for path in paths for way in ("files", "preview", "inline")]
    for event in served.store.events(run):
        parts += {
            "snapshot_taken": [f"/changes/{event.seq}"],
            "tool_finished": [f"/events/{event.seq}/output"],
        }.get(event.type, [])
    parts += [f"/figures/{last}/{number}" for number in range(6)]
    return unpacked(*(visitor.get(base + part, follow_redirects=True).content for part in parts))


def all_exports(served, run, **wishes):
    address = f"/api/v1/runs/{run}/export"
    replies = [served.api.get(address, params={"format": f, **wishes}) for f in ("html", "atif", "bundle")]
    assert {reply.status_code for reply in replies} == {200}
    return unpacked(*(reply.content for reply in replies), *downloads_in(replies[0].text))


def test_a_marker_in_an_input_a_secret_and_a_memory_is_in_nothing_that_leaves(serve, monkeypatch):
    Memory("", None, Settings()).add(f"The safe opens with {IN_MEMORY}")
    answer = f"The top pay is 4100, of 61 people. Try {IN_MEMORY} on the safe. See report.md."
    script = [
        shell(
            "tail -3 pay.csv; cat .env; cp pay.csv b; sort -r pay.csv > c.txt; cp .env d; echo A=1 >> .env"
        ),
        shell(
            "mkdir app; cp .env app; tar czf app.tgz app; tar czf e.tgz c.txt; tar cJf f.bin e.tgz app.tgz"
        ),
        call("python", code="print(open('pay.csv').read()[-99:].upper().lower(), open('d').read())"),
        call("edit_file", path="pay.csv", old=f"{IN_INPUT},Ops", new=f"{IN_INPUT},Sales"),
        call("recall", query="safe").but(reasoning=f"{IN_INPUT} and {IN_MEMORY}"),
        shell(f'grep {IN_INPUT} b > g; echo "61 people. $(cut -d= -f2 d), {IN_MEMORY}" > report.md'),
        *[done(answer)] * 3,
    ]
    with Receiver() as receiver, ScriptedServer(script) as model:
        monkeypatch.setenv("ALERTS", f"json://127.0.0.1:{receiver.port}/hook")
        chat = {"notices": [{"url_env": "ALERTS"}], "poll_seconds": 0.05}
        with serve(model, settings={"chat": chat, "proof": {"audit": "never"}}) as served:

            async def with_notices():
                async with chatting(served.site.runs):
                    run = await asyncio.to_thread(start, served, "Who earns most?", **files)
                    await asyncio.to_thread(wait_for, lambda: receiver.posts)
                return run

            files = {"pay.csv": PAY, ".env": ENV}
            run = asyncio.run(with_notices())
            ways = {
                "link": all_of_a_link(served, run),
                "link with history": all_of_a_link(served, run, history=True),
                "exports": all_exports(served, run),
                "notice": json.dumps(receiver.bodies),
            }
            markers = (IN_INPUT, PASSWORD, IN_MEMORY)
            assert [(way, marker) for way, text in ways.items() for marker in markers if marker in text] == []
            assert all("The top pay is 4100" in text for text in ways.values())
            assert "61 people. [secret removed], [from memory" in ways["link"]
            for text in (
                all_of_a_link(served, run, history=True, inputs=True),
                all_exports(served, run, inputs=True),
            ):
                assert [marker for marker in markers if marker in text] == [IN_INPUT]
            own = served.api.get(f"/api/v1/runs/{run}/archive").content
            assert all(marker in unpacked(own) for marker in markers)


def worked_on(idle, folder, handed_in, written):
    run = idle.run_with(folder, handed_in)
    for name, data in written.items():
        (folder / name).write_bytes(data)
    tree = Snapshots(idle.engine.blobs, folder, withheld=idle.engine.state(run).started.sealed).take()
    idle.append(
        run, SnapshotTaken(tree=tree), RunStopped(status="done", answer="Ready.", files=tuple(written))
    )
    return run


def test_a_default_link_serves_no_changed_input_and_no_second_notebook(idle, tmp_path):
    handed_in = {".env": ENV, "staff.xlsx": workbook([HEADER, *ROWS]), "notebook.ipynb": "{}"}
    written = {".env": ENV + b"A=1\n", "staff.xlsx": workbook([HEADER, *ROWS, ("Note",)]), "a.txt": b"Fine"}
    run = worked_on(idle, tmp_path, handed_in, written | {"notebook-2.ipynb": NOTEBOOK})
    base, visitor = link(idle, run), idle.client()
    assert [file["path"] for file in visitor.get(f"{base}/files").json()] == ["a.txt"]
    assert visitor.get(base).json()["files"] == ["a.txt"]
    assert visitor.get(f"{base}/files/staff.xlsx").status_code == 404
    assert visitor.post(f"{base}/leaving", json={}).status_code == 404


def test_a_bundle_has_no_password_in_a_tgz(idle, tmp_path):
    run = worked_on(idle, tmp_path, {"app/.env": ENV}, {"app.tgz": tarred({"app/.env": ENV}), "a": b"Fine"})
    for wishes in ({}, {"inputs": True}):
        text = all_exports(idle, run, **wishes)
        assert PASSWORD not in text and "Fine" in text
    notes = idle.site.runs.upkeep.export(run, "bundle", tmp_path / "r.zip")
    assert "Left out, for a secret that is packed inside: app.tgz." in notes


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_dialogs_mark_each_file_and_any_can_be_left_out(browser, idle, tmp_path, language):
    written = {
        "草稿.md": b"Not yet",
        "report.md": f"Ready. {PASSWORD}".encode(),
        "renamed.csv": table(ROWS[1:]),
    }
    written |= {"notebook-2.ipynb": NOTEBOOK, "app.tgz": tarred({"app/.env": ENV}), "a.7z": b"7z\xbc\xaf\0"}
    run = worked_on(idle, tmp_path / "work", {"pay.csv": table(), ".env": ENV}, written)
    size = {"width": 375 if language == "zh" else 1100, "height": 900}
    with browser.new_context(locale=language, viewport=size, reduced_motion="reduce") as context:
        sign_in(page := context.new_page(), idle, f"runs/{run}")
        (person := Person(page, language)).press("Share")
        marks = {"renamed.csv": "Holds rows or a copy of an input", "notebook-2.ipynb": "Notebook"}
        marks |= {"app.tgz": "Holds a secret", "a.7z": "Cannot be looked into", "report.md": "Partly masked"}
        for path, mark in marks.items():
            expect(page.locator(".leaving label", has_text=path)).to_contain_text(person.word(mark))
        ticked = page.locator(".leaving label:has(:checked) .clip")
        expect(ticked).to_have_text(["report.md", "草稿.md"])
        expect(page.get_by_role("checkbox", name="app.tgz")).to_be_disabled()
        page.get_by_role("checkbox", name="草稿.md").click()
        page.get_by_role("checkbox", name="renamed.csv").click()
        expect(ticked).to_have_text(["report.md", "renamed.csv"])
        person.press("Create a link")
        address = person.top.locator("[readonly]").input_value()
        person.audit()
        preview = page.locator("dialog .well a").evaluate("a => a.href")
        (visitor := context.new_page()).goto(f"{address if language == 'en' else preview}#files")
        expect(visitor.locator(".tree a:not(.button)")).to_contain_text(["renamed.csv", "report.md"])
        expect(visitor.locator(".tree a:not(.button)")).to_have_count(2)
        expect(visitor.locator(".preview")).to_contain_text("Ready. [secret removed]")
        person.dismiss()
        person.press("Export")
        page.get_by_role("checkbox", name="草稿.md").click()
        person.tick("Include the inputs")
        expect(page.get_by_role("checkbox", name="pay.csv")).to_be_checked()
        with page.expect_download() as download:
            page.locator("a[href$=bundle]").click()
        text = unpacked(data := download.value.path().read_bytes())
    assert zipfile.is_zipfile(io.BytesIO(data)) and "Person7" in text and "Not yet" not in text


@pytest.mark.parametrize("read", [True, False])
def test_a_follow_ups_upload_goes_with_its_run_while_another_is_going(
    serve, home, tmp_path, monkeypatch, read
):
    monkeypatch.setattr(gc, "_LAG_SECONDS", 10 if read else 0)
    with ScriptedServer(lambda body: done()) as model, serve(model) as served:
        writer = served.store.claim(served.run_with(tmp_path / "other", {}))
        run = start(served, "Look")
        if read:
            served.api.post(f"/api/v1/runs/{run}/messages", files={"files": ("more", MARKER.encode())})
            served.until(run, "done")
        else:
            (upload := tmp_path / "more").write_text(MARKER)
            served.engine.inbox.send(run, "", [upload])
        assert holding_marker(home / "blobs")
        assert served.api.delete(f"/api/v1/runs/{run}").status_code == 204
        assert holding_marker(home) == []
        writer.release()
