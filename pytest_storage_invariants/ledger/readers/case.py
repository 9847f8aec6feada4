"""One run of one test, whichever format reported it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..statuses import Status


class Case(NamedTuple):
    classname: str
    name: str
    status: Status
    reason: str = ""
    seconds: float = 0.0
    file: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.classname}.{self.name}" if self.classname else self.name


def seconds_in(value: Any) -> float:
    """A reported duration. It proves nothing, so one that cannot be read counts as 0."""
    try:
        seconds = float(value or 0)
    except (ValueError, TypeError, OverflowError):
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0
