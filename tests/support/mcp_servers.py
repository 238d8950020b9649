"""Entries of an mcpServers file for the test servers, and their traces."""

import json
import subprocess
import sys
from pathlib import Path


def demo(folder, *mode, **entry):
    script = Path(__file__).with_name("mcp_demo.py")
    return {"command": sys.executable, "args": [str(script), str(folder), *mode], **entry}


def bare(folder, tools=1, **entry):
    script = Path(__file__).with_name("mcp_bare.py")
    return {"command": sys.executable, "args": ["-S", str(script), str(folder), str(tools)], **entry}


def mcp_file(folder, **servers):
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return str(folder / "mcp.json")


def traces(folder, name):
    return (folder / name).read_text().splitlines() if (folder / name).exists() else []


def living(folder):
    """The servers started in `folder` that still run."""
    listing = ["ps", "-o", "pid=,stat=", "-p", ",".join(traces(folder, "pids"))]
    rows = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return [int(row.split()[0]) for row in rows if "Z" not in row]
