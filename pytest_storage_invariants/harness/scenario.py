"""The built-in checks' primitives, for a team's own tests. This is public API."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from . import faults, waiting
from .calls import Activity, Call
from .findings import Inconclusive, Refused
from .jobs import Job
from .scene import Scene


class Scenario:
    """What the `storage_scenario` fixture gives: the adapter of the subject that the test's marker names."""

    def __init__(self, scene: Scene) -> None:
        scene.settings = {waiting.STALL.name: waiting.STALL.default}
        self._scene = scene
        self._unreached: Inconclusive | None = None

    def open(self) -> LiveStore:
        """Open a new store in a process of its own, and write one key so that it has connected."""
        return LiveStore(self)

    def _require(self, reached: object, otherwise: str) -> None:
        if not reached:
            # Remembered, so that a test which catches too much still cannot pass.
            self._unreached = Inconclusive(otherwise)
            raise self._unreached


class LiveStore:
    """One store under test. It stays the same object through crashes and reopenings."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._scene = scenario._scene
        self._survey = self._scene.survey
        self._store = self._scene.open()
        self._parked = False

    @property
    def directory(self) -> Path:
        return self._store.directory

    def write(self, count: int = 1) -> list[str]:
        """Write this many new keys, one call each, and give them."""
        keys = [self._scene.new_key() for _ in range(count)]
        for key in keys:
            self.call("write", key)
        return keys

    def keys(self) -> set[str]:
        return self._store.as_keys("keys()", self.call("keys"))

    def call(self, operation: str, *arguments: Any) -> Any:
        """Call any method of the adapter, with and for plain data. Raises `Refused` if the method raises."""
        call = self._start(operation, arguments)
        return (waiting.promptly(call) if self._parked else call).result()

    def reader(self) -> AbstractContextManager[None]:
        """A rival holds a snapshot for the length of the block."""
        return self._store.rival.reading()

    def writer(self) -> AbstractContextManager[None]:
        """A rival holds SQLite's write lock, or uncommitted work on DuckDB, for the length of the block."""
        return self._store.rival.writing()

    @contextlib.contextmanager
    def parked(self, hold: str) -> Iterator[None]:
        """The background job waits at this hold for the length of the block, and must then finish."""
        job = Job(self._store)
        while (name := job.next_hold()) != hold:
            self._scenario._require(name is not None, f"background() finished without reaching {hold!r}")
            job.release()
        self._parked = True
        try:
            with job.held(hold):
                yield
        except Refused:
            job.finish()
            raise
        finally:
            self._parked = False
        job.finish()

    def full_disk(self) -> AbstractContextManager[None]:
        """Every write to a file fails for the length of the block. One must be attempted."""
        return self._fault(faults.full_disk(self._store), lambda activity: activity.disk_faults)

    def failing_change(self, nth: int = 1) -> AbstractContextManager[None]:
        """The Nth change in the block fails with an engine error: a row on SQLite, a statement on DuckDB."""
        fault = faults.failing_statement(self._store, nth)
        return self._fault(fault, lambda activity: "injected fault" in activity.error)

    def crash(self, operation: str | None = None, *arguments: Any, before_statement: int = 1) -> None:
        """Kill the process: now, or during an operation, just before its Nth statement."""
        if operation is None:
            faults.crash(self._store, "at rest")
            return
        parked = faults.Parked(self._store, before_statement, [lambda: self._start(operation, arguments)])
        self._scenario._require(
            parked.statement, f"{operation}() ran fewer than {before_statement} statements"
        )
        parked.crash()

    def reopen(self) -> None:
        """Close the store unless it has crashed, and open it in a fresh process."""
        self._scenario._require(self._survey.file, "a store in memory cannot be reopened")
        self._store = self._scene.reopen(self._store)

    def require_stored(self) -> None:
        """Fail unless every acknowledged key is listed: by a fresh process, if the store has a file."""
        if self._survey.file:
            self.reopen()
        self._scene.require_keys(self._store.acknowledged, self._store.keys(), "the store lost")

    def _start(self, operation: str, arguments: tuple[Any, ...]) -> Call:
        if not self._store.process.connected:
            raise RuntimeError("the store's process has ended; call reopen() first")
        self._scenario._require(self._scene.can(operation), f"the adapter has no {operation}()")
        keys = {"write": arguments[:1], "write_many": arguments[0] if arguments else ()}.get(operation, ())
        return self._store.start(operation, *arguments, keys=tuple(keys))

    @contextlib.contextmanager
    def _fault(
        self, fault: AbstractContextManager[None], fired: Callable[[Activity], object]
    ) -> Iterator[None]:
        store = self._store

        def require_fired() -> None:
            if store.process.connected:
                self._scenario._require(fired(store.activity()), "the fault never fired")

        with fault:
            try:
                yield
            except Refused:  # It may be on its way to a pytest.raises around the block.
                require_fired()
                raise
            require_fired()
