"""Carries out a fault at one statement, lifts it when its time is up, and notices a call that never ends.

The rival is the harness's rival process on SQLite, and a sibling connection on DuckDB.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ....core import clock
from ....core.effects import Effect
from ....core.engines import is_refusal
from ....core.faults import FailingDisk, Fault, Reader, Rival
from ....core.point import Kind
from ....core.recording import Call
from ....system.drivers.duckdb import DuckDBDriver
from ....system.drivers.hurry import Hurry
from ....system.drivers.links import Link, Links
from ....system.observe import tracebacks
from ....system.process import native, outside
from ....system.process.deadlock import DeadlockWatch
from ..messages import Settings
from .results import names_the_fault
from .waits import Waits

if TYPE_CHECKING:
    from ..rivals import Rivals

_LINGER = 0.03
"""How long a brief rival stays once it has been met."""
_TICK = 0.002
_PATIENCE = 3.0
_MOST_ATTEMPTS = 120
"""A lasting rival leaves after so many seconds of waits that cannot be shortened, or so many attempts."""
_LONG_TIMEOUT = 1.0


class Disturbance:
    def __init__(
        self,
        rivals: Rivals,
        settings: Settings,
        links: Links,
        duckdb: DuckDBDriver,
        give_up: Callable[[], None],
    ) -> None:
        self.rivals, self._settings, self._links, self._duckdb = rivals, settings, links, duckdb
        self.give_up, self.may_end_early = give_up, settings.shortcuts
        self._hurry = Hurry(links, lambda link: link.engine == "sqlite")
        self.waits = Waits()
        self._turn = native.RLock()
        self._sibling: Any = None
        self._effect = Effect(0)
        self._rival: Rival | None = None
        self._began = clock.monotonic()
        self._latest: dict[Link, str] = {}
        self._refused: set[tuple[Link, str]] = set()
        self._busy_timeouts: dict[Link, int] = {}
        """In milliseconds, of the connections whose present statement runs without one."""

    def begin(self, statement: int) -> Effect:
        self._effect, self._began = Effect(statement), clock.monotonic()
        return self._effect

    def inject(self, fault: Fault, link: Link, statement: str, kind: Kind) -> bool:
        """Return whether the statement is to fail."""
        if not isinstance(fault, Rival) or fault.hurry:
            self.waits.start()
        if isinstance(fault, Rival):
            self.hold(fault, link, statement, kind)
        elif kind == "commit" and isinstance(fault, FailingDisk):  # Both engines then roll back.
            if link.engine == "sqlite":
                link.query("ROLLBACK")
            else:
                self._on_duckdb(link.connection(), "ROLLBACK")
        return not isinstance(fault, Rival)

    def watch(self, call: Call, timeout: float | None = None) -> None:
        """From now on, give the run up if it goes on for so long with no rival in its way."""
        native.start_watcher(lambda: self._supervise(call, timeout or self._settings.timeout))

    @contextlib.contextmanager
    def hurried(self) -> Iterator[None]:
        """Run busy timeouts down quickly."""
        self._hurry.change(1)
        try:
            yield
        finally:
            self._hurry.change(-1)

    def attempt(self, link: Link, statement: str) -> None:
        """A statement that a lasting rival has turned away would only wait out its timeout again."""
        if not (self._rival and self._rival.hurry and self._settings.shortcuts and link.engine == "sqlite"):
            return
        self._latest[link] = statement
        is_hopeless = (link, statement) in self._refused and self.waits.attempts < _MOST_ATTEMPTS
        if is_hopeless and (milliseconds := link.query("PRAGMA busy_timeout")[0][0]):
            self._busy_timeouts[link] = milliseconds
            link.query("PRAGMA busy_timeout = 0")

    def meet(self, link: Link, error: str) -> None:
        if milliseconds := self._busy_timeouts.pop(link, 0):
            link.query(f"PRAGMA busy_timeout = {milliseconds}")
        if self._rival and is_refusal(error):
            self._refused.add((link, self._latest.get(link, "")))
            self._effect.busy_error = self._effect.busy_error or error
            self._effect.patience = clock.monotonic() - self._began
            self.waits.note_attempt(self._effect.busy_timeout if self._settings.shortcuts else 0)
        if names_the_fault(error):
            self.waits.note_error(sys._getframe())

    def lift(self) -> None:
        with self._turn:
            rival, self._rival = self._rival, None
            if rival and rival.hurry and self._settings.shortcuts:
                self._hurry.change(-1)
            if rival and self._sibling:
                with contextlib.suppress(Exception):  # It dies with the connection that it came from.
                    self._duckdb.plain["close"](self._sibling)
            elif rival:
                self._effect.is_defeated = self.rivals.release()

    def hold(self, rival: Rival, link: Link, statement: str, kind: Kind) -> None:
        if link.engine == "duckdb":
            self._effect.skip_reason = self._hold_on_duckdb(rival, link)
        else:
            self._effect.busy_timeout = link.query("PRAGMA busy_timeout")[0][0] / 1000
            files = {schema: file for _, schema, file in link.query("PRAGMA database_list")}
            named = (file for schema, file in files.items() if f"{schema}." in statement)
            self._effect.skip_reason, is_wal = self.rivals.hold(rival, next(named, files["main"]), kind)
            self._effect.has_rollback_journal = not is_wal
        if not self._effect.skip_reason:
            self.is_holding(rival)

    def is_holding(self, rival: Rival) -> None:
        self._rival, self._began = rival, clock.monotonic()
        if rival.hurry and self._settings.shortcuts:
            self._hurry.change(1)

    def _hold_on_duckdb(self, rival: Rival, link: Link) -> str:
        others = (each.connection() for each in list(self._links.open.values()) if each.engine == "duckdb")
        is_reader = isinstance(rival, Reader)
        try:
            self._sibling = self._duckdb.plain["cursor"](link.connection() or next(others))
            self._on_duckdb(self._sibling, "BEGIN")
            work = "FROM duckdb_tables()" if is_reader else "CREATE TABLE storage_invariants_rival (i INT)"
            self._on_duckdb(self._sibling, work)
        except Exception as error:
            return f"no sibling connection could be made: {error}"
        return ""

    def _on_duckdb(self, connection: Any, statement: str) -> None:
        self._duckdb.plain["fetchall"](self._duckdb.plain["execute"](connection, statement))

    def _supervise(self, call: Call, timeout: float) -> None:
        effect, ticks, last_read, spent = self._effect, 0, 0.0, 0.0
        stopwatch = outside.Stopwatch(lambda: [os.getpid()])
        while rival := self._rival:
            native.sleep(_TICK)
            ticks += 1
            if not rival.hurry and (effect.busy_error or self._is_waiting()):
                # A call that waits inside SQLite, with a long timeout, would outwait a brief rival anyway.
                if effect.busy_error or effect.busy_timeout < _LONG_TIMEOUT or not self._settings.shortcuts:
                    native.sleep(_LINGER)
                effect.waited = bool(self._links.inside)
                self.lift()
            elif ticks % 10 == 0:
                now = stopwatch.read()
                spent, last_read = spent + (now - last_read) * self._pace, now
                if spent > _PATIENCE or self.waits.attempts > _MOST_ATTEMPTS:
                    effect.outlasted = True
                    self.lift()
        native.sleep(0.05)
        deadline, deadlock = stopwatch.read() + timeout, DeadlockWatch()
        while stopwatch.read() < deadline and not (self._settings.shortcuts and deadlock.is_certain()):
            native.sleep(0.05)
        if not call.outcome:
            call.is_waiting = self._is_waiting() or self.waits.is_in_a_long_wait()
            call.outcome, call.detail = "hung", tracebacks.stacks(())[0]
        self.give_up()

    @property
    def _pace(self) -> float:
        """How fast the call uses up a rival's patience. Unhurried, SQLite's timeout needs time to run out."""
        return 0.1 if self._links.inside and not self._settings.shortcuts else 1.0

    def _is_waiting(self) -> bool:
        """Whether a call sleeps inside SQLite. One that only waits for a core has not met the rival yet."""
        since = [max(each.began, self._began) for each in list(self._links.inside.values())]
        is_slow = any(clock.monotonic() - began > _TICK for began in since)
        return is_slow and outside.asleep([os.getpid()])
