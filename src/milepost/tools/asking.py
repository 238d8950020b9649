"""The tools that ask someone else: `ask_human` a person, and `task` a sub-agent."""

from milepost.tools.base import Delegation, ToolContext, ToolError, ToolResult, tool


@tool(risk="low", read_only=True, resumable=True, private=False)
async def ask_human(context: ToolContext, question: str) -> str:
    """Ask the user, only for what you cannot find out or assume."""
    return await context.ask(question)


# Read-only itself: each of the sub-agent's calls takes its own snapshot.
@tool(risk="low", read_only=True, resumable=True, concurrent=True, private=False)
async def task(
    context: ToolContext, prompt: str, resume: str | None = None, fork: bool = False
) -> ToolResult:
    """Give a sub-agent a self-contained job. Calls in one reply run in parallel. resume: an earlier task's
    label. fork: it sees this conversation."""
    original = context.thread if fork else None
    if resume:
        earlier = context.past_call(resume)
        if earlier is None or earlier[0].name != "task":
            raise ToolError(f"{resume} is not a finished task call. Leave `resume` out to start a new one.")
        original = earlier[0].call
    finished = await context.delegate(Delegation(role="subagent", prompt=prompt, copy_of=original))
    ok = finished.status == "done"
    return ToolResult(finished.summary if ok else f"The sub-agent did not finish: {finished.summary}", ok=ok)
