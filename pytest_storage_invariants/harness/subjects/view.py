"""The harness's end of whatever watches a session's use of its databases."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..engines.database import Database
from ..process.family import Process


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

    @property
    def error(self) -> str:
        """The error that a fault caused. The application's other errors are left out."""
        return self.injected or self.disk_error or self.refusal


class Stop(NamedTuple):
    """The step before which the application has been stopped."""

    step: str
    on_main_thread: bool
    where: str


class View:
    """Its process, which is the subject's or a tracer, answers while the application runs."""

    def __init__(self, process: Process, timeout: float) -> None:
        self.process = process
        self._timeout = timeout

    def databases(self) -> list[Database]:
        seen = self.ask("databases")
        return [Database(engine, path and Path(path), *rest) for engine, path, *rest in seen]

    def forget_writes(self) -> None:
        self.ask("forget_writes")

    def focus(self, database: Database) -> None:
        """Start a new count of the activity on one database."""
        self.ask("focus", database.engine, database.path and str(database.path))

    def activity(self) -> Activity:
        return self.collect_activity(self.request_activity())

    def request_activity(self) -> int:
        return self.process.send("view.activity")

    def collect_activity(self, number: int) -> Activity:
        return Activity(**self.process.reply(number, self._timeout))

    def arm(self, tripwire: str, nth: int) -> None:
        self.process.notes["stopped"].clear()
        self.ask("arm", tripwire, nth)

    def disarm(self) -> None:
        """Also lets a stopped application go on."""
        if self.process.connected:
            self.ask("disarm")

    @property
    def stop(self) -> Stop | None:
        notes = self.process.notes["stopped"]
        return Stop(*notes[0]) if notes else None

    def ask(self, request: str, *arguments: object) -> Any:
        return self.process.ask(f"view.{request}", *arguments, timeout=self._timeout)
