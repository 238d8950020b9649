import asyncio
import shutil

import pytest

from tests.support.runs import shell
from tests.toolbox.github_server import GitHubServer, commit
from tests.toolbox.samples import HELLO, play, store


@pytest.fixture(autouse=True)
def github(tmp_path_factory, home, monkeypatch):
    """Also named in the home's config, so that no command under test can fall back on the real one."""
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    with GitHubServer(tmp_path_factory.mktemp("github")) as server:
        (home / "config.toml").write_text(f'[toolbox]\ngithub_url = "{server.url}"\n')
        monkeypatch.setattr("tests.toolbox.samples.SETTINGS", {"toolbox": {"github_url": server.url}})
        yield server


@pytest.fixture
def repository(tmp_path):
    commit(tmp_path / "hello", HELLO)
    return tmp_path / "hello"


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    root = tmp_path_factory.mktemp("built")
    commit(root / "hello", HELLO)
    script = [shell("echo '# patched' >> hello.py"), store(experience="It cannot say goodbye.")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILEPOST_HOME", str(root / "home"))
        played = asyncio.run(play(script, add=root / "hello"))
    assert played.stopped.status == "done", played.stopped.reason
    return root


@pytest.fixture
def hello(_built, home):
    """A tool that was built under another home and copied here, as a fleet's shared folder would be."""
    shutil.copytree(_built / "home" / "toolbox", home / "toolbox", symlinks=True)
    return home / "toolbox" / "hello"
