"""Does one job with a recorded model, saves it, and tries its recipe on each input."""

import json
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.recipes.inputs import DAMAGED, FIRST, FITTING, RENAMED, Month
from benchmarks.recipes.jobs import TOOL, URL, Job
from milepost import Agent, Result
from tests.support.sites import Site


@dataclass(frozen=True)
class Outcome:
    input: str
    verdict: str
    good: bool
    said: str


@dataclass
class Play:
    job: Job
    folder: Path
    site: Site

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "-", self.job.name)

    def save(self) -> Result:
        job, address = self.job, f"{self.site.url}/orders"
        if job.name == "toolbox tool":
            self._add_tool()
        answer = f"The first figure is {job.figures(FIRST.rows)[0]:,}."
        replies = [*job.calls, ("submit", {"status": "done", "summary": answer})]
        # An answer with a figure that no call printed is sent back once.
        agent = self._agent("first", [*replies, replies[-1], replies[-1]], plan=False, audit="never")
        checks = [job.check] if job.check else []
        first = agent.run(job.goal.replace(URL, address), files=self._lay(FIRST, "first"), checks=checks)
        assert first.status == "done", first.reason
        return self._agent("save", [("offer_recipe", job.rewrite)] if job.rewrite else []).save_recipe(
            first.run, self.name
        )

    def outcomes(self):
        agent = self._agent("none", [])
        for kind, month in FITTING.items():
            result = agent.run_recipe(self.name, files=self._lay(month, kind), repair=False)
            right = self._is_right(result, month) and not result.usage.tokens
            yield Outcome(kind, _doubted("right", result) if right else "NOT RIGHT", right, _said(result))
        for kind, month in DAMAGED.items():
            yield self._judge(
                kind, agent.run_recipe(self.name, files=self._lay(month, kind), repair=False), month
            )
        result = agent.run_recipe(self.name, files=self._lay(RENAMED, "renamed"))
        if result.status == "waiting":
            result = agent.resume(result.run, answer="yes")
            right = self._is_right(result, RENAMED) and not result.usage.tokens
            yield Outcome("renamed", "asked, then right" if right else "NOT RIGHT", right, _said(result))
        else:
            yield self._judge("renamed", result, RENAMED)

    def _judge(self, kind: str, result: Result, month: Month) -> Outcome:
        if result.status != "done":
            return Outcome(kind, "stopped", True, _said(result))
        right = self._is_right(result, month)
        verdict = _doubted("right", result) if right else "doubted" if _doubts(result) else "WRONG, NO DOUBT"
        return Outcome(kind, verdict, right or bool(_doubts(result)), _said(result))

    def _is_right(self, result: Result, month: Month) -> bool:
        text = "\n".join([result.answer, *map(_text, result.files)])
        numbers = {float(n.replace(",", "")) for n in re.findall(r"\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?", text)}
        return result.status == "done" and numbers >= set(self.job.figures(month.rows))

    def _lay(self, month: Month, kind: str) -> list[Path]:
        tops = {}
        for name, data in self.job.files(month).items():
            if name == URL:
                self.site.serve("/orders", data)
                continue
            (self.folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / kind / name).write_bytes(data)
            tops[self.folder / kind / name.partition("/")[0]] = None
        return list(tops)

    def _recording(self, name: str, calls: list) -> str:
        lines = (json.dumps({"calls": [{"name": tool, "arguments": arguments}]}) for tool, arguments in calls)
        text = "\n".join(lines) or "There is no model."
        (path := self.folder / f"{name}.jsonl").write_text(text.replace(URL, f"{self.site.url}/orders"))
        return f"recorded/{path}"

    def _agent(self, name: str, calls: list, **options) -> Agent:
        if not calls:  # Any request fails.
            options["max_tokens"] = 1
        model = self._recording(name, calls or [("give_up", {"reason": "There is no model."})])
        return Agent(model, approve="never", learn=False, allow_hosts=[self.site.host], **options)

    def _add_tool(self) -> None:
        (source := self.folder / "colsum").mkdir()
        (source / "colsum.py").write_text(TOOL)
        (source / "README.md").write_text("# colsum\nAdds up a column: python -m colsum FILE NUMBER\n")
        git = ["git", "-C", source, "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add colsum"]):
            subprocess.run([*git, *words], check=True)
        smoke = "printf 'h\\n1,1,1,1,1,4\\n' > t.csv && python -m colsum t.csv 6 | grep 4"
        stored = {
            "name": "colsum",
            "description": "Adds up a column.",
            "usage": "python -m colsum",
            "smoke_test": smoke,
        }
        model = self._recording("tool", [("store_tool", stored)])
        command = [
            sys.executable,
            "-m",
            "milepost",
            "toolbox",
            "add",
            source,
            "--model",
            model,
            "--approve",
            "never",
        ]
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def _text(file: Path) -> str:
    if file.suffix == ".docx":
        with zipfile.ZipFile(file) as document:
            return re.sub(r"<[^>]+>", " ", document.read("word/document.xml").decode())
    return (
        file.read_text().replace(",", " ")
        if file.name == "margins.csv"
        else ""
        if file.suffix == ".png"
        else file.read_text()
    )


def _doubts(result: Result) -> list:
    """These jobs have no auditor, so every run is unconfirmed. Only a doubt about its inputs or result counts."""
    return [
        doubt
        for doubt in result.proof.doubts
        if doubt.disputes or doubt.kind.startswith(("input_", "recipe_"))
    ]


def _doubted(verdict: str, result: Result) -> str:
    return f"{verdict}, doubted" if _doubts(result) else verdict


def _said(result: Result) -> str:
    return " ".join((" ".join(doubt.text for doubt in _doubts(result)) or result.reason).split())[:200]
