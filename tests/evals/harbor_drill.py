"""Runs Harbor's own trials of the adapter, with a scripted model and local processes for a container.

Needs a Python that has Harbor and Milepost, and uv on the path: python -m tests.evals.harbor_drill
"""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path

# Otherwise importing Harbor downloads a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.trajectories import Trajectory
from harbor.models.trial.config import TrialConfig
from harbor.trial.trial import Trial

from milepost.config import paths
from tests.support.scripted import ScriptedServer, call, fail

INSTRUCTION = "--help: write 你好 to hello.txt. This is text: $(touch expanded) `touch expanded` 'a\" {b}"
KEY = "dummy-key-0123456789"


class Local(BaseEnvironment):
    """The container's folders are folders beside the trial's."""

    @staticmethod
    def type():
        return "local"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    @property
    def root(self):
        return self.trial_paths.trial_dir / "container"

    def moved(self, text):
        return re.sub(r"(?<![\w/.-])/(installed-agent|logs|tests|app)\b", rf"{self.root}/\1", str(text))

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        for name in ("app", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / name).mkdir(parents=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.moved(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.moved(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.moved(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.moved(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        host = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", self.moved(command)),
            cwd=self.moved(cwd or "/app"),
            env=host | {"MILEPOST_CACHE": str(paths.cache())} | (self._merge_env(env) or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)


async def trial(folder, name, script):
    with ScriptedServer(script) as server:
        os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=server.url)
        agent = {
            "import_path": "milepost.evals.harbor:Milepost",
            "model_name": "openai/scripted",
            "kwargs": {"source": str(Path(__file__).parents[2]), "flags": "--no-plan --price 1,2"},
        }
        config = TrialConfig(
            task={"path": folder / "task"},
            trial_name=name,
            trials_dir=folder,
            agent=agent,
            environment={"import_path": f"{__name__}:Local"},
        )
        return await (await Trial.create(config)).run(), server


async def main(folder):
    for name, text in {
        "task.toml": 'version = "1.0"',
        "instruction.md": INSTRUCTION,
        "environment/Dockerfile": "FROM debian",
        "tests/test.sh": "#!/bin/sh\ngrep -c 你好 hello.txt > ../logs/verifier/reward.txt",
    }.items():
        (folder / "task" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "task" / name).write_text(text)

    script = [
        call("shell", command="echo 你好 > hello.txt"),
        call("submit", status="done", summary="Written."),
    ]
    result, server = await trial(folder, "solved", [reply.with_usage(1000, 100, 400) for reply in script])
    assert result.exception_info is None, result.exception_info
    assert result.verifier_result.rewards == {"reward": 1}
    used = result.agent_result
    assert (used.n_input_tokens, used.n_output_tokens, used.n_cache_tokens) == (2000, 200, 800)
    assert used.cost_usd > 0
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert any(INSTRUCTION in message["content"] for message in server.requests[0]["messages"])
    assert not list(folder.rglob("expanded"))
    steps = Trajectory.model_validate_json((folder / "solved/agent/trajectory.json").read_text()).steps
    assert [step.source for step in steps].count("agent") == 2
    assert not [log for log in folder.glob("solved/**/*.json*") if KEY.encode() in log.read_bytes()]
    print(f"Milepost {result.agent_info.version} earned the reward, with its usage and a valid trajectory.")

    result, _ = await trial(folder, "refused", lambda request: fail(401, "Incorrect API key"))
    assert result.exception_info.exception_type == "NonZeroAgentExitCodeError", result.exception_info
    print("A provider's refusal was the trial's error.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
