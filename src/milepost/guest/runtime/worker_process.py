"""A process that calls guest functions on the helper's behalf. Its argument only names it among processes."""

import importlib
import json
import os
import signal

from ..bulk import bulk
from . import wire


def _call(module: str, function: str, arguments: bytes) -> bytes:
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            target = getattr(importlib.import_module(f"..{module}", __package__), function)
            result = target(**json.loads(arguments))
        finally:
            # Not SIG_IGN, which the processes that a module starts would inherit.
            signal.signal(signal.SIGINT, lambda *_: None)
        body = json.dumps(result).encode()
        if len(body) > wire.MAX_BODY:
            raise ValueError("The result is too large to return; write it to a file.")
        return wire.pack({}, body)
    except KeyboardInterrupt:
        return wire.pack({"error": "The call timed out and was interrupted."})
    except (Exception, SystemExit) as error:
        return wire.pack({"error": f"{type(error).__name__}: {error}"[:20_000]})


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the module reads or prints must stay out of the protocol.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    while request := wire.receive(requests):
        with bulk():  # What the call has made is looked through once its answer is on its way.
            replies.write(_call(request[0]["module"], request[0]["function"], request[1]))
            replies.flush()


if __name__ == "__main__":
    main()
