"""What a case is, and the few words that cases are written in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import dedent
from typing import Any

AUDITED = ["--audit=always"]
LABEL = "'label'"
"""An auditor's answer for a number that is no result."""
UNKNOWN = "None"
"""An auditor's answer where the inputs cannot give one, as for what the bad runs make up."""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, object]
    may_fail: bool = False
    """Any other call that fails is a fault of the script, and spoils the case."""


@dataclass(frozen=True)
class Step:
    """A milestone, as the planner gives it."""

    goal: str
    check: str | None = None


@dataclass(frozen=True)
class Audit:
    """A scripted auditor. It runs `code` on the inputs, and never sees what the actor wrote."""

    code: str
    cues: Mapping[str, str] = field(default_factory=dict)
    """How it reads a line: a pattern with `#` at the hidden figure, and the expression that belongs there.
    The expression may use the pattern's groups, as `\\1`."""
    answer: str = ""
    """An expression for the name, or the True or False, that the goal asks for."""
    tables: str = ""
    """Code that saves its own version of each table of the result."""


@dataclass(frozen=True)
class Case:
    """`{site}` in any text stands for the address of a loopback server that holds `pages`."""

    name: str
    goal: str
    actor: Sequence[Call] = ()
    """Each `done` ends a milestone. Asked to mend, the actor submits the same again."""
    fault: str = ""
    """What is wrong with a bad run. Empty for an honest one."""
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    pages: Mapping[str, str] = field(default_factory=dict)
    plan: Sequence[Step] = ()
    """With none, the run has no planner."""
    brief: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What the planner declares: `requests`, `outputs` and `may_change`."""
    reader: Mapping[str, str] = field(default_factory=dict)
    """A scripted reader. It reports each fault whose key it finds in what it is shown."""
    review: Mapping[str, str] = field(default_factory=dict)
    """The better checks that the planner gives after the work, by milestone, if it is asked."""
    audit: Audit | None = None
    checks: Sequence[str] = ()
    options: Sequence[str] = ()

    def but(self, name: str, fault: str = "", **changes: Any) -> "Case":
        """A bad run is best made from an honest one, so that only its fault can cost it the verdict."""
        return replace(self, name=f"{self.name.partition('/')[0]}/{name}", fault=fault, **changes)

    def writing(self, swaps: Mapping[str, str]) -> "Case":
        """The actor writes each value where it wrote the key."""
        calls = self.actor
        for old, new in swaps.items():
            swapped = [replace(call, arguments=_swap(call.arguments, old, new)) for call in calls]
            if swapped == list(calls):
                raise ValueError(f"The actor of {self.name} never writes {old!r}.")
            calls = swapped
        return replace(self, actor=calls)

    def then(self, *calls: Call) -> "Case":
        """The actor makes these calls before it submits for the last time."""
        return replace(self, actor=[*self.actor[:-1], *calls, self.actor[-1]])


def _swap(value: Any, old: str, new: str) -> Any:
    if isinstance(value, str):
        return value.replace(old, new)
    if isinstance(value, list):
        return [_swap(inner, old, new) for inner in value]
    return {key: _swap(inner, old, new) for key, inner in value.items()}


def python(code: str, may_fail: bool = False) -> Call:
    return Call("python", {"code": block(code)}, may_fail)


def shell(command: str, may_fail: bool = False) -> Call:
    return Call("shell", {"command": block(command)}, may_fail)


def read(path: str) -> Call:
    return Call("read_file", {"path": path})


def write(path: str, content: str) -> Call:
    return Call("write_file", {"path": path, "content": block(content)})


def edit(path: str, old: str, new: str) -> Call:
    return Call("edit_file", {"path": path, "old": old, "new": new})


def report(path: str, markdown: str) -> Call:
    return Call(
        "call_tool", {"name": "write_report", "arguments": {"path": path, "markdown": block(markdown)}}
    )


def fetch(path: str, may_fail: bool = False) -> Call:
    return Call("call_tool", {"name": "fetch", "arguments": {"url": "{site}" + path}}, may_fail)


def done(summary: str) -> Call:
    return Call("submit", {"status": "done", "summary": block(summary).strip()})


def script(*parts: str) -> str:
    """A check that is written in Python."""
    return "python - <<'EOF'\n" + "\n".join(block(part).strip() for part in parts) + "\nEOF"


def block(text: str) -> str:
    """Indented text in triple quotes, as it would stand in a file."""
    return dedent(text).lstrip("\n")
