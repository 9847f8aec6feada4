"""The adapter in its process, on one directory."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import subjects
from .calls import Activity, Call
from .database import Database, choose
from .engines.duckdb import DuckDBRival
from .engines.sqlite import SQLiteRival
from .findings import Gone, Mishap, first_line

if TYPE_CHECKING:
    from .scene import Scene


class Store:
    """A process that has imported the adapter. Static operations work at once, the others after `open`."""

    def __init__(self, scene: Scene, directory: Path) -> None:
        self.scene = scene
        self.directory = directory
        self.process = scene.subjects.new()
        self.acknowledged: list[str] = []
        self.is_open = False

    def start(self, operation: str, *arguments: Any, keys: tuple[str, ...] = ()) -> Call:
        plain = [str(each) if isinstance(each, Path) else each for each in arguments]
        return Call(self, operation, plain, keys)

    def call(self, operation: str, *arguments: Any) -> Any:
        return self.start(operation, *arguments).result()

    def opening(self) -> list[tuple[Any, ...]]:
        """The calls that open the store."""
        self.is_open = True
        return [("__init__", self.directory), *([("open",)] if self.scene.can("open") else [])]

    def open(self) -> Store:
        for step in self.opening():
            self.call(*step)
        return self

    def start_write(self, key_length: int = 0) -> Call:
        key = self.scene.new_key().ljust(key_length, "x")
        return self.start("write", key, keys=(key,))

    def start_batch(self, size: int) -> Call:
        keys = [self.scene.new_key() for _ in range(size)]
        return self.start("write_many", keys, keys=tuple(keys))

    def write(self, count: int = 1) -> None:
        for _ in range(count):
            self.start_write().result()

    def offer_writes(self, count: int = 3) -> None:
        """Write, where a refusal is another check's business."""
        for _ in range(count):
            self.start_write().reply()

    def keys(self) -> set[str]:
        return self.as_keys("keys()", self.call("keys"))

    def as_keys(self, label: str, listing: list[Any]) -> set[str]:
        odd = next((key for key in listing if not isinstance(key, str)), "")
        if odd != "":
            raise Mishap(f"{label} must give strings, and gave {first_line(repr(odd), 60)}")
        return set(listing)

    def close(self) -> None:
        """Close the store, and leave it to the keys to show whether a close that raised lost anything."""
        if self.is_open:
            self.is_open = False
            self.start("close").reply()

    def kill(self) -> None:
        self.is_open = False
        self.process.end()

    @functools.cached_property
    def database(self) -> Database:
        seen, choice = self.control("databases")
        database = choose(seen, choice, self.directory)
        self.watch(database)
        return database

    @functools.cached_property
    def rival(self) -> SQLiteRival | DuckDBRival:
        return self.sqlite if self.database.engine == "sqlite" else self.duckdb

    @property
    def sqlite(self) -> SQLiteRival:
        return SQLiteRival(self)

    @property
    def duckdb(self) -> DuckDBRival:
        return DuckDBRival(self)

    def watch(self, database: Database | None = None) -> None:
        """Count the application's activity from now."""
        database = database or self.database
        self.control("focus", database.engine, database.path and str(database.path))

    def activity(self) -> Activity:
        assert self.database  # Finding it starts the count.
        return Activity(**self.control("activity"))

    def control(self, request: str, *arguments: Any) -> Any:
        """Ask the subject's control thread, which answers while the application runs."""
        try:
            return self.process.ask(request, *arguments, timeout=self.scene.timeout)
        except Gone as gone:
            raise self.gone(f"the application {gone.reason}", hung=gone.hung) from None

    def tidy(self, request: str, *arguments: Any) -> None:
        """Undo something in the subject's process, unless that has ended."""
        if self.process.connected:
            self.control(request, *arguments)

    def chore(self, name: str) -> None:
        """Have something done on the application's own thread, outside the history."""
        self.control("call", f"<{name}>", [])

    def stacks(self) -> str:
        return self.with_output(subjects.stacks(self.process))

    def gone(self, what: str, *, hung: bool = False) -> Gone:
        detail = self.stacks() if hung else self.with_output("")
        self.kill()
        return Gone(self.scene.in_context(what), detail, hung=hung)

    def with_output(self, detail: str) -> str:
        self.scene.family.drain()
        printed = self.process.output
        return "\n\n".join(filter(None, [detail, printed and f"The application printed:\n{printed}"]))
