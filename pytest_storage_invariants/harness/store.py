"""A store on one directory, opened in one session, with the operations that every adapter has."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .endings import Mishap
from .engines.database import Database
from .engines.duckdb import DuckDB
from .engines.protocol import Engine
from .engines.sqlite import SQLite
from .history import Actor, Operation
from .subjects.session import Call, Session
from .subjects.view import Activity
from .wording import first_line

Step = Callable[[], Call]
"""Starts one call."""


@dataclass(eq=False)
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

    def start(self, operation: str, *arguments: Any) -> Call:
        return self.session.invoke(operation, *arguments)

    def call(self, operation: str, *arguments: Any) -> Any:
        return self.start(operation, *arguments).result()

    def opening(self) -> list[Step]:
        self.is_open = True
        steps: list[tuple[Any, ...]] = [("__init__", self.directory), *([("open",)] if self.has_open else [])]
        return [functools.partial(self.start, *step) for step in steps]

    def open(self) -> Store:
        for step in self.opening():
            step().result()
        return self

    def start_write(self, key_length: int = 0, actor: Actor = "application") -> Call:
        return self.session.invoke("write", next(self.new_keys).ljust(key_length, "x"), actor=actor)

    def start_batch(self, size: int) -> Call:
        return self.start("write_many", list(itertools.islice(self.new_keys, size)))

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

    @functools.cached_property
    def database(self) -> Database:
        return self.locate(self)

    def seen_at(self, locate: Callable[[Store], Database]) -> Store:
        """The same session, for a fault on another of the store's databases."""
        return replace(self, locate=locate)

    @property
    def engine(self) -> Engine:
        return self.engine_of(self.database)

    @property
    def sqlite(self) -> SQLite:
        return SQLite(self.database, self.session.family)

    @property
    def duckdb(self) -> DuckDB:
        return DuckDB(self.database, self.session)

    def engine_of(self, database: Database) -> Engine:
        return (
            SQLite(database, self.session.family)
            if database.engine == "sqlite"
            else DuckDB(database, self.session)
        )

    def watch(self) -> None:
        """Count the application's activity on the database from now."""
        self.session.view.focus(self.database)
        if self._is_also_traced:
            self.session.trace().focus(self.database)

    def activity(self) -> Activity:
        activity = self.session.view.activity()
        if not self._is_also_traced:
            return activity
        calls = self.session.trace().activity()
        faults = activity.disk_faults + calls.disk_faults
        return replace(activity, disk_faults=faults, injected=activity.injected or calls.injected)

    @property
    def _is_also_traced(self) -> bool:
        """Whether a tracer injects faults while the drivers' watchers see the statements."""
        return self.session.is_traced and not self.session.is_program


def listing(call: Call) -> Operation:
    """Finish a call that gives keys."""
    odd = next((key for key in call.result() if not isinstance(key, str)), "")
    if odd != "":
        reason = f"{call.operation.label} must give strings, and gave {first_line(repr(odd), 60)}"
        raise Mishap(reason, culprit=call.operation)
    return call.operation
