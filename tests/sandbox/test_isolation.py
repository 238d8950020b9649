"""What every back end but `none` must do."""

import asyncio
import os
from pathlib import Path

import pytest

from milepost.config.sandbox import SandboxSettings
from milepost.sandbox import diagnose
from milepost.sandbox.base import GuestError, Mount, SandboxError
from tests.support.sandboxes import ISOLATING, sh


@pytest.fixture(params=ISOLATING)
def backend(request):
    return request.param


async def test_host_files_are_hidden_even_through_a_link(sandbox, home, tmp_path):
    for secret in (home / "config.toml", tmp_path / "beside"):
        secret.write_text("secret")
        await sh(sandbox, f"ln -sf {secret} link")
        with pytest.raises(GuestError, match="No such file"):
            await sandbox.read("link")
    await sh(sandbox, f"test ! -e {__file__}")
    # An image has a file of its own by that name.
    assert await sh(sandbox, "stat -c '%d %i' /etc/shadow || :") != "{0.st_dev} {0.st_ino}".format(
        Path("/etc/shadow").stat()
    )


async def test_a_workspace_that_holds_milepost_home_does_not_expose_it(make, tmp_path, monkeypatch):
    (stored := tmp_path / "workspace/.milepost").mkdir(parents=True)
    (stored / "config.toml").write_text("secret")
    monkeypatch.setenv("MILEPOST_HOME", str(stored))
    assert await sh(make(), "ls -A .milepost") == ""


async def test_commands_have_no_privileges_and_cannot_change_what_is_shared(sandbox):
    assert await sh(sandbox, "grep CapEff /proc/self/status") == "CapEff:\t0000000000000000"
    assert await sh(sandbox, "grep NoNewPrivs /proc/self/status") == "NoNewPrivs:\t1"
    assert await sh(sandbox, "grep -oP '\\w+(?=:)' /proc/net/dev") == "lo"
    shared = "/usr /etc /proc/sys/kernel/core_pattern $(dirname $(which pip))"
    assert await sh(sandbox, f"for path in {shared}; do test ! -w $path || echo $path; done") == ""


async def test_a_read_only_mount_stays_unchanged(make, tmp_path):
    (source := tmp_path / "source").mkdir()
    sandbox = make(mounts=(Mount(source, "/in"), Mount(source, "/out", writable=True)))
    await sandbox.write("/out/file", b"one")
    with pytest.raises(GuestError, match="only"):
        await sandbox.write("/in/file", b"two")
    assert await sandbox.read("/in/file") == b"one"


async def test_a_link_in_the_workspace_cannot_redirect_a_mount(make, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    await sh(make(), f"ln -s {outside} data")
    with pytest.raises(SandboxError, match="link"):
        await make(mounts=(Mount(outside, "/workspace/data/in"),)).start()
    assert not list(outside.iterdir())


async def test_the_hosts_loopback_is_out_of_reach_and_the_refusal_says_how_to_allow_it(sandbox, server):
    target = f"127.0.0.1:{server.server_port}"
    assert (await sandbox.run(f"curl -s http://{target}", timeout=30)).exit_code == 7
    refusal = await sh(sandbox, f"no_proxy= NO_PROXY= curl -s http://{target}")
    assert "loopback" in refusal and f"--allow-host {target}" in refusal
    assert server.seen == []


async def test_pip_reaches_the_registry_only_when_the_network_is_on(make):
    install = "python -m pip install --retries 1 --no-deps iniconfig"
    refused = await make(network="none").run(install, timeout=120)
    assert refused.exit_code == 1 and "the network is off" in refused.output
    await sh(make(), f"{install} && uv pip install --no-deps mccabe && python -c 'import iniconfig, mccabe'")


FORKS = """
import os, time
for count in range(100):
    try:
        if not os.fork(): time.sleep(600)
    except OSError: break
print(count)
os.killpg(0, 9)
"""


async def test_processes_are_limited_or_doctor_says_that_they_are_not(make, configured):
    sandbox = make(processes=30)
    await sandbox.write("forks.py", FORKS.encode())
    started = int((await sandbox.run("exec python forks.py", timeout=60)).output)
    limited = all(finding.ok for finding in diagnose(SandboxSettings(**configured)))
    assert (started < 30) == limited
    assert limited or os.getuid() == 0
    assert await sh(sandbox, "echo alive") == "alive"


async def test_a_sandbox_filled_with_jobs_recovers(make):
    sandbox = make(processes=12)
    try:
        for _ in range(12):
            await sandbox.run("sleep 600", timeout=1, background=True)
    except SandboxError as error:
        assert "sandbox.processes" in str(error)
    assert await sh(sandbox, "echo alive") == "alive"


async def test_a_signal_from_inside_does_not_end_the_helper(sandbox):
    assert await sh(sandbox, "kill -INT $PPID; kill $PPID; kill -9 $PPID; echo alive") == "alive"


async def test_a_killed_helper_is_reported_and_replaced(sandbox):
    await sandbox.start()
    running = asyncio.create_task(sandbox.run("sleep 600", timeout=600))
    await asyncio.sleep(0.1)
    sandbox._connection._process.kill()
    with pytest.raises(SandboxError, match="next call restarts"):
        await running
    assert await sh(sandbox, "echo again") == "again"


@pytest.mark.parametrize("backend", ["bwrap"])
async def test_no_cgroup_is_left_behind(sandbox):
    await sandbox.start()
    argv = sandbox._connection.launch.argv
    cgroups = [Path(word).parent for word in argv if word.startswith("/sys/fs/cgroup")]
    assert all(folder.exists() for folder in cgroups)
    await sandbox.close()
    assert not any(folder.exists() for folder in cgroups)
