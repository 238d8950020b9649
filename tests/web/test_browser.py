"""The pages in real Chromium."""

import io
import re
import threading
import zipfile

from playwright.sync_api import expect

from milepost import plugins
from milepost.config import Settings
from milepost.events import (
    Delta,
    Message,
    ModelReplied,
    Notice,
    RunStarted,
    RunStopped,
    ThreadStarted,
    ToolFinished,
    ToolStarted,
    Usage,
)
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from tests.support.runs import done, model_options, plan, shell, text_of, wait_for
from tests.support.scripted import ScriptedServer, call, hang
from tests.support.served import Served
from tests.support.workbooks import workbook

CHART = "import matplotlib.pyplot as plt\nplt.bar(['a', 'b'], [1, 2])\nplt.savefig('chart.png')\nplt.show()"


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def sign_in(page, served, path=""):
    page.goto(served.accounts.sign_in_link("me", served.url).replace("/#", f"/{path}#"))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def shown_events(page):
    return page.locator("[data-seq]").evaluate_all("items => items.map(item => +item.dataset.seq)")


def test_upload_answer_deny_chart_download_and_fork(page):
    script = [
        plan("grep -q PNG chart.png"),
        call("ask_human", question="Which **year**?"),
        shell("rm -rf sales"),
        shell("echo wrong > note.txt"),
        call("python", code=CHART),
        done("See ![the chart](chart.png) <script>document.title = 'run'</script>"),
        hang(),
    ]
    with ScriptedServer(script) as model, Served(*model_options(model)) as served:
        page.goto(served.process.stdout.readline().split()[-1])
        page.get_by_label("Goal").fill("Chart the sales")
        upload = {
            "name": "sales.zip",
            "mimeType": "application/zip",
            "buffer": zipped({"q1.csv": "a,b\n1,2\n"}),
        }
        page.locator("input[type=file]").set_input_files(upload)
        press(page, "Options")
        page.get_by_label("Ask me").select_option("always")
        page.get_by_label("Goal").press("Control+Enter")

        expect(page.locator(".plan .active")).to_contain_text("Step 1")
        page.get_by_label("Your answer").fill("The year 2031")
        expect(page.get_by_label("Send guidance")).to_be_hidden()
        press(page, "Answer")
        card = page.locator(".request")
        expect(card).to_contain_text("rm -rf sales")
        press(card, "Deny")
        expect(card).to_contain_text("echo wrong")
        press(card, "Edit")
        card.get_by_label("command").fill("echo right > note.txt")
        press(card, "Allow, and the next 5")
        expect(page.locator(".answer")).to_contain_text("<script>")
        expect(page.locator(".plan .verified")).to_be_visible()
        assert "The year 2031" in text_of(model.requests[-1])
        for picture in (page.locator(".plot img"), page.locator(".answer img")):
            picture.scroll_into_view_if_needed()
            expect(picture).not_to_have_js_property("naturalWidth", 0)
        page.get_by_text("Changed: note.txt").click()
        expect(page.locator(".h-gi")).to_have_text("+right")
        before_chart = page.locator("[data-seq]", has_text="Changed: note.txt").get_attribute("data-seq")

        page.get_by_role("link", name="Files", exact=True).click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download all").click()
        assert {"chart.png", "sales/q1.csv"} <= set(zipfile.ZipFile(download.value.path()).namelist())

        press(page, "Export")
        with page.expect_download() as download:
            page.get_by_role("link", name="One HTML page").click()
        assert "Chart the sales" in download.value.path().read_text()
        press(page, "Close")

        page.get_by_label("Timeline").fill(before_chart)
        expect(page.locator(".tree")).not_to_contain_text("chart.png")
        press(page, "Fork from here")
        press(page, "Fork")
        expect(page.get_by_text("Forked from")).to_be_visible()
        files = served.api.get(f"/api/v1/runs/{page.url.rpartition('/')[2]}/files").text
        assert "note.txt" in files and "chart.png" not in files


