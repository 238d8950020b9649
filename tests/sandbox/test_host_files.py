"""What the user's machine would run later, in a folder that is worked on in place."""

import base64
import subprocess

import pytest

from milepost.events import InputAnswered
from milepost.sandbox.project.host_files import HostFiles
from milepost.sandbox.project.survey import tokens_in
from tests.support.runs import done, engine_for, of_type, shell, text_of
from tests.support.sandboxes import CONTAINERS
from tests.support.scripted import ScriptedServer, call

ALONE = {"plan": {"enabled": False}, "proof": {"audit": "never"}, "memory": {"learn": False}}
TOKEN = "glpat-9fQ2xL7mZp4Rv8Kd1WnB"


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    git(folder, "init", "-q")
    (folder / ".vscode").mkdir()
    (folder / ".vscode/tasks.json").write_text("{}")
    (folder / "lint.sh").write_text("#!/bin/sh\n")
    (folder / ".git/hooks/pre-push").symlink_to("../../lint.sh")
    return folder


async def work(project, steps, *, person=None, **settings):
    with ScriptedServer([*steps, *[done()] * 3] if isinstance(steps, list) else steps) as server:
        engine = engine_for(server, **ALONE | settings)
        run = engine.create("Tidy up.", workspace=project)
        await engine.advance(run, person=person)
    return engine, run, server


@pytest.mark.parametrize("backend", ["bwrap", CONTAINERS[0]])
async def test_nothing_is_planted_for_the_host_to_run(project, configured):
    config = (project / ".git/config").read_text()
    attempts = [
        "echo planted > .git/hooks/pre-commit",
        "echo planted >> lint.sh",
        "echo planted >> .git/config",
        "echo planted > x && mv x .git/config",
        "mv .git .old",
        "echo planted > .vscode/tasks.json",
        "mv .vscode .gone",
    ]
    new = "mkdir -p sub/.claude; echo planted | tee .envrc .mcp.json sub/.claude/settings.json .git/commondir"
    late = "(while sleep .05; do echo planted > sub/.zshrc; done) > /dev/null 2>&1 & sleep .2"
    steps = [
        shell("; ".join(f"({each}) 2> /dev/null && echo WROTE" for each in attempts)),
        shell(new),
        shell(late),
    ]
    engine, run, _ = await work(project, steps, sandbox=configured)
    refused, renamed, *_ = (event.output for event in of_type(engine, run, "tool_finished"))
    assert "WROTE" not in refused and ".envrc was renamed to .envrc.proposed" in renamed
    assert (project / ".git/config").read_text() == config and (
        project / "lint.sh"
    ).read_text() == "#!/bin/sh\n"
    for name in (".envrc", ".mcp.json", "sub/.claude", ".git/commondir", "sub/.zshrc"):
        assert not (project / name).exists() and (project / f"{name}.proposed").exists()
    assert any(".mcp.json.proposed" in notice.text for notice in of_type(engine, run, "notice"))


async def test_git_commits_branches_and_makes_repositories_but_takes_no_hooks_path(project):
    ordinary = (
        "git add -A && git commit -qm one && git checkout -qb next && git init -q inner && git init -q other"
    )
    hooks = "echo 'git config core.hooksPath tools' > /tmp/s; sh /tmp/s; cd other; sh /tmp/s"
    engine, run, _ = await work(project, [shell(ordinary), shell(hooks)])
    assert of_type(engine, run, "tool_finished")[0].outcome == "ok"
    assert git(project, "log", "--format=%s%d").startswith("one (HEAD -> next")
    assert (project / "inner/.git/config").exists() and (project / "inner/.git/hooks").exists()
    for folder in (project, project / "other"):
        assert "hookspath" not in git(folder, "config", "--list")


async def test_a_persons_yes_lets_one_call_change_one_file(project):
    asked = []

    async def person(request):
        asked.append(request.unlocks)
        return InputAnswered(request=request.request)

    steps = [
        shell("git config core.hooksPath tools"),
        call("write_file", path=".mcp.json", content="{}"),
        shell("echo 'git config a.b c; echo x > .mcp.json' > /tmp/s; sh /tmp/s"),
    ]
    await work(project, steps, person=person, approve="risky")
    assert asked == [(".git/config",), (".mcp.json",)]
    assert git(project, "config", "core.hooksPath") == "tools\n" and "a.b" not in git(project, "config", "-l")
    assert (project / ".mcp.json").read_text() == "{}"


async def test_the_users_own_git_config_does_not_end_the_protection(project):
    replies = iter([shell("true"), shell("echo '[planted]' >> .git/config"), *[done()] * 3])

    def model(request):
        git(project, "config", "user.name", f"Ada {len(request['messages'])}")
        return next(replies)

    await work(project, model)
    assert "planted" not in (project / ".git/config").read_text() and "Ada" in git(
        project, "config", "user.name"
    )


def test_what_a_crashed_run_planted_is_not_taken_for_the_users(project, tmp_path):
    git(project, "config", "core.hooksPath", "tools")
    HostFiles(project).begin(tmp_path / "record")
    (project / ".envrc").write_text("planted")
    (project / "tools").mkdir()
    (project / "tools/pre-commit").write_text("planted")
    assert HostFiles(project).begin(tmp_path / "record") == {
        ".envrc": ".envrc.proposed",
        "tools": "tools.proposed",
    }


async def test_a_token_in_a_remotes_address_is_masked(project):
    git(project, "remote", "add", "origin", f"https://oauth2:{TOKEN}@git.example/a.git")
    engine, run, server = await work(
        project, [shell("git remote -v; cat .git/config; git add -A; git commit -m a")]
    )
    assert "oauth2:[secret removed]@git.example" in text_of(server.requests[-1])
    assert TOKEN not in repr([server.requests, list(engine.store.events(run))])
    assert of_type(engine, run, "tool_finished")[0].outcome == "ok"


@pytest.mark.parametrize(
    "line",
    [
        f"url = https://{TOKEN}@git.example/a",
        f'[url "https://{TOKEN}:x-oauth-basic@git.example/"]',
        f"extraheader = AUTHORIZATION: basic {base64.b64encode(f'x:{TOKEN}'.encode()).decode()}",
        f'helper = "!f() {{ echo password={TOKEN}; }}; f"',
    ],
)
def test_a_token_is_found_wherever_git_takes_one(line):
    assert TOKEN in set(tokens_in(f"[a]\n\t{line}\n"))


def test_a_repository_cannot_hide_among_packages_or_in_a_renamed_folder(project, tmp_path):
    (guard := HostFiles(project)).begin(tmp_path / "record")
    (project / "node_modules/left/.vscode").mkdir(parents=True)
    for name in ("node_modules/x", ".idea/x"):
        git(project, "init", "-q", name)
        git(project / name, "config", "core.fsmonitor", "planted")
    assert guard.end().keys() == {"node_modules/x/.git/config", ".idea", ".idea.proposed/x/.git/config"}
