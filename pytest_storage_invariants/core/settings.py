"""The keys that a check takes under `with:`, and those that several checks share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Setting:
    """A count is a whole number, a duration is in seconds, and a size is in bytes."""

    name: str
    kind: Literal["count", "duration", "size"]
    default: float
    meaning: str
    minimum: float = 0
    duckdb_default: float | None = None
    """Where DuckDB needs another default."""


BATCH = Setting("batch", "count", 3, "how many keys go to `write_many`", 2)
LINGER = Setting("linger", "duration", 0.03, "how long the rival stays after the application meets it", 0.001)
LOCK_FOR = Setting("lock_for", "duration", 10.0, "how long a fault outlasts a waiting write", 0.1)
STALL = Setting("stall", "duration", 1.0, "how long a call may idle, beyond its undisturbed time", 0.05)
STATEMENTS = Setting("statements", "count", 500, "the most statements that a sweep steps through", 1)
DISK_STATES = Setting("states", "count", 400, "the most states of the disk that are opened", 2)
