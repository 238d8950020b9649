"""Making millions of small objects, which Python's collector would look through again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

USUAL_THRESHOLDS = gc.get_threshold()


@contextmanager
def bulk() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
