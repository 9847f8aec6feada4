"""What the harness asks of whichever observer sees a subject use its databases."""

from __future__ import annotations

from typing import Any, Literal

from ...core.engines import EngineName
from ..process.wire import Topic

Sighting = tuple[EngineName, str | None, str, int, bool]
"""A database in use, as (engine, path, catalog, family, written)."""
TripwireName = Literal[
    "stop", "commit", "yield", "pause", "tear", "fail statement", "fail row", "fail commit", "fail sync"
]

STOPPED = Topic[tuple[str, bool, str]]("stopped")
"""The application stands at a tripwire: the step, whether on its main thread, and its line."""


class Activity:
    """What the application has asked of one database since `Monitor.focus`."""

    statements = 0
    changes = 0
    """Statements that change rows or the schema."""
    checkpoint = ""
    """The latest checkpoint statement."""
    refusal = ""
    """The first error with which the engine turned a call away because of another connection."""
    refusals = 0
    disk_error = ""
    """The first error that the engine raised for a failed write to a file."""
    injected = ""
    """The error that the harness made a statement raise."""
    invalidated = False
    """Whether DuckDB has said that it must be reopened. In a program, whether it has met a disk error."""
    disk_faults = 0
    """Failed writes to any file."""
    attempts: tuple[float, float, float] | None = None
    """Of the refused calls and checkpoints: when the first began, and when the last began and ended."""
    connections: frozenset[int] = frozenset()
    has_two_builds = False
    """Whether two builds of SQLite have ever had the file open at once in the process."""

    def __init__(self, **fields: Any) -> None:
        """It is no dataclass, since every subject's process imports it."""
        self.refused_for: dict[int, float] = {}
        """For each thread, the seconds that it spent in calls that were then refused."""
        self.inside: dict[int, int] = {}
        """The engine calls in progress, each with its thread's native id."""
        vars(self).update(fields)

    @property
    def error(self) -> str:
        """The error that a fault caused. The application's other errors are left out."""
        return self.injected or self.disk_error or self.refusal


class Monitor:
    """Lives in the observer's process, and answers while the application runs."""

    def focus(self, engine: str, path: str | None) -> None:
        """Start a new count of the activity on one database, or with no path on all of an engine's."""
        self._engine, self._path = engine, path
        self.tally = Activity()

    def activity(self) -> dict[str, Any]:
        """The fields of an `Activity`."""
        raise NotImplementedError

    def databases(self) -> list[Sighting]:
        raise NotImplementedError

    def arm(self, tripwire: TripwireName, nth: int) -> None:
        """Stop or fail the application once, at its Nth step of that kind."""
        raise NotImplementedError

    def disarm(self) -> int:
        """Let a stopped application go on. Gives the number of steps that the tripwire counted."""
        raise NotImplementedError

    def hurry(self, holds: int) -> None:
        """Count in (+1) or out (-1) a hold under which busy timeouts may be run down quickly."""
        raise NotImplementedError
