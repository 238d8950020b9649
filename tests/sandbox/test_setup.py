import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from milepost.config.sandbox import SandboxSettings
from milepost.errors import UsageError
from milepost.sandbox import diagnose, environment, open_sandbox
from milepost.sandbox.base import SandboxError, SandboxSpec
from milepost.sandbox.bwrap import namespace_fix

NOBODY = 65534
REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("script", [None, "#!/bin/sh\necho 'uid map: Permission denied' >&2; exit 1"])
async def test_without_a_sandbox_nothing_runs_on_the_host(tmp_path, monkeypatch, script):
    if script:
        (tmp_path / "bwrap").write_text(script)
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    sandbox = open_sandbox(SandboxSpec(SandboxSettings(), tmp_path / "workspace", tmp_path / "state"))
    with pytest.raises(UsageError, match="Permission denied" if script else "apt install bubblewrap"):
        await sandbox.run("> ran", timeout=5)
    assert not (tmp_path / "workspace/ran").exists()
    assert not diagnose(SandboxSettings())[0].ok


def test_ubuntus_restriction_is_named(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "AppArmor" in namespace_fix(tmp_path)


def test_a_failed_build_leaves_nothing_that_looks_finished(tmp_path, monkeypatch):
    monkeypatch.setenv("MILEPOST_CACHE", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    told = []
    with pytest.raises(SandboxError, match="Cannot build") as caught:
        environment.ensure(told.append)
    assert "\n" not in str(caught.value) and len(told) == 1
    assert list((tmp_path / "sandbox").iterdir()) == []


def test_runs_that_start_togetherbuild_once(tmp_path):
    builds = []
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: environment.build_once(tmp_path / "base", builds.append), range(8)))
    assert len(builds) == 1


def link_tree(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    same_disk = source.stat().st_dev == target.parent.stat().st_dev
    subprocess.run(["cp", "-al" if same_disk else "-a", source, target], check=True)


@pytest.mark.skipif(os.getuid() != 0, reason="the suite is already running as an ordinary user")
def test_nothing_depends_on_being_root():
    """Root's home may be closed to others, so all that the suite needs is linked into a folder outside it."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = environment.ensure(print).packages
    with tempfile.TemporaryDirectory() as name:
        stage = Path(name)
        for part in ("src", "tests", "pyproject.toml"):
            link_tree(REPOSITORY / part, stage / part)
        link_tree(packages, stage / "cache/sandbox" / packages.name)
        if not (python := shutil.which(version, path="/usr/bin:/usr/local/bin")):
            link_tree(Path(sys.base_prefix).resolve(), stage / "python")
            python = stage / "python/bin" / version
        subprocess.run([python, "-m", "venv", "--without-pip", stage / "venv"], check=True)
        site = f"lib/{version}/site-packages"
        (stage / "venv" / site).rmdir()
        for part in (site, "bin/uv"):
            link_tree(Path(sys.prefix, part), stage / "venv" / part)
        for folder in (stage, stage / "cache/sandbox"):
            os.chown(folder, NOBODY, NOBODY)
        variables = {"HOME": name, "MILEPOST_CACHE": f"{name}/cache", "PYTHONPATH": f"{name}/src"}
        suite = ["tests/sandbox/test_conformance.py", "tests/sandbox/test_isolation.py", "-k", "bwrap"]
        suite.append(
            "tests/sandbox/test_loss.py::test_what_the_user_writes_while_a_command_runs_is_not_the_runs"
        )
        done = subprocess.run(
            [stage / "venv/bin/python", "-m", "pytest", "-q", f"--basetemp={name}/tmp", *suite],
            cwd=stage,
            env=os.environ | variables | {"PATH": "/usr/local/bin:/usr/bin:/bin"},
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
