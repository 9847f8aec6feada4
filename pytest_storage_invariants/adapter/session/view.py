"""The harness's end of whatever watches a session's use of its databases."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...system.engines.database import Database
from ...system.observe.monitor import STOPPED, Monitor, TripwireName
from ...system.process.family import Process
from ...system.process.remote import if_connected

if TYPE_CHECKING:
    from ...system.tracing.monitor import SyscallMonitor


@dataclass(frozen=True)
class Activity:
    """What the application has asked of one database since `View.focus`."""

    statements: int = 0
    changes: int = 0
    """Statements that change rows or the schema."""
    checkpoint: str = ""
    """The latest checkpoint statement."""
    refusal: str = ""
    """The first error with which the engine turned a call away because of another connection."""
    refusals: int = 0
    disk_error: str = ""
    """The first error that the engine raised for a failed write to a file."""
    injected: str = ""
    """The error that the harness made a statement raise."""
    invalidated: bool = False
    """Whether DuckDB has said that it must be reopened. In a program, whether it has met a disk error."""
    disk_faults: int = 0
    """Failed writes to any file."""
    attempts: tuple[float, float, float] | None = None
    """Of the refused calls and checkpoints: when the first began, and when the last began and ended."""
    refused_for: dict[int, float] = field(default_factory=dict)
    """For each thread, the seconds that it spent in calls that were then refused."""
    inside: dict[int, int] = field(default_factory=dict)
    """The engine calls in progress, each with its thread's native id."""
    connections: frozenset[int] = frozenset()
    has_two_builds: bool = False
    """Whether two builds of SQLite have ever had the file open at once in the process."""

    @property
    def error(self) -> str:
        """The error that a fault caused. The application's other errors are left out."""
        return self.injected or self.disk_error or self.refusal


class StopPoint(NamedTuple):
    """The step before which the application has been stopped."""

    step: str
    on_main_thread: bool
    where: str


class View:
    """Of the drivers' observer in the subject's own process."""

    holds_writes = False
    """Whether it can stop the application at a write to a file, or fail that write."""

    def __init__(self, process: Process, monitor: Monitor) -> None:
        self.process = process
        self.monitor = monitor

    def databases(self) -> list[Database]:
        seen = self.monitor.databases()
        return [Database(each[0], Path(each[1]) if each[1] else None, *each[2:]) for each in seen]

    def focus(self, database: Database) -> None:
        """Start a new count of the activity on one database."""
        self.monitor.focus(database.engine, str(database.path) if database.path else None)

    def activity(self) -> Activity:
        return Activity(**self.monitor.activity())

    def take_reports(self) -> list[tuple[str, ...]]:
        """The warnings that other programs have printed since it was last asked, wherever that went."""
        return []

    @contextlib.contextmanager
    def armed(self, tripwire: TripwireName, nth: int) -> Iterator[None]:
        """The end of the block lets a stopped application go on."""
        self.process.noted(STOPPED).clear()
        self.monitor.arm(tripwire, nth)
        yield
        if_connected(self.monitor.disarm)

    @property
    def stop(self) -> StopPoint | None:
        return next(map(StopPoint._make, self.process.noted(STOPPED)), None)


class TracerView(View):
    """Of a tracer, which sees the system calls of the subject and of all that it starts."""

    holds_writes = True
    monitor: SyscallMonitor

    def take_reports(self) -> list[tuple[str, ...]]:
        return self.monitor.take_reports() if self.process.connected else []
