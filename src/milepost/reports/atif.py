"""A run as a trajectory in Harbor's Agent Trajectory Interchange Format."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from importlib.metadata import version

from milepost import events
from milepost.engine.state import RunState
from milepost.events import Event, Json

_VERSION = "ATIF-v1.7"


def trajectory(log: Sequence[Event], replaced: Collection[int] = ()) -> Json:
    """The planner's and actors' steps in order, with each sub-agent as a trajectory of its own.

    `replaced` has the numbers of the stops whose files have changed since.
    """

    def ending(stop: events.RunStopped) -> Json:
        said = stop.model_dump(include={"status", "verdict", "verified", "answer"})
        return said | {"replaced": stop.seq in replaced}

    state = RunState.of(log)
    steps: defaultdict[str, list[Json]] = defaultdict(list)
    steps[""].append({"source": "user", "message": state.started.goal, "timestamp": state.started.time})
    callers: dict[str, Json] = {}
    for event in log:
        thread = state.threads.get(event.thread or "")
        track = steps[thread.id if thread and thread.started.parent else ""]
        if isinstance(event, events.ToolFinished):
            result: Json = {
                "source_call_id": event.call,
                "content": event.output,
                "extra": {"outcome": event.outcome},
            }
            if children := [t.id for t in state.threads.values() if t.started.parent_call == event.call]:
                result["subagent_trajectory_ref"] = [{"trajectory_id": child} for child in children]
            callers[event.call].setdefault("observation", {"results": []})["results"].append(result)
        elif step := _step(event):
            track.append(step | {"timestamp": event.time})
            callers |= {call["tool_call_id"]: track[-1] for call in step.get("tool_calls", ())}
    whole = _document(state, state.id, steps.pop(""))
    whole["final_metrics"] = {f"total_{name}": value for name, value in _metrics(state.usage).items()}
    if state.stopped:
        whole["extra"] = ending(state.stopped)
    if earlier := [ending(t.result) for t in state.turns if t.result and t.result is not state.stopped]:
        whole.setdefault("extra", {})["earlier_results"] = earlier
    if steps:
        whole["subagent_trajectories"] = [_document(state, name, track) for name, track in steps.items()]
    return whole


def _document(state: RunState, name: str, steps: list[Json]) -> Json:
    model = state.settings.get("model", {}).get("name")
    return {
        "schema_version": _VERSION,
        "session_id": state.id,
        "trajectory_id": name,
        "agent": {"name": "milepost", "version": version("milepost"), "model_name": model},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
    }


def _step(event: Event) -> Json | None:
    match event:
        case events.ThreadStarted():
            return {
                "source": "system",
                "message": f"{event.system}\n\n{event.prompt}",
                "extra": {"role": event.role},
            }
        case events.MessageAdded():
            return {"source": "user" if event.kind == "user" else "system", "message": event.text}
        case events.ModelReplied(message=message):
            calls = [
                {"tool_call_id": c.label, "function_name": c.name, "arguments": c.arguments}
                for c in message.calls
            ]
            optional = {
                "model_name": message.model,
                "reasoning_content": message.reasoning,
                "tool_calls": calls,
            }
            step = {"source": "agent", "message": message.text, "metrics": _metrics(event.usage)}
            return step | {name: value for name, value in optional.items() if value}
    return None


def _metrics(usage: events.Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
        "cost_usd": usage.cost,
    }
