"""Tells the readings of a clock from data that only looks like a time."""

from __future__ import annotations

import contextlib
import re
from datetime import datetime, timezone

from . import clock

LIKE_A_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.+Z]+|\b\d\d:\d\d:[\d.]+|\b\d{10,}(?:\.\d+)?|\b2\d{6}\.\d+"
    # A time and its signature, as Django puts on each session, and itsdangerous on a token.
    r"|:\w{6}:[\w-]{43}(?![\w-])|\.[\w-]{6}\.[\w-]{27}(?![\w-])"
)
_RECENT = 600
"""In seconds. An older or a later time is noise only if it differs between undisturbed runs."""


def without_times(value: str, every: bool) -> str:
    """Blank out the present time in a value, or with `every` all that looks like a time."""
    return LIKE_A_TIME.sub(lambda found: "#" if every or _is_now(found[0]) else found[0], value)


def _is_now(text: str) -> bool:
    readings: list[float] = []
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if ":" in text:
            moment = datetime.fromisoformat(text[:19])
            readings = [moment.timestamp(), moment.replace(tzinfo=timezone.utc).timestamp()]
        else:
            readings = [float(text) / per_second for per_second in (1, 1e3, 1e6, 1e9)]
    return any(abs(reading - clock.since_epoch()) < _RECENT for reading in readings)
