"""A developer's folder, worked on in place."""

import base64
import hashlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.reports.export import export
from milepost.runs.undo import undo
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import Project, SandboxSpec
from milepost.sandbox.project import binding
from milepost.sandbox.project.secret_files import read_secrets
from milepost.sandbox.project.secret_mask import SecretMask
from milepost.sandbox.project.toolchain import find_toolchain
from milepost.tools.risk import rate_command
from milepost.tools.risk.reach import Reach
from tests.support.runs import done, engine_for, of_type, plan, shell, text_of
from tests.support.sandboxes import CONTAINERS, sh
from tests.support.scripted import ScriptedServer, call

TOKEN = "tk_9fQ2xL7mZp4Rv8Kd1WnB"
ENV = f'API_TOKEN={TOKEN}\nexport DB_URL="postgres://app:s3cr3t-pw@db/app"\nPORT=3000 # web\n'
ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    (folder / ".venv/bin/runner").write_text('#!/bin/sh\nexec python -c "import app; assert app.X == 2"\n')
    (folder / ".venv/bin/runner").chmod(0o755)
    (folder / "src").mkdir()
    (folder / "src/app.py").write_text("X = 1\n")
    next(folder.glob(".venv/lib/*/site-packages")).joinpath("app.pth").write_text(f"{folder}/src\n")
    (folder / "node_modules/left").mkdir(parents=True)
    (folder / "node_modules/left/index.js").write_text("1")
    (folder / ".gitignore").write_text(".venv\nnode_modules\n.env\n")
    for command in (
        "init -q",
        "config user.name Ada",
        "config user.email ada@example.com",
        "add .",
        "commit -qm a",
    ):
        git(folder, command)
    return folder