def test_an_open_page_loses_and_doubles_nothing_when_the_server_is_killed(page):
    script = [shell("echo 1"), shell("echo 2"), hang(), shell("echo 3"), done("All three.")]
    with ScriptedServer(script) as model, Served(*model_options(model)) as served:
        run = served.begin(plan=False)
        sign_in(page, served, f"runs/{run}")
        expect(page.locator(".call")).to_have_count(2)
        wait_for(lambda: model.count == 3)
        served.stop(kill=True)
        expect(page.get_by_text("The connection is lost")).to_be_visible()
        served.start()
        expect(page.locator(".answer")).to_contain_text("All three.")
        expect(page.get_by_text("The connection is lost")).to_be_hidden()
        expect(page.locator(".call .output")).to_have_text([re.compile(f"^{n}") for n in "123"])
        live = shown_events(page)
        page.reload()
        expect(page.locator(".answer")).to_be_visible()
        assert live == shown_events(page) == sorted(set(live))


def test_the_plan_can_be_edited_and_the_run_stopped_and_steered(page, serve):
    steered = threading.Event()

    def reply(request):
        if "Be brief" in text_of(request):
            steered.set()
        return plan(None) if model.count == 1 else done("Briefly.") if steered.is_set() else hang()

    with ScriptedServer(reply) as model, serve(model) as served:
        sign_in(page, served, f"runs/{served.begin(review_plan=True)}")
        press(page.locator(".request"), "Edit")
        page.get_by_label("Title").fill("My own step")
        press(page, "Save and continue")
        expect(page.locator(".plan .active")).to_contain_text("My own step")
        wait_for(lambda: model.count == 2)
        press(page, "Stop")
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
        page.get_by_label("Send guidance").fill("Be brief")
        press(page, "Send")
        expect(page.locator(".answer")).to_contain_text("Briefly.")


def test_the_plan_card_does_not_keep_a_plan_that_was_edited_elsewhere(page):
    with ScriptedServer([plan(None), done()]) as model, Served(*model_options(model)) as served:
        run = served.begin(review_plan=True)
        sign_in(page, served, f"runs/{run}")
        card = page.locator(".request")
        expect(card).to_contain_text("Step 1")
        card.get_by_label("Add a note").fill("In euros")
        served.api.put(f"/api/v1/runs/{run}/plan", json={"milestones": [{"title": "Mine", "goal": "Mine"}]})
        expect(card).to_contain_text("Mine")
        expect(card).not_to_contain_text("Step 1")
        press(card, "Go ahead")
        expect(page.locator(".answer")).to_be_visible()
        expect(card).to_have_count(0)
    assert "In euros" in text_of(model.requests[1])


def test_an_html_preview_cannot_reach_the_app_and_a_share_shows_only_its_run(page, browser, idle, tmp_path):
    probe = """<p id=out></p><script>
        let seen = "isolated"; try { seen = parent.document.title } catch {}
        fetch("/api/v1/runs").then(() => "fetched", () => "blocked").then(r => out.textContent = `${seen} ${r}`)
    </script>"""
    run = idle.run_with(
        tmp_path, {"page.html": probe, "book.xlsx": workbook([("北京", None, 7)]), "bad.xlsx": "x"}
    )
    sign_in(page, idle, f"runs/{run}")
    press(page, "Share")
    page.get_by_label("Include the history").check()
    page.get_by_label("Include the inputs").check()
    press(page, "Create a link")
    with browser.new_context(locale="zh-CN", viewport={"width": 375, "height": 700}) as stranger:
        visitor = stranger.new_page()
        visitor.goto(page.locator("dialog input[readonly]").input_value() + "#files")
        expect(visitor.frame_locator("iframe").locator("p")).to_have_text("isolated blocked")
        visitor.get_by_role("link", name="book.xlsx").click()
        expect(visitor.locator("tbody td")).to_have_text(["北京", "", "7"])
        visitor.get_by_role("link", name="bad.xlsx").click()
        expect(visitor.get_by_text("无法预览")).to_be_visible()
        expect(visitor.locator("main button:enabled:visible")).to_have_count(0)
        expect(visitor.locator("aside")).to_be_hidden()
        visitor.get_by_role("link", name="计划").click()
        expect(visitor.locator("aside")).to_be_visible()
        assert visitor.evaluate("document.documentElement.scrollWidth") <= 375
        press(page, "Revoke")
        expect(visitor.get_by_text("链接已被撤销")).to_be_visible()


