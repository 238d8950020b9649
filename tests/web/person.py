"""Someone at the pages, in either language, with a pointer or with the keyboard alone."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from milepost.messages import entries, explain

CHINESE = {entry["en"]: entry["zh"] for entry in entries("page").values()}
_WAY_TO = """target => target === document.activeElement ? null
    : target.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING ? "Shift+Tab" : "Tab"
"""


class Person:
    def __init__(self, page, language="en", keyboard=False):
        self.page, self.language, self.keyboard = page, language, keyboard

    def word(self, english, *values):
        return (CHINESE[english] if self.language == "zh" else english).format(*values)

    def error(self, said):
        explained = explain(said, self.language)
        assert explained.code
        return explained.text

    @property
    def top(self):
        """The dialog on top, or else the page."""
        return self.page.locator("body:not(:has(dialog[open])), dialog[open]").last

    def press(self, name, *values, within=None, role="button"):
        self.use((within or self.top).get_by_role(role, name=self.word(name, *values), exact=True))

    def follow(self, name):
        link = self.top.get_by_role("link", name=self.word(name), exact=True, include_hidden=True)
        expect(link.first).to_be_attached()
        if link.and_(self.page.locator("#bar nav a:not(:visible)")).count():
            self.press("Menu")
        self.press(name, role="link")

    def use(self, target, key="Enter"):
        if self.keyboard:
            self._tab_to(target)
            self.page.keyboard.press(key)
        else:
            target.click()

    def field(self, label):
        return self.top.get_by_label(re.compile(f"^{re.escape(self.word(label))}")).first

    def type(self, label, text):
        if self.keyboard:
            self._tab_to(self.field(label))
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(text)
        else:
            self.field(label).fill(text)

    def tick(self, label):
        self.use(self.top.get_by_role("checkbox", name=self.word(label)), "Space")

    def choose(self, label, value):
        box = self.field(label)
        if not self.keyboard:
            return box.select_option(value)
        self._tab_to(box)
        self.page.keyboard.press("Home")
        for _ in range(box.evaluate("(box, value) => [...box].findIndex(o => o.value === value)", value)):
            self.page.keyboard.press("ArrowDown")

    def upload(self, button, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def sees(self, english, *values):
        self.reads(self.word(english, *values))

    def reads(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def dismiss(self):
        self.page.keyboard.press("Escape")
        self.waits_for_page()

    def waits_for_page(self):
        expect(self.page.locator("dialog")).to_have_count(0)

    def audit(self):
        """Nothing serious by axe, nothing wider than the screen, and no word for a terminal."""
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "iframes": False}).response
        serious = [each for each in found["violations"] if each["impact"] in ("serious", "critical")]
        assert not serious, [
            (node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
        ]
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        named = re.findall(r"\s--[a-z]+|[A-Z]+_[A-Z]+|X-Milepost", self.page.locator("body").inner_text())
        assert not named, named

    def _tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(150):
            if not (key := target.evaluate(_WAY_TO)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"The keyboard does not reach {target}")
