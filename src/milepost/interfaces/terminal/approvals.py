"""The approval mode: which is in force, and the step to the next with Shift+Tab."""

from __future__ import annotations

from milepost.messages import coded
from milepost.runs.conversation import Conversation

# From the default, one press leads to the safest mode and never to the least safe.
_NEXT = {"risky": "always", "always": "never", "never": "risky"}
_WORDS = {
    "risky": coded("talk.approve.risky"),
    "always": coded("talk.approve.always"),
    "never": coded("talk.approve.never"),
}


class Approvals:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.chosen = self.in_force = ""
        """A turn keeps the mode that it began with."""

    def read(self) -> None:
        """While no turn is under way, or as one is about to begin."""
        conversation, runs = self._conversation, self._conversation.runs
        self.chosen = self.in_force = conversation.settings().approve
        if conversation.due and conversation.errand:
            self.in_force = runs.settings_of(runs.state(conversation.errand)).approve

    def step(self, *, busy: bool) -> str:
        """Returns what to tell the user."""
        self._conversation.change(approve=_NEXT[self.chosen])
        self.chosen = _NEXT[self.chosen]
        self.in_force = self.in_force if busy else self.chosen
        return self.lines()[-1][1]

    def lines(self) -> list[tuple[str, str]]:
        """Each with the mode that it is about."""
        now = self.in_force, coded("talk.approvals", mode=_WORDS[self.in_force])
        later = self.chosen, coded("talk.approvals.later", mode=_WORDS[self.chosen])
        return [now] if self.chosen == self.in_force else [now, later]
