"""The last phase: a tool is listed only once its smoke test has passed on the copy that is kept."""

from __future__ import annotations

import asyncio
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from milepost.config import Settings
from milepost.disk import remove_tree
from milepost.features.toolbox.stored_tools import StoredTool, Toolbox, add_experience, fresh_sandbox
from milepost.features.toolbox.workshop import BASE_PACKAGES, Workshop
from milepost.sandbox.base import CommandResult, Sandbox
from milepost.sandbox.layers import REPOSITORY, VENV
from milepost.secrets import redact
from milepost.tools.base import ToolError

_BUILT = " ".join(f"':!{pattern}'" for pattern in ("build/*", "*.egg-info/*", "*.pyc"))


async def store(shop: Workshop, name: str, description: str, usage: str, smoke_test: str, notes: str) -> None:
    toolbox, origin = Toolbox(shop.context.started.owner), shop.origin
    toolbox.check_name(name, origin.source)
    debian = ""
    if shop.layer.system.exists():
        await shop.run("/usr/bin/apt-get clean; find /var/lib/apt/lists -type f -delete")
        debian = await shop.run(f"apt-mark showmanual | grep -vxFf {BASE_PACKAGES} || true")
    frozen = await shop.run(f"cd / && uv pip freeze --python {VENV} 2>/dev/null || true")
    tool = StoredTool(
        name=name,
        description=redact(description),
        usage=redact(usage),
        smoke_test=redact(smoke_test),
        python=(await shop.run("python -V 2>/dev/null || true")).rpartition(" ")[2],
        requirements=tuple(frozen.splitlines()),
        debian_packages=tuple(debian.split()),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        made_by=shop.made_by,
        **origin.model_dump(),
    )
    patch = await _changes(shop)
    with toolbox.staging() as staging:
        (built := staging / "tool").mkdir()
        await shop.copy_layer(built / "layer")
        result = await try_out(built / "layer", tool.smoke_test, shop.settings)
        if result.exit_code != 0:
            raise ToolError(
                f"Not stored: the smoke test {verdict(result)} in a fresh sandbox. There /tool is read-only, "
                f"home and /tmp are empty, and there is no network.\n{result.output}"
            )
        (built / "changes.patch").write_bytes(patch)
        add_experience(built, notes)
        toolbox.publish(tool, built)


async def _changes(shop: Workshop) -> bytes:
    """Asked of git inside the sandbox, since by now the repository's settings cannot be trusted."""
    await shop.run(
        f"export GIT_INDEX_FILE=/tmp/changes.index; cd {REPOSITORY} && git read-tree {shop.origin.commit} && "
        f"git add --all --intent-to-add . && git diff {shop.origin.commit} -- . {_BUILT} > /tmp/changes.patch "
        "|| echo 'The changes could not be listed.' > /tmp/changes.patch"
    )
    return await shop.sandbox.read("/tmp/changes.patch")


async def try_out(layer: Path, smoke_test: str, settings: Settings) -> CommandResult:
    """Run a smoke test with no network, in a throwaway copy of the repository."""
    offline = settings.sandbox.model_copy(update={"network": "none", "allow_hosts": ()})
    workspace = Path(tempfile.mkdtemp(prefix="milepost-smoke-"))
    try:
        async with fresh_sandbox(layer, workspace, offline) as sandbox:
            return await _smoke(sandbox, smoke_test, settings.toolbox.timeout)
    finally:
        await asyncio.to_thread(remove_tree, workspace)


async def _smoke(sandbox: Sandbox, command: str, timeout: float) -> CommandResult:
    copied = await sandbox.run(f"cp -RPp {REPOSITORY}/. .", timeout=timeout)
    if copied.exit_code != 0:
        return copied
    # Otherwise a last line that succeeds hides the failures before it.
    return await sandbox.run(f"set -e\n{command}", timeout=timeout, max_output=4000)


def verdict(result: CommandResult) -> str:
    return "timed out" if result.timed_out else f"failed with exit code {result.exit_code}"
