"""Milepost as an installed agent of Harbor, the harness of Terminal-Bench. Only Harbor imports this."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, NonZeroAgentExitCodeError
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field, field_validator

from milepost.disk import with_home
from milepost.engine.state import RunState
from milepost.evals.endings import had_its_chance
from milepost.events import Event, parse_event
from milepost.models.presets import PRESETS
from milepost.reports.atif import trajectory

_ROOT = "/installed-agent/milepost"
_EVENTS = "events.jsonl"
_PLACES = f'export MILEPOST_HOME={_ROOT}/home MILEPOST_CACHE="${{MILEPOST_CACHE:-{_ROOT}/cache}}"'
_PYTHON = f"{_ROOT}/venv/bin/python -I"


class Options(InstalledAgentOptions):  # type: ignore[misc]
    source: str = Field(description="Milepost to install: a wheel, a checkout's folder or a git+ URL.")
    flags: str = Field(default="", description="More options of `milepost run`, such as '--max-cost 2'.")

    @field_validator("source")
    @classmethod
    def _is_installable(cls, source: str) -> str:
        # A bare name would install whatever a package index holds under it.
        if source.startswith("git+"):
            return source
        path = with_home(source).resolve()
        if not ((path.suffix == ".whl" and path.is_file()) or (path / "src" / "milepost").is_dir()):
            raise ValueError("name a wheel, Milepost's folder or a git+https:// URL")
        return str(path)

    @field_validator("flags")
    @classmethod
    def _is_only_words(cls, flags: str) -> str:
        return shlex.join(shlex.split(flags))


class Milepost(BaseInstalledAgent):  # type: ignore[misc]
    capabilities = AgentCapabilities(atif=True, native_config=True)
    options_model = Options

    @staticmethod
    def name() -> str:
        return "milepost"

    def get_version_command(self) -> str:
        return f"{_PYTHON} -m milepost --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.strip().rpartition(" ")[2]

    async def install(self, environment: BaseEnvironment) -> None:
        source = self.options.source
        await self.exec_as_root(environment, f"mkdir -p {_ROOT} && chmod 1777 {_ROOT}")
        if source.startswith("git+"):
            await self.ensure_system_dependencies(environment, ("git",))
        else:
            source = await _upload(environment, Path(source))
        if (await environment.exec("command -v uv")).return_code != 0:
            await self.ensure_system_dependencies(environment, ("curl", "ca_certificates"))
            installer = f"UV_UNMANAGED_INSTALL={_ROOT}/bin sh"
            await self.exec_as_agent(environment, f"curl -LsSf https://astral.sh/uv/install.sh | {installer}")
        steps = (
            f'{_PLACES} PATH="$PATH:{_ROOT}/bin"',
            f"uv venv --quiet --python '>=3.11' {_ROOT}/venv",
            f"uv pip install --quiet --python {_ROOT}/venv {shlex.quote(source)}",
            # Built now, so that the download does not count against the task's time.
            f"{_PYTHON} -c 'from milepost.sandbox.environment import ensure; ensure(print)'",
        )
        await self.exec_as_agent(environment, " && ".join(steps), cwd=_ROOT)

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        if not self.model_name:
            raise ValueError("Milepost needs a model. Pass --model PROVIDER/NAME.")
        if isinstance(config := self.config_source, dict):
            raise ValueError("Milepost's config is TOML. Pass the file's path.")
        texts = {
            "task.txt": self.render_instruction(instruction),
            "config.toml": config.read_text(encoding="utf-8") if config else "questions = false\n",
        }
        for name, text in texts.items():
            await self._upload_config_text(
                environment, content=text, remote_path=f"{_ROOT}/{name}", filename=name
            )
        logs = shlex.quote(str(self.environment_logs_dir))
        command = (
            f"{_PLACES}; mkdir -p {logs}; "
            # The root folder holds Milepost's own data, so it cannot be the workspace.
            '[ "$PWD" != / ] || cd "$(mktemp -d)"; '
            f"{_PYTHON} -m milepost run - --workspace . --sandbox none --approve never --no-learn --json "
            f"--config {_ROOT}/config.toml --model {shlex.quote(self.model_name)} {self.options.flags} "
            f"< {_ROOT}/task.txt > {logs}/{_EVENTS}"
        )
        result = await environment.exec(command, env=self._provider_variables())
        with tempfile.TemporaryDirectory() as folder:
            await environment.download_file(f"{self.environment_logs_dir}/{_EVENTS}", Path(folder, _EVENTS))
            log = _read_log(Path(folder, _EVENTS))
        # Giving up or reaching a limit is for the verifier to score. An outage is the trial's error.
        state = RunState.of(log) if log else None
        if state is None or not had_its_chance(state):
            reason = state.stopped.reason if state and state.stopped else result.stderr or result.stdout
            raise NonZeroAgentExitCodeError(f"Milepost exited with {result.return_code}: {reason}")

    def populate_context_post_run(self, context: AgentContext) -> None:
        """From the streamed log, so that a trial that timed out has its bill and trajectory too."""
        if not (log := _read_log(self.logs_dir / _EVENTS)):
            return
        state = RunState.of(log)
        context.n_input_tokens, context.n_output_tokens = state.usage.input_tokens, state.usage.output_tokens
        context.n_cache_tokens, context.cost_usd = state.usage.cached_tokens, state.usage.cost
        context.metadata = (
            state.stopped.model_dump(include={"status", "verdict", "verified"}) if state.stopped else {}
        )
        target = self.logs_dir / "trajectory.json"
        # The container can write to this folder, so a link there must not be followed.
        target.unlink(missing_ok=True)
        with target.open("x") as file:
            json.dump(trajectory(log), file, indent=1)

    def _provider_variables(self) -> dict[str, str]:
        """The chosen provider's key and address, and no other's."""
        preset = PRESETS.get(self.model_name.partition("/")[0])
        names = (*preset.key_variables, preset.url_variable) if preset else ()
        return {name: value for name in names if name and (value := self._get_env(name))}


async def _upload(environment: BaseEnvironment, source: Path) -> str:
    if source.is_file():
        await environment.upload_file(source, f"{_ROOT}/{source.name}")
        return f"{_ROOT}/{source.name}"
    # Only what the build needs: a checkout also holds environments, and perhaps keys.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(source / "src", Path(folder, "src"), ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(source / name, folder)
        await environment.upload_dir(folder, f"{_ROOT}/source")
    return f"{_ROOT}/source"


def _read_log(path: Path) -> list[Event]:
    if path.is_symlink() or not path.is_file():
        return []
    # What follows the last newline was cut off when the process was killed.
    return [parse_event(line) for line in path.read_bytes().split(b"\n")[:-1]]
