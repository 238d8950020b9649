"""Writes a Dockerfile, and the files beside it, that rebuild a stored tool from pinned packages."""

from __future__ import annotations

import json
import re
import shlex
from pathlib import Path

from milepost.disk import remove_tree
from milepost.errors import UsageError
from milepost.features.toolbox.mirror import mirror
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox
from milepost.features.toolbox.workshop import REPOSITORY_ON_PATH
from milepost.messages import coded
from milepost.sandbox.layers import REPOSITORY, TOP, VENV


def export(toolbox: Toolbox, name: str, folder: Path) -> Path:
    tool, files = toolbox.get(name), toolbox.folder_of(name) / "layer" / "files"
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(coded("tool.folder_not_empty", folder=folder))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        mirror(files, folder / "tool", without=("venv", "python"))
    except BaseException:
        remove_tree(folder / "tool")
        raise
    (folder / "requirements.txt").write_text(
        "".join(f"{line}\n" for line in tool.requirements), encoding="utf-8"
    )
    (folder / "Dockerfile").write_text(dockerfile(tool), encoding="utf-8")
    return folder / "Dockerfile"


def dockerfile(tool: StoredTool) -> str:
    version = found[0] if (found := re.match(r"\d+\.\d+", tool.python)) else "3"
    lines = [
        f"# {tool.name}: {json.dumps(tool.source)} at commit {tool.commit}, with its patches applied.",
        f"ARG BASE=python:{version}-bookworm",
        "FROM $BASE",
        f"LABEL org.opencontainers.image.revision={tool.commit}",
    ]
    if tool.debian_packages:
        install = f"apt-get install -y --no-install-recommends {shlex.join(tool.debian_packages)}"
        lines.append(
            _run(f"apt-get update; DEBIAN_FRONTEND=noninteractive {install}; rm -r /var/lib/apt/lists/*")
        )
    lines += [
        f"COPY tool {TOP}",
        "COPY requirements.txt /requirements.txt",
        f"ENV PATH={TOP}/bin:{VENV}/bin:$PATH VIRTUAL_ENV={VENV} BASH_ENV={TOP}/env.sh LANG=C.UTF-8",
        _run(f"python3 -m venv {VENV}; {REPOSITORY_ON_PATH}"),
        _run("pip install --no-cache-dir --no-deps -r /requirements.txt"),
        _run(f"trap 'rm -rf /smoke' EXIT; cp -RPp {REPOSITORY} /smoke; cd /smoke\n{tool.smoke_test}"),
        "WORKDIR /workspace",
        'ENTRYPOINT ["bash", "-c", "exec \\"$@\\"", "--"]',
    ]
    return "\n".join(lines) + "\n"


def _run(script: str) -> str:
    """In the JSON form no text of a script can become an instruction."""
    return f"RUN {json.dumps(['bash', '-ec', script])}"
