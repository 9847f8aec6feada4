"""Records what each party did, and when."""

from __future__ import annotations

import collections
import time
from dataclasses import dataclass
from typing import Literal

from ..verdict import Event

Lane = Literal["application", "background", "rival"]
Outcome = Literal["ok", "raised", "hung", "died", "violated", "unfinished", "held"]

_MOST_EVENTS = 60


@dataclass
class Entry:
    lane: Lane
    label: str
    start: float
    end: float | None = None
    outcome: Outcome = "unfinished"
    detail: str = ""
    count: int = 1


class History:
    """The latest events of one check. A run of like calls that succeed is folded into one event."""

    def __init__(self) -> None:
        self._entries: collections.deque[Entry] = collections.deque(maxlen=_MOST_EVENTS)
        self._latest: Entry | None = None

    def restart(self) -> None:
        """Forget a round that showed nothing wrong."""
        self._entries.clear()
        self._latest = None

    def begin(self, lane: Lane, label: str) -> Entry:
        entry = Entry(lane, label, time.monotonic())
        self._entries.append(entry)
        return entry

    def end(self, entry: Entry, outcome: Outcome, detail: str = "") -> None:
        entry.end, entry.outcome, entry.detail = time.monotonic(), outcome, detail
        latest, entries = self._latest, self._entries
        adjacent = len(entries) > 1 and entries[-2] is latest and entries[-1] is entry
        if latest and adjacent and _alike(latest, entry):
            latest.end, latest.count = entry.end, latest.count + 1
            entries.pop()
        else:
            self._latest = entry

    def blame(self, operation: str) -> None:
        """Mark the latest call of this operation as the one that broke the claim."""
        entry = next((each for each in reversed(self._entries) if each.label == f"{operation}()"), None)
        if entry and entry.outcome == "ok":
            entry.outcome = "violated"

    def events(self) -> tuple[Event, ...]:
        now = time.monotonic()
        zero = self._entries[0].start if self._entries else now
        return tuple(
            Event(
                entry.lane,
                entry.label if entry.count == 1 else f"{entry.label} x{entry.count}",
                round(entry.start - zero, 6),
                round((entry.end or now) - zero, 6),
                entry.outcome,
                entry.detail,
            )
            for entry in self._entries
        )


def _alike(first: Entry, second: Entry) -> bool:
    same = (first.lane, first.label, first.detail) == (second.lane, second.label, second.detail)
    return same and first.outcome == second.outcome == "ok"
