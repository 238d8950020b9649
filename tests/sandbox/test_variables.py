"""What the sandbox's variables tell the package managers."""

import shutil
import subprocess

import pytest

from milepost.sandbox.variables import guest_environment


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_does_not_look_for_its_own_update(tmp_path):
    (tmp_path / "home").mkdir()
    folders = [shutil.which(name).rpartition("/")[0] for name in ("npm", "node")]
    variables = guest_environment(str(tmp_path), folders) | {"NPM_CONFIG_OFFLINE": "true"}
    argv = ["npm", "config", "get", "update-notifier"]
    assert subprocess.check_output(argv, cwd=tmp_path, env=variables, text=True) == "false\n"
