"""The reference servers from PyPI, in an environment of their own."""

import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

from milepost.config import paths
from milepost.engine.catalog import call_tool, find_tools
from milepost.locks import file_lock
from tests.support.context import open_context
from tests.support.mcp_servers import mcp_file

PINS = ("mcp-server-time==2026.10.19", "mcp-server-git==2026.10.19", "mcp==2.4.1")


@pytest.fixture(scope="session")
def programs():
    folder = paths.cache() / "tests" / f"mcp-servers-{sys.implementation.cache_tag}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    stamp, uv = folder / "pins", find_uv_bin()
    with file_lock(folder.with_suffix(".lock")):
        if not (stamp.exists() and stamp.read_text() == str(PINS) and (folder / "bin/python").exists()):
            subprocess.run([uv, "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
            subprocess.run(
                [uv, "pip", "install", "-q", "--compile-bytecode", "-p", folder, *PINS], check=True
            )
            stamp.write_text(str(PINS))
    return folder / "bin"


async def test_the_time_and_git_servers_work_side_by_side(tmp_path, programs):
    subprocess.run(["git", "init", "-q", repository := tmp_path / "repository"], check=True)
    (repository / "notes.txt").write_text("hello")
    file = mcp_file(
        tmp_path,
        time={"command": str(programs / "mcp-server-time"), "args": ["--local-timezone", "UTC"]},
        git={"command": str(programs / "mcp-server-git"), "args": ["--repository", str(repository)]},
    )
    async with open_context(tmp_path, tools={"mcp_config": file}) as context:
        found = await context.use(find_tools, query="convert time between timezones")
        assert found.data["tools"][0] == "time.convert_time"
        zones = {"source_timezone": "UTC", "time": "04:00", "target_timezone": "Asia/Shanghai"}
        converted = await context.use(call_tool, name="time.convert_time", arguments=zones)
        assert "T12:00" in json.loads(converted.output)["target"]["datetime"]

        where = {"repo_path": str(repository)}
        await context.use(call_tool, name="git.git_add", arguments=where | {"files": ["notes.txt"]})
        assert (
            "new file:   notes.txt"
            in (await context.use(call_tool, name="git.git_status", arguments=where)).output
        )
        risks = [
            (await call_tool.rate({"name": f"git.{n}"}, context)).risk for n in ("git_status", "git_add")
        ]
        assert risks == ["low", "high"]
