"""How long a server asks to be left alone."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC

_LONGEST = 86_400


def retry_after(headers: Mapping[str, str] | None) -> float | None:
    """In seconds, up to a day. None if it does not say."""
    given = {name.lower(): str(value).strip() for name, value in (headers or {}).items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", given.get(name, "")):
            return min(float(given[name]) * unit, _LONGEST)
    if "retry-after" in given:
        from email.utils import parsedate_to_datetime

        with suppress(ValueError, OverflowError):
            then = parsedate_to_datetime(given["retry-after"])
            # A date in HTTP is in GMT, also in the old form that names no zone.
            return min(max(0, then.replace(tzinfo=then.tzinfo or UTC).timestamp() - time.time()), _LONGEST)
    return None
