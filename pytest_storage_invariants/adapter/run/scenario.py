"""The built-in checks' primitives, for a team's own tests. This is public API."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NoReturn

from ...core.endings import Ending, Inconclusive, NotApplicable, Refused, TracingRefused
from ...core.faults import Cut, FailingDisk, FailingStatement, Fault, Kill, ParkedJob, Reader, Stop, Writer
from ..judge import checkers
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.stepping import Stopped
from ..session.recording import Recording
from ..session.session import Call
from ..session.store import listing


class Scenario:
    """What the `storage_scenario` fixture gives: the adapter of the subject that the test's marker names."""

    def __init__(self, stage: Callable[[], Scene]) -> None:
        self._stage = stage
        self._scene: Scene | None = None
        self._unreached: Ending | None = None

    def open(self) -> LiveStore:
        """Open a new store in a process of its own, and write one key so that it has connected."""
        try:
            self._scene = self._scene or self._stage()
        except Inconclusive as unusable:
            self._end(unusable)
        return LiveStore(self, self._scene)

    def _require(self, reached: object, otherwise: str) -> None:
        if not reached:
            self._end(Inconclusive(otherwise))

    def _end(self, ending: Ending) -> NoReturn:
        # Remembered, so that a test which catches too much still cannot pass.
        self._unreached = ending
        raise ending


class LiveStore:
    """One store under test. It stays the same object through crashes and reopenings."""

    def __init__(self, scenario: Scenario, scene: Scene) -> None:
        self._scenario = scenario
        self._scene = scene
        self._store = scene.open()
        self._has_file = any(target.file for target in scene.survey.targets)
        self._parked = False
        self._has_cut_power = False
        self._recording: Recording | str = "a store in memory has no disk"
        if self._has_file:
            try:
                self._recording = self._store.start_recording()
            except TracingRefused as refusal:
                self._recording = refusal.reason

    @property
    def directory(self) -> Path:
        return self._store.directory

    def write(self, count: int = 1) -> list[str]:
        """Write this many new keys, one call each, and give them."""
        keys = [next(self._store.new_keys) for _ in range(count)]
        for key in keys:
            self.call("write", key)
        return keys

    def keys(self) -> set[str]:
        return set(listing(self._call("keys")).result)

    def call(self, operation: str, *arguments: Any) -> Any:
        """Call any method of the adapter, with and for plain data. Raises `Refused` if the method raises."""
        return self._call(operation, *arguments).result()

    def reader(self) -> AbstractContextManager[None]:
        """A rival holds a snapshot for the length of the block."""
        return self._on_every_database(Reader())

    def writer(self) -> AbstractContextManager[None]:
        """A rival holds SQLite's write lock, or uncommitted work on DuckDB, for the length of the block."""
        return self._on_every_database(Writer())

    @contextlib.contextmanager
    def parked(self, hold: str) -> Iterator[None]:
        """The background job waits at this hold for the length of the block, and must then finish."""
        job = self._store.start_job()
        while (name := job.next_hold()) != hold:
            self._scenario._require(name is not None, f"background() finished without reaching {hold!r}")
            job.release()
        self._parked = True
        try:
            with self._scene.inject(ParkedJob(hold), self._store):
                yield
        except Refused:
            job.finish()
            raise
        finally:
            self._parked = False
        job.finish()

    def full_disk(self) -> AbstractContextManager[None]:
        """Every write to a file fails for the length of the block. One must be attempted."""
        return self._required(FailingDisk(full=True))

    def failing_change(self, nth: int = 1) -> AbstractContextManager[None]:
        """The Nth change in the block fails with an engine error: a row on SQLite, a statement on DuckDB."""
        return self._required(FailingStatement(nth, counts_rows=True))

    def crash(self, operation: str | None = None, *arguments: Any, before_statement: int = 1) -> None:
        """Kill the process: now, or during an operation, just before its Nth statement."""
        if operation is None:
            self._scene.strike(Kill("at rest"), self._store)
            return
        start = functools.partial(self._start, operation, *arguments)
        stopped = Stopped(self._scene, self._store, Stop(before_statement), [start])
        self._scenario._require(stopped.fired, f"{operation}() ran fewer than {before_statement} statements")
        stopped.crash()

    def power_cut(self) -> None:
        """Kill the process, and drop all that has not been synced since the store was opened."""
        if self._has_cut_power:
            return
        recording = self._recording
        if isinstance(recording, str):
            self._scenario._end(NotApplicable(f"power_cut() cannot be done: {recording}"))
        self._store.kill()
        try:
            recording.require_faithful()
        except Inconclusive as unreplayable:
            self._scenario._end(unreplayable)
        state = recording.record.synced(recording.position())
        self._scene.strike(Cut("at rest", *state), self._store)
        self._has_cut_power = True

    def reopen(self) -> None:
        """Close the store unless it has crashed, and open it in a fresh process."""
        self._scenario._require(self._has_file, "a store in memory cannot be reopened")
        self._store.close()
        self._store = self._scene.successor(self._store)
        if isinstance(self._recording, Recording) and self._has_cut_power:
            self._recording, self._has_cut_power = self._store.start_recording(), False
        elif isinstance(self._recording, Recording):
            self._recording.follow(self._store.session)
            self._store.recording = self._recording
        self._store.open()

    def require_stored(self) -> None:
        """Fail unless every acknowledged key is listed: by a fresh process, if the store has a file."""
        if self._has_file:
            self.reopen()
        self._scene.expect_none(checkers.lost_keys(self._scene.history, self._store.keys()))

    def _call(self, operation: str, *arguments: Any) -> Call:
        start = functools.partial(self._start, operation, *arguments)
        return waiting.promptly(self._scene, self._store, start) if self._parked else start()

    def _start(self, operation: str, *arguments: Any) -> Call:
        if not self._store.session.process.connected:
            raise RuntimeError("the store's process has ended; call reopen() first")
        self._scenario._require(self._scene.can(operation), f"the adapter has no {operation}()")
        return self._store.start(operation, *arguments)

    @contextlib.contextmanager
    def _on_every_database(self, fault: Fault) -> Iterator[None]:
        with contextlib.ExitStack() as holds:
            for target in reversed(self._scene.survey.targets):
                holds.enter_context(self._scene.inject(fault, self._store.seen_at(target.locate)))
            yield

    @contextlib.contextmanager
    def _required(self, fault: Fault) -> Iterator[None]:
        """A fault that must fire. Under a full disk, a failed write to any file counts."""
        store = self._store
        with self._scene.inject(fault, store) as injection:

            def require_fired() -> None:
                if store.session.process.connected:
                    fired = injection.fired or store.activity().disk_faults
                    self._scenario._require(fired, "the fault never fired")

            try:
                yield
            except Refused:  # It may be on its way to a pytest.raises around the block.
                require_fired()
                raise
            require_fired()
