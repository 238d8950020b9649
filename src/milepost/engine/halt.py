from milepost.events import RunStatus


class Halt(BaseException):
    """Stops the run from any depth. Like a cancellation, it passes through a tool's `except Exception`."""

    def __init__(self, status: RunStatus, reason: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
