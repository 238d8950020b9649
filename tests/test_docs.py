"""The docs' examples and links keep working."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tomllib
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from milepost.config.load import validate
from tests.support.runs import COMMAND, done, plan, shell
from tests.support.scripted import ScriptedServer, call

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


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


@pytest.mark.parametrize("user", ["analyst", "researcher", "developer"])
def test_a_guides_commands_print_what_it_shows(user, tmp_path):
    guide = ROOT / "docs" / f"guide-{user}.md"
    sites = shutil.copytree(ROOT / "examples", tmp_path / "examples") / "site-comparison"
    files = [sites / name for name in ("serve.py", "task.txt", "replies.jsonl")]
    script, *texts = on_free_ports("".join(blocks(guide, "sh")), *(file.read_text() for file in files))
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    command = ["bash", "-ec", f'milepost() {{ {shlex.join(COMMAND)} "$@"; }}\n{script}']
    with (tmp_path / "printed").open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **streams)
    try:
        code = process.wait(timeout=300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    printed = (tmp_path / "printed").read_text()
    assert code == 0 and "Done, but" not in printed, printed
    shown = "".join(blocks(guide, "text")).splitlines()
    assert shown and [line for line in shown if line not in printed] == [], printed
    if user == "analyst":
        assert "".join(blocks(ROOT / "README.md", "text")) in printed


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
