"""The harness's end of whatever watches a session's use of its databases."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...system.engines.database import Database
from ...system.observe.monitor import STOPPED, Activity, Monitor, TripwireName
from ...system.process.family import Process
from ...system.process.remote import if_connected

if TYPE_CHECKING:
    from ...system.tracing.monitor import SyscallMonitor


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
