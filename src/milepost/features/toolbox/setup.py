"""Takes a source through set-up, use and storing, as one conversation on the inner loop."""

from __future__ import annotations

from dataclasses import replace

from milepost import prompts
from milepost.features.toolbox.setup_tools import setup_tools
from milepost.features.toolbox.sources import Source
from milepost.features.toolbox.stored_tools import StoredTool
from milepost.features.toolbox.workshop import Workshop
from milepost.store.base import OwnershipLost
from milepost.tools.base import Delegation, ToolContext, ToolError

_REMINDER = "Nothing is stored yet. Call store_tool, or submit with status failed and say why."


async def set_up(context: ToolContext, source: Source, task: str, reserved: tuple[str, ...]) -> StoredTool:
    """Called again after an interruption, it goes on with the same layer and conversation."""
    shop = Workshop(context)
    try:
        if not shop.ready and not shop.stored():
            await shop.prepare(source)
        reason = await _converse(shop, task, reserved) if shop.ready else ""
    except OwnershipLost:
        raise
    except Exception:
        await shop.discard()
        raise
    finally:
        await shop.sandbox.close()
    await shop.discard()
    if stored := shop.stored():
        return stored
    raise ToolError(f"No tool was stored for {source.where}. Set-up ended with: {reason}")


async def _converse(shop: Workshop, task: str, reserved: tuple[str, ...]) -> str:
    context, settings = shop.context, shop.settings
    if not shop.layer.folder.exists():  # Killed in the middle of a roll-back, which is about to be repeated.
        await shop.roll_back(list(shop.checkpoints().values())[-1])
    values = {
        "origin": shop.origin,
        "task": task,
        "survey": await shop.survey(),
        "python": await shop.run("python -V 2>&1 || true"),
        "apt": shop.layer.needs().backend == "bwrap",
        "context": context.started.context,
    }
    job = Delegation(
        role="setup",
        system=prompts.render("toolbox_setup", folder=settings.prompts, **values),
        prompt=prompts.render("toolbox_repository", folder=settings.prompts, **values),
        tools=setup_tools(shop, reserved),
        sandbox=shop.sandbox,
        max_steps=settings.toolbox.setup_steps,
    )
    finished = await context.delegate(job)
    if finished.status == "done" and not shop.stored():
        again = replace(job, key="again", prompt=_REMINDER, copy_of=finished.thread)
        finished = await context.delegate(again)
    return finished.summary