def test_streamed_reasoning_shows_and_gives_way_to_the_stored_reply(page, idle):
    run = idle.begin()
    sign_in(page, idle, f"runs/{run}")
    # Once the page is drawn, an event can reach it only through its stream.
    expect(page.get_by_role("heading", name="Do it")).to_be_visible()
    idle.append(run, Notice(text="Connected"))
    expect(page.get_by_text("Connected")).to_be_visible()
    for text in ("First ", "<b>think</b>"):
        idle.executor.tell(Delta(kind="reasoning", text=text, run=run, thread="t1"))
    expect(page.locator(".draft")).to_have_text("First <b>think</b>")
    message = Message(role="assistant", reasoning="First <b>think</b>")
    idle.append(run, ModelReplied(thread="t1", message=message, usage=Usage()))
    expect(page.get_by_text("Reasoning")).to_be_visible()
    expect(page.locator(".draft")).to_have_count(0)


def test_a_long_run_opens_at_its_end_and_pages_back(page, idle, tmp_path):
    run = idle.run_with(tmp_path, {})
    idle.append(run, *(Notice(text=f"Note {n}") for n in range(200)))
    sign_in(page, idle, f"runs/{run}")
    expect(page.locator("[data-seq]")).to_have_count(30)
    press(page, "Show earlier steps")
    expect(page.locator("[data-seq]")).to_have_count(150)
    press(page, "Show earlier steps")
    idle.append(run, Notice(text="From another process"))
    expect(page.locator("[data-seq]")).to_have_count(201)
    assert shown_events(page) == list(range(3, 204))


def test_memory_skills_toolbox_and_password_pages_work(page, idle, tmp_path):
    run, called = idle.run_with(tmp_path / "work", {}), {"call": "c1", "name": "shell"}
    finished = ToolFinished(**called, outcome="ok", output="April 1")
    idle.append(
        run, ThreadStarted(role="actor"), ToolStarted(**called, arguments={"command": "cat year"}), finished
    )
    Memory("", None, Settings()).add("The year starts in April", run=run, call="c1")
    skill = {"SKILL.md": b"---\nname: tidy\ndescription: Tidies tables\n---\nTrim the cells."}
    Skills("", None, Settings()).learn("tidy", skill, run=run, untrusted=True)
    tool = StoredTool(name="cut", description="Cuts words", usage="cut", smoke_test="", source="x", commit="")
    (folder := Toolbox("").folder / "cut").mkdir(parents=True)
    (folder / "tool.json").write_text(tool.model_dump_json())

    sign_in(page, idle, "memory")
    page.get_by_text("Evidence").click()
    expect(page.locator(".output")).to_have_text("April 1")
    press(page, "Forget")
    press(page.locator("dialog"), "Forget")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()

    page.get_by_role("link", name="Skills").click()
    card = page.locator("article", has_text="Tidies tables")
    card.get_by_text("Files").click()
    expect(card).to_contain_text("Trim the cells.")
    press(card, "Approve")
    expect(card).to_contain_text("Active")

    page.get_by_role("link", name="Toolbox").click()
    press(page, "Remove")
    press(page.locator("dialog"), "Remove")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()

    page.get_by_role("link", name="Account").click()
    page.get_by_label("Set a password").fill("correct horse")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    press(page, "Sign out")
    page.get_by_label("Name").fill("me")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.locator(".run-row")).to_contain_text("Look")


def test_a_removed_feature_has_no_page_and_no_button(page, idle, monkeypatch):
    idle.store.create("r", [RunStarted(goal="Add up"), RunStopped(status="done", verdict="verified")])
    buttons = page.get_by_role("button", name=re.compile("^(Make a skill|Save as a recipe)$"))
    sign_in(page, idle, "runs/r")
    expect(buttons).to_have_count(2)
    toolbox = {name: folder for name, folder in plugins.folders().items() if name.endswith(".toolbox")}
    monkeypatch.setattr(plugins, "folders", lambda: toolbox)
    page.reload()
    expect(page.locator("#bar nav a")).to_have_text(["Runs", "Toolbox", "Spend", "Settings"])
    expect(page.get_by_role("button", name="Export", exact=True)).to_be_visible()
    expect(buttons).to_have_count(0)
    page.goto(f"{idle.url}/recipes")
    expect(page.get_by_text("There is no such page.")).to_be_visible()