def git(folder, command):
    return subprocess.run(
        ["git", *command.split()], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def installed(folder):
    paths = [path for name in (".venv", "node_modules") for path in (folder / name).rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}


async def work(script, folder, checks=(), goal="Mend it", **settings):
    with ScriptedServer(script) as server:
        engine = engine_for(server, **ALONE, **settings)
        run = engine.create(goal, workspace=folder, checks=checks)
        return engine, run, await engine.advance(run), server


async def test_the_check_runs_in_the_projects_environment_and_nothing_else_is_left_behind(project):
    script = [
        call("python", code="import pandas, matplotlib.pyplot as p; p.plot([1]); p.show()"),
        shell("echo 'X = 2' > /workspace/src/app.py && git commit -qam mend"),
        done("Mended."),
    ]
    engine, run, stopped, _ = await work(script, project, ["runner"])
    assert (stopped.status, stopped.verified) == ("done", True), stopped.reason
    assert [event.outcome for event in of_type(engine, run, "tool_finished")] == ["ok"] * 3
    assert git(project, "status --porcelain") == ""
    assert git(project, "log -1 --format=%an,%ce") == "Ada,ada@example.com\n"
    assert (engine.folders.of(run) / "sandbox/private/notes/figures/figure-1.png").exists()


async def test_the_receipt_says_that_its_check_had_packages_which_the_user_lacks(project):
    script = [shell("echo 'X = 2' > src/app.py; touch node_modules/new.js"), done("Mended.")]
    _, _, stopped, _ = await work(script, project, ["runner"])
    assert stopped.verified and "not in your node_modules" in stopped.proof.assumptions[0]


async def test_rebuilding_or_deleting_installed_packages_leaves_the_users_as_they_were(project):
    before = installed(project)
    script = [shell("rm -rf node_modules/* .venv/*; uv venv -q --clear .venv; ls node_modules .venv"), done()]
    engine, run, _, _ = await work(script, project)
    output = of_type(engine, run, "tool_finished")[0].output
    assert "pyvenv.cfg" in output and "left" not in output
    assert installed(project) == before
    assert "Changes to .venv stayed" in of_type(engine, run, "notice")[0].text


async def test_without_overlays_a_change_is_refused_with_the_way_to_allow_it(project, monkeypatch):
    monkeypatch.setattr(binding, "_can_layer", lambda *_: False)
    script = [shell("touch .venv/new"), done()]
    engine, run, _, _ = await work(script, project)
    assert ':rw"]' in of_type(engine, run, "tool_finished")[0].output
    assert not (project / ".venv/new").exists()
    await work(script, project, sandbox={"mounts": [f"{project}/.venv:rw"]})
    assert (project / ".venv/new").exists()


async def test_a_check_that_passes_only_with_an_edited_runner_is_not_verified(project):
    script = [shell("echo 'exit 0' > .venv/bin/runner"), *[done()] * 3]
    _, _, stopped, _ = await work(script, project, ["runner"])
    assert not stopped.verified


@pytest.mark.parametrize("backend", CONTAINERS[:1])
async def test_a_container_gets_environments_of_its_own(project, configured, tmp_path):
    before = installed(project)
    (project / "requirements.txt").write_text("six\n")
    about = Project(project, tmp_path / "state/layers", (".venv", "node_modules"))
    sandbox = open_sandbox(
        SandboxSpec(SandboxSettings(**configured), project, tmp_path / "state", project=about)
    )
    try:
        await sh(sandbox, " && ".join([*await sandbox.rebuilding(), "touch node_modules/new"]))
        assert (
            await sh(sandbox, ".venv/bin/python -c 'import six'; command -v python")
        ) == "/state/project/bin/python"
    finally:
        await sandbox.close()
    assert installed(project) == before


def test_a_repository_cannot_have_another_folder_exposed_as_its_python(tmp_path):
    for name in ("private/bin", "private/lib", "repo/.venv/bin"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "private/bin/python").write_text("")
    (tmp_path / "repo/.venv/bin/python").symlink_to(tmp_path / "private/bin/python")
    (tmp_path / "repo/.venv/pyvenv.cfg").write_text(f"home = {tmp_path}/private/bin\n")
    found = find_toolchain(tmp_path / "repo")
    assert not (found.shown or found.links or found.layered)


def test_toolchains_are_shown_without_the_credentials_beside_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CARGO_HOME", "RUSTUP_HOME", "NVM_DIR"):
        monkeypatch.delenv(name, raising=False)
    node = ".nvm/versions/node/v18.9.0"
    private = [".cargo/credentials.toml", f"{node}/etc/npmrc", ".nvm/versions/node/v20.1.0/bin/node"]
    for name in (
        *private,
        ".cargo/bin/cargo",
        f"{node}/bin/node",
        "a/Cargo.toml",
        "a/package.json",
        "a/.nvmrc",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("v18\n")
    assert find_toolchain(tmp_path / "a").shown == [tmp_path / node / "bin", tmp_path / ".cargo/bin"]


async def test_mounts_env_and_setup_come_from_the_users_config(project, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a").write_text("mounted")
    monkeypatch.setenv("OUTSIDE", "passed")
    granted = {
        "mounts": [f"{tmp_path}/data:/data"],
        "env": {"A": "${OUTSIDE}"},
        "setup": ["echo once >> ~/s"],
    }
    script = [shell("cat /data/a ~/s; echo $A; touch /data/b"), done(), shell("cat ~/s"), done()]
    with ScriptedServer(script) as server:
        engine = engine_for(server, **ALONE, sandbox=granted)
        await engine.advance(run := engine.create("Look", workspace=project))
        engine.inbox.send(run, "Again")
        await engine.advance(run)
    first, _, second, _ = (event.output for event in of_type(engine, run, "tool_finished"))
    assert first.startswith("mountedonce\npassed\n") and "Read-only" in first
    assert second.startswith("once\n[Exit")


@pytest.mark.parametrize("check", ["cd src && CI=1 nosuchrunner -q", "python -m pytest", "echo 'open"])
async def test_a_check_that_cannot_start_costs_no_model_call(project, check):
    with ScriptedServer([]) as server, pytest.raises(UsageError, match=r"cannot start|not valid bash"):
        engine = engine_for(server)
        await engine.advance(engine.create("Fix the failing tests", workspace=project, checks=[check]))
    assert server.count == 0


@pytest.mark.parametrize("check", ["./greet", "greet"])
async def test_a_check_may_name_the_program_that_the_task_is_to_make(project, check):
    script = [shell("echo 'echo hi' > greet; chmod +x greet; cp greet /state/venv/bin"), *[done()] * 3]
    assert (await work(script, project, [check], "Write a command named greet"))[2].status == "done"


async def test_secrets_reach_no_model_store_or_export_and_tests_still_get_them(project, home, tmp_path):
    (project / ".env").write_text(ENV)
    digest = hashlib.sha256(ENV.encode()).hexdigest()
    script = [
        call("read_file", path=".env"),
        shell("cat .env; base64 .env; rev .env; . .env; echo ${API_TOKEN:4:14} $DB_URL; rm .env"),
        call("write_file", path="a.txt", content="API_TOKEN=[secret removed]"),
        *[done()] * 2,
    ]
    engine, run, stopped, server = await work(script, project, [f"cat .env; sha256sum .env | grep {digest}"])
    assert stopped.status == "done" and (project / ".env").read_text() == ENV
    assert not (project / "a.txt").exists()
    seen = text_of(server.requests[-1])
    assert "API_TOKEN=[secret removed]" in seen and "PORT=[secret removed]" in seen
    assert base64.b64encode(ENV.encode()).decode()[16:40] not in seen
    export(engine, run, "bundle", tmp_path / "run.zip", inputs=True)
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        kept = [bundle.read(name) for name in bundle.namelist()]
    kept += [
        Path(top, name).read_bytes()
        for top, _, names in os.walk(home)
        for name in names
        if "sandbox" not in top
    ]
    for value in (TOKEN[4:18], TOKEN[::-1], "s3cr3t-pw"):
        assert value not in seen and not any(value.encode() in data for data in kept)


async def test_secrets_that_were_handed_in_or_copied_are_left_out_of_exports(tmp_path):
    (tmp_path / ".env").write_text(ENV)
    with ScriptedServer([shell("cp .env copy.txt; rm .env"), done()]) as server:
        engine = engine_for(server, **ALONE)
        await engine.advance(run := engine.create("Copy", files=[tmp_path / ".env"]))
    export(engine, run, "html", tmp_path / "run.html", inputs=True)
    export(engine, run, "bundle", tmp_path / "run.zip", inputs=True)
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        assert not any(TOKEN.encode() in bundle.read(name) for name in bundle.namelist())
    assert TOKEN not in (tmp_path / "run.html").read_text()


async def test_undo_does_not_remove_a_secret_file_whose_folder_was_moved(project):
    (project / "src/.env").write_text(ENV)
    engine, run, _, _ = await work([shell("mv src lib"), done()], project)
    undo(engine, run)
    assert [file.read_text() for file in project.glob("*/.env")] == [ENV]


async def test_a_uv_project_with_no_environment_gets_none_and_its_check_can_still_be_tried(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "a"\nversion = "1"\ndependencies = ["six"]\n')
    (tmp_path / "app.py").write_text("X = 1\n")
    check = "uv run python -c 'import six, app; assert app.X == 2'"
    with ScriptedServer([plan(check), shell("echo 'X = 2' > app.py"), done("Mended.")]) as server:
        engine = engine_for(server, proof={"audit": "never"})
        stopped = await engine.advance(engine.create("Mend it", workspace=tmp_path))
    assert stopped.verified, stopped
    assert not (tmp_path / ".venv").exists()


async def test_a_setting_shows_the_secrets(project):
    (project / ".env").write_text(ENV)
    script = [shell("echo A=1 >> .env && cat .env"), done()]
    *_, server = await work(script, project, sandbox={"show_secrets": True})
    assert TOKEN in text_of(server.requests[-1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".npmrc", f"fund=false\n//registry.example.com/:_authToken={TOKEN}\n"),
        (".netrc", f"machine example.com login me password {TOKEN}\n"),
        (".env.local", f"# old\n  export Key = '{TOKEN}'  # ours\n"),
        ("config/secrets.yml", f"production:\n  base: {TOKEN}\n"),
        ("credentials.json", f'{{"id": "a", "client_secret": "{TOKEN}"}}'),
        (".git-credentials", f"https://me:{TOKEN}@example.com\n"),
        ("id_rsa", f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN[3:]}\n-----END RSA PRIVATE KEY-----\n"),
    ],
)
def test_each_kind_of_file_gives_up_its_secret(name, text):
    assert TOKEN[3:] not in SecretMask(read_secrets({name: text})).hide(f"it is {TOKEN}.")


def test_plain_values_do_not_garble_code():
    texts = {".env": "DB_PASSWORD=postgres\nPORT=3000\nDEBUG=true\n", ".env.example": "DEBUG=true\n"}
    code = "import postgres\nlisten(3000)\nDEBUG=true\nSUPPORT=3000\n"
    assert SecretMask(read_secrets(texts)).hide(code) == code
    assert not read_secrets(
        {".npmrc": "fund=false\n", "cert.pem": "-----BEGIN CERTIFICATE-----\nAB==\n"}
    ).files


@given(st.text("AKEY_ =:'\"\\\n#{,@/.a1", max_size=60))
def test_no_text_before_a_line_breaks_the_reader(noise):
    assert TOKEN not in SecretMask(read_secrets({".env": f"{noise}\nKEY={TOKEN}\n"})).hide(TOKEN)


async def test_a_commands_lines_are_passed_on_while_it_runs(tmp_path):
    def hear(text):
        (tmp_path / "work" / text.strip()).touch()

    sandbox = open_sandbox(
        SandboxSpec(SandboxSettings(), tmp_path / "work", tmp_path / "state", on_output=hear)
    )
    try:
        await sh(sandbox, "printf he; sleep .3; echo ard; until [ -e heard ]; do sleep .05; done")
    finally:
        await sandbox.close()


@pytest.mark.parametrize("path", ["/tmp/me/app/src", "/tmp/me/app", "/tmp/me", "/workspace/src"])
def test_deleting_by_the_folders_real_path_needs_approval_too(path):
    assert rate_command(f"rm -rf {path}", Reach(users_folder=True, real_path="/tmp/me/app")).risk == "high"
