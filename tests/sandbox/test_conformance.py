"""What every back end must do."""

import asyncio
import json
import os
import subprocess
import sys
import zipfile

import pytest

from milepost.sandbox.base import GuestError, SandboxError
from tests.support.sandboxes import count_running, sh, unique_sleep, until


async def test_exit_code_and_the_order_of_both_streams_are_not_lost(sandbox):
    result = await sandbox.run("echo 一; echo two >&2; echo three; exit 7", timeout=30)
    assert (result.exit_code, result.output, result.timed_out) == (7, "一\ntwo\nthree\n", False)
    assert result.full_output is None
    assert await sh(sandbox, "yes | head -1") == "y"


async def test_a_command_that_reads_input_does_not_hang(sandbox):
    assert (await sandbox.run("read x", timeout=30)).exit_code == 1


async def test_a_timeout_keeps_the_output_and_spares_no_child(sandbox):
    sleep = unique_sleep()
    command = f"echo so far; (timeout 999 {sleep} &); setsid {sleep} & sleep infinity"
    for seconds in (1, 10, 100):  # A busy machine may not get as far as the echo.
        if (result := await sandbox.run(command, timeout=seconds)).output:
            break
    assert (result.exit_code, result.timed_out, result.output) == (None, True, "so far\n")
    assert count_running(sleep) == 0


async def test_endless_output_still_times_out(sandbox):
    assert (await sandbox.run("yes", timeout=0.2)).timed_out


async def test_a_slow_call_blocks_no_other_and_a_cancel_ends_it(sandbox):
    sleep = unique_sleep()
    slow = asyncio.create_task(sandbox.run(sleep, timeout=600))
    answers = await asyncio.gather(*(sh(sandbox, f"echo {n}") for n in range(20)))
    assert answers == [str(n) for n in range(20)]
    await until(lambda: count_running(sleep))
    slow.cancel()
    with pytest.raises(asyncio.CancelledError):
        await slow
    assert count_running(sleep) == 0


async def test_a_background_server_can_be_queried_and_stopped(sandbox):
    await sandbox.write("page", b"hello")
    job = await sandbox.run("python -m http.server -b 127.0.0.1 0", timeout=1, background=True)
    assert (job.exit_code, job.timed_out) == (None, False)
    port = await sh(sandbox, f"until grep -oP 'port \\K\\d+' {job.full_output}; do sleep 0.05; done")
    assert await sh(sandbox, f"curl -s http://localhost:{port}/page") == "hello"
    await sh(sandbox, f"kill -- -{job.pid}; while kill -0 {job.pid}; do sleep 0.02; done")


async def test_an_ampersand_neither_hangs_the_call_nor_kills_the_job(sandbox):
    result = await sandbox.run("(until [ -e go ]; do sleep 0.02; done; echo late) & echo now", timeout=60)
    assert (result.exit_code, result.output) == (0, "now\n")
    await sh(sandbox, f"touch go; until grep late {result.full_output}; do sleep 0.02; done")


async def test_the_error_after_fifty_megabytes_is_not_lost(sandbox):
    result = await sandbox.run("echo first; yes 数据 | head -c 49000000; echo the error >&2", timeout=120)
    assert result.output.startswith("first\n") and result.output.endswith("the error\n")
    assert len(result.output) <= 12_000 and "\ufffd" not in result.output
    assert await sandbox.read(result.full_output, offset=49_000_006) == b"the error\n"


async def test_odd_commands_do_not_crash(sandbox):
    assert await sh(sandbox, r"printf '\xd6\xd0\xce\xc4\n'") == "中文"
    assert await sh(sandbox, r"printf '好的\xff\n'") == "好的\ufffd"
    assert await sh(sandbox, f"x={'a' * 300_000}; echo ${{#x}}") == "300000"
    with pytest.raises(GuestError, match="NUL"):
        await sandbox.run("echo \0", timeout=30)


async def test_files_keep_their_bytes_and_mode(sandbox, tmp_path):
    data = os.urandom(3_000_000)
    await sandbox.write("新建/报告.bin", data)
    assert (tmp_path / "workspace/新建/报告.bin").read_bytes() == data
    assert await sandbox.read("/workspace/新建/报告.bin", offset=5, size=10) == data[5:15]
    await sh(sandbox, "touch tool; chmod +x tool")
    await sandbox.write("tool", b"echo ran")
    assert await sh(sandbox, "./tool") == "ran"


async def test_a_missing_file_a_folder_or_a_pipe_is_an_error_not_a_hang(sandbox):
    await sh(sandbox, "mkdir folder; mkfifo pipe")
    for path, cause in [("gone", "No such file"), ("folder", "Is a directory"), ("pipe", "Not a regular")]:
        with pytest.raises(GuestError, match=f"{cause}.*: {path}"):
            await sandbox.read(path)
    with pytest.raises(GuestError, match="Not a regular"):
        await sandbox.write("pipe", b"")


async def test_host_keys_and_index_passwords_stay_outside(make, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-123456")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:dummy-password@mirror.example/simple")
    seen = await sh(make(), "env; cat /proc/$PPID/environ /proc/$PPID/cmdline")
    assert "dummy" not in seen
    assert "PIP_INDEX_URL=https://mirror.example/simple" in seen


