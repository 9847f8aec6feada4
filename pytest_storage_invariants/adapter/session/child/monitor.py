"""Listens to the drivers in the subject's process, and answers the harness's questions about them.

It holds only counters, so that watching does not grow the process's memory.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any, cast

from ....core import clock, sql
from ....core.engines import EngineName, is_refusal
from ....system.confinement.copies import Copies
from ....system.drivers.builds import Builds
from ....system.drivers.hurry import Hurry
from ....system.drivers.links import (
    INJECTED,
    EngineCall,
    Link,
    Links,
    Listener,
    Redirector,
    is_disk_error,
    word_as_full_disk,
)
from ....system.drivers.observer import LIKE_SQLITE3, watch_drivers
from ....system.observe import frames
from ....system.observe.monitor import Monitor, Sighting, TripwireName
from ....system.process.native import get_ident
from ....system.process.wire import Channel
from ....system.rivals.duckdb import DuckDBRival
from .tripwire import Tripwire

_DEFAULT_VARIABLE_LIMIT = 32766


class DriverMonitor(Monitor, Listener, Redirector):
    hears_backups = True
    disk_is_full = False
    """While true, an error from a file size limit is worded as the engine words a full disk."""

    def __init__(self, scratch: str) -> None:
        self.links = Links(self, self)
        self.duckdb = watch_drivers(self.links)
        self.rival = DuckDBRival(self.links, self.duckdb)
        self.lines: dict[str, str] = {}
        """The application's line of the latest `change` and `checkpoint`, and of the first `error`."""
        self.files: dict[str, EngineName] = {}
        """Every database file opened so far, with its engine."""
        self.confine_to(scratch)
        self._written: set[str | int] = set()
        """The files that were changed, and the families of the connections that changed anything."""
        self._builds = Builds(self.links)
        self._shared_by_builds: set[str] = set()
        self._tripwire: Tripwire | None = None
        self.focus("", None)

    def serve(self, channel: Channel) -> None:
        """Call this on the main thread of the process that will answer, before the first request."""
        self._channel, self._hurry = channel, Hurry(self.links, self.in_focus)

    def confine_to(self, scratch: str) -> None:
        self._scratch, self._copies = f"{scratch}/", Copies(f"{scratch}/elsewhere", [scratch])

    # What the drivers report.

    def path_to_open(self, path: str, read_only: bool) -> str:
        """A database outside the scratch folder is copied when it is first opened for writing."""
        found = self._copies.existing_copy(path)
        return found if read_only or found != path else self._copies.database(path, read_only=False)

    def opened(self, link: Link) -> None:
        self.files.update(dict.fromkeys(link.paths, cast(EngineName, link.engine)))
        for other in self._builds.others_on_its_files(link):
            self._shared_by_builds |= link.paths & other.paths

    def between(self, link: Link, step: str) -> None:
        if tripwire := self._tripwire:
            tripwire.between(step)

    def statement(self, link: Link, statement: str) -> None:
        if tripwire := self._tripwire:
            tripwire.statement(link, statement)
        in_focus = self.in_focus(link)
        self.tally.statements += in_focus
        if sql.changes_data(statement, link.engine):
            self._written.update(link.paths, [link.family])
            self.tally.changes += in_focus
            self._note_line("change")
        elif sql.is_checkpoint(statement, link.engine) and (call := self.links.inside.get(get_ident())):
            call.checkpoint = statement
            self._note_line("checkpoint")

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        tripwire = self._tripwire
        return tripwire is not None and tripwire.fails(link, statement, rows)

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        if error and self.disk_is_full:
            word_as_full_disk(error)
        tally, text = self.tally, f"{type(error).__name__}: {error}" if error else ""
        if text and "error" not in self.lines:
            self._note_line("error")
        if INJECTED in text:  # It may have been placed in any of the store's databases.
            tally.injected = text
        if is_disk_error(text):
            tally.disk_error = tally.disk_error or text
        if "FatalException" in text:
            tally.invalidated = True
        if not self.in_focus(link):
            return
        call = self.links.inside.get(get_ident()) or EngineCall(link)
        now, refused = clock.monotonic(), is_refusal(text)
        if refused:
            tally.refusals += 1
            tally.refusal = tally.refusal or text
            waits = tally.refused_for
            waits[call.native_thread] = waits.get(call.native_thread, 0.0) + now - call.began
        if call.checkpoint:
            tally.checkpoint = call.checkpoint
        if refused or call.checkpoint:
            first_began = tally.attempts[0] if tally.attempts else call.began
            tally.attempts = (first_began, call.began, now)

    def _note_line(self, kind: str) -> None:
        if line := frames.current_line():
            self.lines[kind] = line

    # What the harness asks.

    def in_focus(self, link: Link) -> bool:
        # Any DuckDB connection reaches every catalog of its instance, whichever path it was opened on.
        if link.engine != self._engine:
            return False
        return link.engine == "duckdb" or self._path is None or self._path in link.paths

    def activity(self) -> dict[str, Any]:
        calls = [call for call in list(self.links.inside.values()) if self.in_focus(call.link)]
        links = list(self.links.open.values())
        return {
            **vars(self.tally),
            "inside": {call.serial: call.native_thread for call in calls},
            "connections": frozenset(link.serial for link in links if self.in_focus(link)),
            "has_two_builds": self._path in self._shared_by_builds,
        }

    def databases(self) -> list[Sighting]:
        found = list(self.rival.catalogs())
        open_files = {path for _, path, *_ in found}
        for path, engine in list(self.files.items()):
            if path not in open_files and os.path.exists(path):
                found.append((engine, path, "", 0, engine == "duckdb" or path in self._written))
        links = list(self.links.open.values())
        if any(link.engine == "sqlite" and link.in_memory and link.family in self._written for link in links):
            found.append(("sqlite", None, "memory", 0, True))
        return [
            (engine, path and self._copies.original(path), catalog, family, written and self._is_own(path))
            for engine, path, catalog, family, written in found
            if path is None or path.startswith(self._scratch)  # Any other is only read, where it lies.
        ]

    def _is_own(self, path: str | None) -> bool:
        """A database elsewhere that holds tables is not the store's unless the application changes it."""
        return path is None or self._copies.original(path) == path or path in self._written

    def variable_limit(self) -> int:
        """The most variables that a statement may have, in any SQLite driver that has been imported."""
        limits = [_DEFAULT_VARIABLE_LIMIT]
        for name in sys.modules.keys() & {*LIKE_SQLITE3, "apsw"}:
            connection = sys.modules[name].Connection(":memory:")
            options = [row[0].partition("=") for row in connection.execute("PRAGMA compile_options")]
            limits += [int(value) for option, _, value in options if option == "MAX_VARIABLE_NUMBER"]
            connection.close()
        return max(limits)

    def forget_writes(self) -> None:
        self._written.clear()

    def arm(self, tripwire: TripwireName, nth: int) -> None:
        self._tripwire = Tripwire(self._channel, tripwire, nth)
        self.intercepts, self.traces = True, self._tripwire.traces

    def disarm(self) -> int:
        tripwire, self._tripwire = self._tripwire, None
        self.intercepts = self.traces = False
        if tripwire:
            tripwire.resumed.put(None)
        return tripwire.passed if tripwire else 0

    def hurry(self, holds: int) -> None:
        self._hurry.change(holds)
