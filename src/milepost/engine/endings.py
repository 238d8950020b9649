"""How a stretch of work ends."""

from __future__ import annotations

from dataclasses import dataclass, field

from milepost.events import Proof, RunStatus, Verdict


@dataclass(frozen=True)
class Conclusion:
    status: RunStatus
    answer: str = ""
    reason: str = ""
    verdict: Verdict = "unchecked"
    proof: Proof = field(default_factory=Proof.model_construct)


class Halt(BaseException):
    """Stops the run from any depth. Like a cancellation, it passes through a tool's `except Exception`."""

    def __init__(self, status: RunStatus, reason: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