async def test_plots_need_no_display_and_leave_no_litter(sandbox, tmp_path):
    await sandbox.write("mine.py", b"import matplotlib.pyplot as p; p.plot([1]); p.savefig('a.png')")
    await sandbox.start()
    fonts = "stat -c '%n %y' $MPLCONFIGDIR/*"
    before = await sh(sandbox, fonts)
    assert await sh(sandbox, "python3 -c 'import mine'") == ""
    assert sorted(path.name for path in (tmp_path / "workspace").iterdir()) == ["a.png", "mine.py"]
    assert await sh(sandbox, fonts) == before


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
async def test_installed_packages_shadow_the_base_last_and_do_not_leak(make, tmp_path, installer):
    first = make()
    await first.start()
    with zipfile.ZipFile(tmp_path / "workspace/xlrd-99-py3-none-any.whl", "w") as wheel:
        wheel.writestr("xlrd/__init__.py", "__version__ = 'mine'")
        wheel.writestr("xlrd-99.dist-info/METADATA", "Metadata-Version: 2.1\nName: xlrd\nVersion: 99\n")
        wheel.writestr("xlrd-99.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("xlrd-99.dist-info/RECORD", "")
    await sh(first, f"{installer} install --no-index xlrd-99-py3-none-any.whl")
    await first.close()
    version = "python -c 'import xlrd; print(xlrd.__version__)'"
    assert await sh(make(), version) == "mine"
    assert await sh(make("other"), version) != "mine"


PROBE = """
import os, signal, time
calls = []
def count():
    print("noise")
    calls.append(1)
    return len(calls)
def fail(): raise ValueError("坏了")
def die(): os._exit(3)
def polite():
    try: time.sleep(600)
    except KeyboardInterrupt: return "interrupted"
def deaf():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    time.sleep(600)
"""


@pytest.fixture
async def call(sandbox):
    """Calls PROBE, which a start-up file in the private layer adds to the guest package."""
    site = await sh(sandbox, "echo $VIRTUAL_ENV/lib/*/site-packages")
    await sandbox.write(f"{site}/probe.py", PROBE.encode())
    await sandbox.write(f"{site}/probe.pth", f"import milepost_guest as g; g.__path__ += [{site!r}]".encode())
    await sandbox.write("json.py", b"raise SystemExit('the workspace shadowed the standard library')")
    return lambda function, timeout=60: sandbox.call("probe", function, {}, timeout=timeout)


async def test_a_worker_keeps_its_state_through_errors_and_interrupts_and_returns_after_death(call):
    assert await call("count") == 1
    with pytest.raises(GuestError, match="ValueError: 坏了"):
        await call("fail")
    assert await call("polite", 0.5) == "interrupted"
    assert await call("count") == 2
    with pytest.raises(GuestError, match="exit 3"):
        await call("die")
    assert await call("count") == 1


async def test_a_worker_that_ignores_the_interrupt_is_killed(call):
    await call("count")
    with pytest.raises(GuestError, match="was killed"):
        await call("deaf", 0.5)
    assert await call("count") == 1


async def test_closing_ends_calls_and_jobs_and_the_sandbox_can_start_again(sandbox):
    sleep = unique_sleep()
    await sh(sandbox, f"echo kept > file; (setsid {sleep} &)")
    running = asyncio.create_task(sandbox.run(sleep, timeout=600))
    await until(lambda: count_running(sleep) == 2)
    await sandbox.close()
    assert count_running(sleep) == 0
    with pytest.raises(SandboxError):
        await running
    assert await sh(sandbox, "cat file") == "kept"


PARENT = """
import asyncio, pathlib, sys
from milepost.sandbox import open_sandbox
from milepost.sandbox.base import SandboxSettings, SandboxSpec
settings, folder, sleep = SandboxSettings.model_validate_json(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3]
sandbox = open_sandbox(SandboxSpec(settings, folder / "w", folder / "s"))
# Two loops: the threads of the first have gone, which must not take the job with them.
asyncio.run(sandbox.run(sleep, timeout=1, background=True))
asyncio.run(sandbox.run(f"(setsid {sleep} &); {sleep}", timeout=600))
"""


async def test_no_child_outlives_a_killed_parent(configured, tmp_path):
    sleep = unique_sleep()
    with subprocess.Popen([sys.executable, "-c", PARENT, json.dumps(configured), tmp_path, sleep]) as parent:
        try:
            await until(lambda: count_running(sleep) == 3)
        finally:
            parent.kill()
    await until(lambda: count_running(sleep) == 0)


async def test_a_memory_hog_fails_alone(make):
    sandbox = make(memory_mb=150)
    result = await sandbox.run("python -c 'b\"x\" * 400_000_000'", timeout=60)
    assert result.exit_code == 137 or "MemoryError" in result.output
    assert await sh(sandbox, "python -c 'print(len(b\"x\" * 40_000_000))'") == "40000000"


async def test_an_allowed_host_port_and_a_server_inside_are_both_reachable(make, server):
    sandbox = make(state="deep/" * 30, network="none", allow_hosts=[f"localhost:{server.server_port}"])
    url = f"http://127.0.0.1:{server.server_port}"
    assert await sh(sandbox, f"curl -sS {url}/a?b") == "from the host"
    assert server.seen[0][0] == "GET /a?b HTTP/1.1"
    assert await sh(sandbox, f"curl -sS --proxytunnel {url}") == "from the host"
    await sh(
        sandbox,
        f"head -c 8000000 /dev/urandom > big; curl -sS -H Expect: --data-binary @big {url} | cmp - big",
    )
    await test_a_background_server_can_be_queried_and_stopped(sandbox)
