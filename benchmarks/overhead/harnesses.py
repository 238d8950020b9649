"""The harnesses: what to install, and how to start each."""

import compileall
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import click
from uv import find_uv_bin

import milepost
from benchmarks.overhead.model import GOAL

SCRIPTS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Harness:
    name: str
    script: str = ""
    requirements: tuple[str, ...] = ()
    """The first is the peer itself."""
    shell_tool: str = "shell"
    last_call: tuple[str, dict] | None = None
    environment: dict[str, str] = field(default_factory=dict)
    least_python: tuple[int, int] = (3, 11)


MILEPOST = Harness("Milepost", last_call=("submit", {"status": "done", "summary": "Done."}))
BARE = Harness("bare-loop", "bare_loop.py")
_LITELLM = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False"}
PEERS = (
    Harness(
        "smolagents",
        "with_smolagents.py",
        ("smolagents[openai]==1.26.*",),
        last_call=("final_answer", {"answer": "Done."}),
        environment={"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"},
    ),
    Harness("pydantic-ai", "with_pydantic_ai.py", ("pydantic-ai-slim[openai]==2.82.*",)),
    Harness(
        "deepagents",
        "with_deepagents.py",
        ("deepagents==0.7.*", "langchain-openai"),
        shell_tool="execute",
        environment={"LANGSMITH_TRACING": "false"},
    ),
    Harness(
        "mini-swe-agent",
        "with_mini_swe_agent.py",
        ("mini-swe-agent==2.4.*",),
        shell_tool="bash",
        last_call=("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}),
        environment=_LITELLM | {"MSWEA_COST_TRACKING": "ignore_errors"},
    ),
    Harness(
        "OpenHands",
        "with_openhands.py",
        ("openhands-sdk==1.58.*", "openhands-tools==1.58.*"),
        shell_tool="terminal",
        last_call=("finish", {"message": "Done."}),
        environment=_LITELLM | {"HF_HUB_OFFLINE": "1"},
        least_python=(3, 12),
    ),
)


@dataclass(frozen=True)
class Installed:
    harness: Harness
    python: Path
    version: str

    def command(self, url: str, model: str, steps: int) -> list[str]:
        if self.harness is MILEPOST:
            # The limit leaves room for the plan and for summaries.
            options = ["--model", f"openai/{model}", "--base-url", url, "--max-steps", str(2 * steps + 10)]
            return [str(self.python), "-m", "milepost", "run", GOAL, *options]
        return [str(self.python), str(SCRIPTS / self.harness.script), url, model, GOAL, str(steps + 10)]


def install(harness: Harness, folder: Path, newer_python: str) -> Installed:
    """A peer gets an environment of its own, on this Python if it can. All get their bytecode compiled."""
    python, package = Path(sys.executable), ""
    if harness is MILEPOST:
        compileall.compile_dir(Path(milepost.__file__).parent, quiet=1)
        package = "milepost"
    elif harness.requirements:
        home = folder / harness.name.lower()
        python, receipt = home / "bin" / "python", home / "requirements.json"
        package = harness.requirements[0].partition("==")[0].partition("[")[0]
        if not receipt.exists() or receipt.read_text() != json.dumps(harness.requirements):
            click.echo(f"Installing {harness.name} in {home}", err=True)
            base = sys.executable if sys.version_info >= harness.least_python else newer_python
            _uv(harness, "venv", "--allow-existing", "--python", base, str(home))
            _uv(
                harness,
                "pip",
                "install",
                "--compile-bytecode",
                "--python",
                str(python),
                *harness.requirements,
            )
            receipt.write_text(json.dumps(harness.requirements))
    return Installed(harness, python, _version(python, package))


def _uv(harness: Harness, *arguments: str) -> None:
    if subprocess.run([find_uv_bin(), "--quiet", *arguments]).returncode:
        fix = "If uv found no Python for it, name one with --newer-python."
        raise click.ClickException(f"{harness.name} could not be installed. {fix}")


def _version(python: Path, package: str) -> str:
    code = (
        "import importlib.metadata as m, platform, sys;"
        "print(*(f'{p} {m.version(p)},' for p in sys.argv[1:] if p), 'Python', platform.python_version())"
    )
    return subprocess.check_output([python, "-c", code, package], text=True).strip()
