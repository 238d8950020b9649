"""Real git repositories."""

import shlex
import subprocess

from tests.support.folders import build


def git(folder, command, check=True):
    done = subprocess.run(["git", *shlex.split(command)], cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def repository(folder, files, options=""):
    build(folder, files)
    git(folder, f"init -q -b main {options}")
    for command in ("config user.name Ada", "config user.email ada@example.com", "add .", "commit -qm first"):
        git(folder, command)
    return folder
