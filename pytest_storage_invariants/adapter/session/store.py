"""A store on one directory, opened in one session, with the operations that every adapter has."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.endings import Mishap
from ...core.history import Actor, Operation
from ...core.wording import first_line
from ...system.engines.database import Database
from ...system.engines.duckdb import DuckDB
from ...system.engines.sqlite import SQLite
from ...system.observe.monitor import Activity
from .job import Job
from .recording import Recording
from .session import Call, Session

Engine = SQLite | DuckDB
Start = Callable[[], Call]
"""Starts one call, when its turn comes."""

_FIRST_FIXED_KEY = 5000


def numbered_keys(first: int = 1) -> Iterator[str]:
    return (f"key-{number:04}" for number in itertools.count(first))


@dataclass(eq=False, repr=False)
class Store:
    """Static operations work at once, and the others after `open`."""

    session: Session
    directory: Path
    new_keys: Iterator[str]
    has_open: bool
    """Whether the adapter has an `open` to call after `__init__`."""
    locate: Callable[[Store], Database]
    """Finds the database that the check contends for."""
    is_open: bool = False
    job: Job = field(init=False)
    """Set by `start_job`."""
    recording: Recording = field(init=False)
    """Set by `start_recording`."""

    def start(self, operation: str, *arguments: Any) -> Call:
        return self.session.invoke(operation, *arguments)

    def call(self, operation: str, *arguments: Any) -> Any:
        return self.start(operation, *arguments).result()

    def opening(self) -> list[Start]:
        self.is_open = True
        opening = [lambda: self.start("__init__", self.directory), lambda: self.start("open")]
        return opening if self.has_open else opening[:1]

    def open(self) -> Store:
        for start in self.opening():
            start().result()
        return self

    def with_fixed_keys(self) -> Store:
        """From now on it writes the same keys as after any other call of this, in any process."""
        self.new_keys = numbered_keys(_FIRST_FIXED_KEY)
        return self

    def start_write(self, key_length: int = 0, actor: Actor = "application") -> Call:
        return self.session.invoke("write", next(self.new_keys).ljust(key_length, "x"), actor=actor)

    def start_batch(self, size: int) -> Call:
        return self.start("write_many", list(itertools.islice(self.new_keys, size)))

    def start_job(self) -> Job:
        self.job = Job(self.session)
        return self.job

    def start_recording(self) -> Recording:
        self.recording = Recording(self.session, self.directory)
        return self.recording

    def write(self, count: int = 1) -> None:
        for _ in range(count):
            self.start_write().result()

    def offer_writes(self, count: int = 3) -> list[Operation]:
        """Write this many keys, ignoring errors."""
        return [self.start_write().finish() for _ in range(count)]

    def keys(self) -> Operation:
        """Call `keys`, and give the finished operation for a checker to judge."""
        return listing(self.start("keys"))

    def close(self) -> None:
        """Close the store, ignoring an error. A later listing shows whether that lost anything."""
        if self.is_open:
            self.is_open = False
            self.start("close").finish()

    def kill(self) -> None:
        self.is_open = False
        self.session.kill()

    def end(self) -> None:
        """Close the store, and then end its process."""
        self.close()
        self.kill()

    @functools.cached_property
    def database(self) -> Database:
        return self.locate(self)

    def seen_at(self, locate: Callable[[Store], Database]) -> Store:
        """The same session, for a fault on another of the store's databases."""
        return replace(self, locate=locate)

    def on(self, database: Database) -> Store:
        """Return the same session, with a database that has already been found."""
        return self.seen_at(lambda _: database)

    @property
    def engine(self) -> Engine:
        return self.sqlite if self.database.engine == "sqlite" else self.duckdb

    @property
    def sqlite(self) -> SQLite:
        return SQLite(self.database, self.session.family)

    @property
    def duckdb(self) -> DuckDB:
        return DuckDB(self.database, self.session.family, self.session.control.monitor.rival)

    def watch(self) -> None:
        """Count the application's activity on the database from now."""
        for view in self.session.views:
            view.focus(self.database)

    def activity(self) -> Activity:
        activity, *others = (view.activity() for view in self.session.views)
        for other in others:
            activity.disk_faults += other.disk_faults
            activity.injected = activity.injected or other.injected
        return activity


def listing(call: Call) -> Operation:
    """Finish a call that gives keys."""
    odd = next((key for key in call.result() if not isinstance(key, str)), "")
    if odd != "":
        reason = f"{call.operation.label} must give strings, and gave {first_line(repr(odd), 60)}"
        raise Mishap(reason, culprit=call.operation)
    return call.operation
