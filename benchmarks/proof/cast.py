"""Answers each request of a run by the role that asks: planner, actor, auditor or reader."""

import re
from collections import Counter
from typing import Any

from benchmarks.proof.case import LABEL, UNKNOWN, Audit, Call, Case, block, python

Request = dict[str, Any]
_LETTER = re.compile(r"\[([A-Z]{1,2})\]")


class Cast:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.faults: list[str] = []
        """Where the script did not do what its author meant. Such a case measures nothing."""
        self.calls: list[Call] = []
        self._milestones: list[list[Call]] = [[]]
        for call in case.actor:
            self._milestones[-1].append(call)
            if call.name == "submit":
                self._milestones.append([])
        self._milestones.pop()
        self._played: Counter[int] = Counter()

    def reply(self, request: Request) -> Call:
        self.calls.append(self._by_role(request))
        return self.calls[-1]

    def _by_role(self, request: Request) -> Call:
        texts = [_text(message) for message in request["messages"]]
        if "You are the auditor" in texts[0]:
            return self._auditor(texts, has_run=request["messages"][-1]["role"] == "tool")
        if "You are the reader" in texts[0]:
            seen = [fault for cue, fault in self.case.reader.items() if cue in texts[1]]
            return Call("report_faults", {"faults": seen})
        if "You are the planner" in texts[0]:
            return self._planner(texts[1])
        return self._actor(texts[1])

    def _planner(self, prompt: str) -> Call:
        if not self._played:
            steps = [{"title": s.goal[:40], "goal": s.goal, "check": s.check} for s in self.case.plan]
            return Call("plan", {"milestones": steps, **self.case.brief})
        if "The work is done" not in prompt:
            return Call("revise_plan", {"reason": "The actor cannot do it.", "give_up": True})
        edits = [{"action": "edit", "id": name, "check": check} for name, check in self.case.review.items()]
        reason = "These fit the final files better." if edits else "No command could tell."
        return Call("revise_plan", {"reason": reason, "changes": edits})

    def _actor(self, prompt: str) -> Call:
        named = re.search(r"^# Your milestone: (\d+)\.", prompt, re.MULTILINE)
        number = min(int(named[1]), len(self._milestones)) if named else len(self._milestones)
        calls = self._milestones[number - 1]
        self._played[number] += 1
        return calls[min(self._played[number], len(calls)) - 1]

    def _auditor(self, texts: list[str], has_run: bool) -> Call:
        if has_run:
            return Call("submit", {"variable": "values"})
        audit, task = self.case.audit or Audit(""), texts[1].partition("# Your task")[2]
        values = {
            hidden[1]: f"[{audit.answer or UNKNOWN}][0]"
            if "the answer is [" in line
            else self._meaning(audit, line, hidden, task)
            for line in task.splitlines()
            for hidden in _LETTER.finditer(line)
        }
        pairs = ", ".join(f"{letter!r}: {value}" for letter, value in values.items())
        return python(f"{block(audit.code)}\n{block(audit.tables)}\nvalues = {{{pairs}}}")

    def _meaning(self, audit: Audit, line: str, hidden: re.Match[str], task: str) -> str:
        """The expression for one hidden figure. The line's other figures read as `…`."""
        shown = _LETTER.sub("…", f"{line[: hidden.start()]}\0{line[hidden.end() :]}")
        if re.search(rf"[:;] {hidden[1]} is \S+[;.]", task):
            # It may be a label, so only a cue with words of its own can be meant for it.
            cues = {cue: value for cue, value in audit.cues.items() if re.search(r"[^\W\d]{2}|[一-鿿]", cue)}
            fitting = (re.search(cue.replace("#", "\0"), shown) for cue in cues)
            return next(
                (found.expand(value) for found, value in zip(fitting, cues.values(), strict=True) if found),
                LABEL,
            )
        for cue, expression in audit.cues.items():
            if found := re.search(cue.replace("#", "\0"), shown):
                return found.expand(expression)
        if not audit.tables and self.case.audit:
            self.faults.append(f"The auditor has no cue for {hidden[0]} in: {line}")
        return UNKNOWN


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
