"""Takes the guides' pictures of the web app again: .venv/bin/python scripts/pictures.py

It follows each guide with the recorded replies in examples/. It needs Chromium, a Chinese font, the packages
that scripts/test installs, and the ports 8701 to 8703.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Locator, expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from tests.support.runs import COMMAND  # noqa: E402
from tests.support.served import Served  # noqa: E402
from tests.web.person import Person  # noqa: E402

ANALYSTS = {
    "en": {
        "folder": "examples/monthly",
        "goal": "Write report.docx on revenue by region, with a chart",
        "first": "september.csv",
        "second": "october.csv",
        "mend": "Correct it",
        "total": "16,593",
        "recipe": "sales",
    },
    "zh": {
        "folder": "examples/monthly-zh",
        "goal": "按区域汇总销售额，写成 销售报告.docx，附一张图表",
        "first": "9月订单.csv",
        "second": "10月订单.csv",
        "mend": "更正",
        "total": "165,930",
        "recipe": "月报",
    },
}


def play(recording: str) -> None:
    Path(os.environ["MILEPOST_HOME"], "config.toml").write_text(f'[model]\nname = "recorded/{recording}"\n')


@contextmanager
def at_the_app(browser: Browser, recording: str, *options: str, language: str = "en") -> Iterator[Person]:
    """Signed in to a server with an empty home, in a folder that holds a copy of the examples."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copytree(ROOT / "examples", "examples")
        Path("home").mkdir()
        os.environ["MILEPOST_HOME"] = f"{folder}/home"
        play(recording)
        locale = {"en": "en-GB", "zh": "zh-CN"}[language]
        with (
            Served(*options) as served,
            browser.new_context(
                locale=locale, viewport={"width": 1280, "height": 800}, reduced_motion="reduce"
            ) as window,
        ):
            page = window.new_page()
            page.goto(served.accounts.sign_in_link("me", served.url))
            yield Person(page, language)
        os.chdir(ROOT)


def take(person: Person, name: str, part: Locator | None = None) -> None:
    shown = (part or person.page.locator("body")).inner_text()
    assert str(Path.cwd()) not in shown and str(ROOT) not in shown, f"{name} would show a path: {shown}"
    person.page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO((part or person.page).screenshot(animations="disabled")))
    suffix = ".zh.png" if person.language == "zh" else ".png"
    few_colours = picture.convert("RGB").quantize(256)
    few_colours.save(ROOT / "docs" / "images" / f"{name}{suffix}", optimize=True)


def wait_for_verdict(person: Person, verdict: str) -> None:
    expect(person.page.locator(".state")).to_have_text(person.word(verdict))
    person.page.locator(".receipt").last.scroll_into_view_if_needed()


def result(person: Person) -> Locator:
    return person.page.locator(".card:has(.receipt)").last


def analyst(browser: Browser, language: str) -> None:
    job = ANALYSTS[language]
    folder, first, second = job["folder"], job["first"], job["second"]
    with at_the_app(browser, f"{folder}/report.jsonl", language=language) as person:
        page = person.page
        person.type("Goal", job["goal"])
        person.upload("Add files", first, Path(f"{folder}/{first}").read_bytes())
        take(person, "analyst-start", page.locator(".new-task"))
        person.press("Start")
        wait_for_verdict(person, "Disputed")
        take(person, "analyst-disputed")
        page.get_by_role("button", name=job["mend"], exact=True).click()
        wait_for_verdict(person, "Verified")
        take(person, "analyst-verified", result(person))
        page.locator("[data-figure]").filter(visible=True, has_text=job["total"]).first.click()
        person.press("Show the rows")
        person.sees("Download the rows")
        take(person, "analyst-figure", person.top)
        person.dismiss()
        person.press("Share")
        person.sees("Open the preview")
        expect(person.top.locator(".clip").first).to_be_visible()
        take(person, "analyst-share", person.top)
        person.dismiss()
        person.press("Save as a recipe")
        person.type("Recipe name", job["recipe"])
        person.press("Save")
        expect(page.locator(".established[open]")).to_be_visible()
        person.follow("Recipes")
        person.press("Run the recipe")
        person.upload("Add files", second, Path(f"{folder}/{second}").read_bytes())
        person.press("Run the recipe")
        wait_for_verdict(person, "Verified")
        # Or the toolbar would cover the top of so tall a card.
        page.set_viewport_size({"width": 1280, "height": 1200})
        page.locator(".established summary").click()
        take(person, "analyst-recipe", result(person))


def researcher(browser: Browser) -> None:
    example = "examples/site-comparison"
    hosts = [f"--allow-host=localhost:{port}" for port in (8701, 8702, 8703)]
    serve = [sys.executable, ROOT / example / "serve.py"]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as sites:
        try:
            with at_the_app(browser, f"{example}/replies.jsonl", "--network=none", *hosts) as person:
                person.type("Goal", Path(example, "task.txt").read_text())
                person.press("Start")
                wait_for_verdict(person, "Verified")
                person.page.get_by_role("link", name="comparison.md").first.click()
                price = person.page.locator("table [data-figure]").filter(visible=True, has_text="29")
                expect(price).to_be_visible()
                take(person, "researcher-comparison")
                price.click()
                take(person, "researcher-passage", person.page.locator("dialog[open]"))
        finally:
            sites.terminate()


def developer(browser: Browser) -> None:
    with at_the_app(browser, "examples/fix-tests/shortcut.jsonl") as person:
        options = ["--workspace", "examples/fix-tests/billing", "--check", "python -m unittest"]
        subprocess.run([*COMMAND, "run", "Fix the failing tests", *options], capture_output=True, check=False)
        person.page.reload()
        person.page.get_by_role("link", name="Fix the failing tests").click()
        wait_for_verdict(person, "Disputed")
        take(person, "developer-disputed", result(person))


if __name__ == "__main__":
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        analyst(chromium, "en")
        analyst(chromium, "zh")
        researcher(chromium)
        developer(chromium)
