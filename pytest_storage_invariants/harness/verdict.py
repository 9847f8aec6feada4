"""What a check concludes, and the history that it concludes it from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Status = Literal["covered", "failing", "inconclusive", "not_applicable"]
Lane = Literal["application", "background", "rival"]
Outcome = Literal["ok", "raised", "hung", "died", "violated", "unfinished", "held"]


@dataclass(frozen=True)
class Event:
    """One call or hold, timed in seconds from the first event.

    `held` marks a hold or a fault, and `violated` a call that returned normally and broke the claim.
    """

    lane: Lane
    label: str
    start: float
    end: float
    outcome: Outcome
    detail: str = ""


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    """One line: what was held, what the application did, and the engine's own evidence."""
    detail: str = ""
    """The application's traceback or stack, and what it printed."""
    fix: str = ""
    history: tuple[Event, ...] = ()
    memory: tuple[tuple[int, int], ...] = ()
    """A soak's samples, as (cycle, resident bytes)."""

    def describe(self) -> str:
        """Everything that a terminal shows of this verdict."""
        parts = [self.reason, self.detail]
        if self.history:
            parts.append("\n".join(["History:", *map(_line, self.history)]))
        if self.fix:
            parts.append(f"Usual fix: {self.fix}")
        return "\n\n".join(part for part in parts if part)


def _line(event: Event) -> str:
    outcome = f"{event.outcome}: {event.detail}" if event.detail else event.outcome
    return f"  {event.start:7.3f}s to {event.end:7.3f}s  {event.lane:<11}  {event.label} -> {outcome}"
