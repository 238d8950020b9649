"""Layers on the container back end."""

from tests.support import containers
from tests.support.runs import milepost, shell
from tests.support.sandboxes import ONE_ENGINE
from tests.toolbox.samples import play, store


@ONE_ENGINE
async def test_tool_built_in_a_container_runs_there_and_says_what_it_cannot_do(
    repository, tmp_path, home, monkeypatch
):
    sandbox = {"backend": "podman", **containers.SMALL_IMAGE}
    (home / "config.toml").write_text("[sandbox]\n" + "".join(f"{k} = {v!r}\n" for k, v in sandbox.items()))
    with containers.service(tmp_path) as variables:
        for name in containers.OTHER_ENGINES:
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        script = [shell("apt-get install hello"), shell("uv pip install six"), store()]
        played = await play(script, add=repository, sandbox=sandbox)
        assert played.stopped.status == "done", played.stopped.reason
        assert "only with --sandbox bwrap" in played.outputs("shell")[0]
        used = milepost("toolbox", "run", "hello", "--", "python", "-c", "import six, hello", cwd=tmp_path)
        assert (used.code, used.out) == (0, "hello\n")
    elsewhere = milepost("toolbox", "run", "hello", "--sandbox", "bwrap", "--", "true", cwd=tmp_path)
    assert elsewhere.code == 2 and "--sandbox docker or podman" in elsewhere.err
