"""The docs' examples and links keep working."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from milepost.config.load import validate
from tests.support.runs import COMMAND, done, milepost, plan, shell, wait_for
from tests.support.scripted import ScriptedServer, call

ROOT = Path(__file__).parent.parent
PAGES = [
    page for pages in ("README*.md", "docs/*.md", "examples/*/README.md") for page in sorted(ROOT.glob(pages))
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_config_examples_are_valid(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for block in blocks(page, "toml"):
        values = tomllib.loads(block)
        if not values.keys() & {"project", "task", "tasks"}:
            validate(values, str(page))


def test_links_to_a_section_name_a_heading_that_exists():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    assert [
        (page.name, target, heading)
        for page in PAGES
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text())
        if heading not in headings(page.parent / target if target else page)
    ] == []


def on_free_ports(*texts):
    with ExitStack() as held:
        for port in ("8701", "8702", "8703"):
            free = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            texts = [re.sub(rf"\b{port}\b", str(free), text) for text in texts]
    return texts


# Stands in for scripts/start, which test_install.py runs. A server is left running, as in another terminal,
# once it has printed its link. A disputed result does not end the guide.
START = f"""#!/usr/bin/env bash
if [ "$1" = serve ]; then
  printed=$(mktemp -p .)
  {shlex.join(COMMAND)} "$@" --port 0 >"$printed" &
  until grep -q http "$printed"; do kill -0 $! || exit 1; sleep 0.1; done
else
  {shlex.join(COMMAND)} "$@" || [ $? = 5 ]
fi
"""
NEXT = "--- the next block ---"


def steps_of(text):
    """Each block of commands, with the blocks of output that the page shows before the next."""
    steps = []
    for language, block in re.findall(r"^```(sh|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh":
            steps.append((block, []))
        else:
            steps[-1][1].append(block)
    # The analyst saves the recipe in the browser. Here the commands at the guide's end do, so schedules go last.
    return sorted(steps, key=lambda step: "schedule add" in step[0])


def shows(printed, block):
    """Whole lines, one straight after another, except where the page has an ellipsis."""
    pattern = ".*?".join(map(re.escape, block.replace("\n…\n", "\n…").split("…")))
    return re.search(f"^{pattern}", printed, re.DOTALL | re.MULTILINE)


@contextmanager
def following(page, folder):
    """Runs a page's commands in one shell, holds each block's output to the page, and gives all of it."""
    sites = shutil.copytree(ROOT / "examples", folder / "examples") / "site-comparison"
    files = [sites / name for name in ("serve.py", "task.txt", "replies.jsonl")]
    text, *texts = on_free_ports(*(file.read_text() for file in (ROOT / "docs" / page, *files)))
    for file, changed in zip(files, texts, strict=True):
        file.write_text(changed)
    (folder / "scripts").mkdir()
    (folder / "scripts" / "start").write_text(START)
    (folder / "scripts" / "start").chmod(0o755)
    steps = steps_of(text)
    script = f"echo {NEXT}\n".join(commands for commands, _ in steps)
    command = ["bash", "-e", "-o", "pipefail", "-O", "expand_aliases", "-c", script]
    with (folder / "printed").open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=folder, start_new_session=True, **streams)
    try:
        code = process.wait()
        printed = (folder / "printed").read_text()
        assert code == 0 and "Traceback" not in printed, printed
        assert any(shown for _, shown in steps)
        for (commands, shown), output in zip(steps, printed.split(NEXT), strict=True):
            assert [block for block in shown if not shows(output, block)] == [], commands + output
        yield printed
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", ["concepts.md", "guide-researcher.md", "guide-developer.md"])
def test_a_pages_commands_print_what_it_shows(page, tmp_path):
    with following(page, tmp_path) as printed:
        assert "no more replies" not in printed


@pytest.mark.parametrize("suffix", [".md", pytest.param(".zh.md", marks=pytest.mark.slow)])
def test_the_analysts_guide_leads_to_a_report_that_makes_itself(suffix, tmp_path):
    def finished_runs():
        runs = [run for run in milepost("runs", "--json").events if run["status"] == "done"]
        return len(runs) == 5 and runs

    with following(f"guide-analyst{suffix}", tmp_path) as printed:
        (receipt,) = blocks(ROOT / f"README{suffix}", "text")
        assert shows(printed, receipt), printed
        # Four runs come from the guide's commands, and the newest from the watched folder.
        assert wait_for(finished_runs)[0]["verdict"] == "verified"


@pytest.mark.parametrize("guide", sorted(ROOT.glob("docs/guide-*.md")), ids=lambda guide: guide.name)
def test_what_a_guide_says_to_press_is_a_label_of_the_product(guide):
    sources = [file for suffix in ("js", "toml") for file in (ROOT / "src").rglob(f"*.{suffix}")]
    words = "".join(file.read_text() for file in sources)
    labels = re.findall(r"\*\*(.+?)\*\*", guide.read_text())
    assert [label for label in labels if f'"{label}"' not in words] == []


def test_every_picture_is_on_a_page():
    text = "".join(page.read_text() for page in PAGES)
    assert [file.name for file in ROOT.glob("docs/images/*") if f"images/{file.name})" not in text] == []


def test_the_python_example_runs(home, monkeypatch, capsys):
    script = [
        plan(None),
        call("exchange_rate", currency="USD"),
        done("A euro is 1.1 dollars."),
        plan(None),
        shell("echo An old pond > haiku.txt"),
        done(),
    ]
    with ScriptedServer(script) as server:
        (home / "config.toml").write_text(
            f'[model]\nname = "deepseek/deepseek-chat"\nbase_url = "{server.url}"\n[proof]\naudit = "never"'
        )
        monkeypatch.setenv("DEEPSEEK_API_KEY", "dummy-key-0123456789")
        monkeypatch.chdir(ROOT)
        exec(blocks(ROOT / "docs" / "python.md", "python")[0], {})
    printed = capsys.readouterr().out
    assert printed.startswith("done unchecked A euro is 1.1 dollars.") and printed.endswith("run_stopped\n")
