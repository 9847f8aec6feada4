"""Leaves a commit in a database's log as a call begins, and sees what a copy or a restore makes of it."""

from __future__ import annotations

import contextlib

from ....core.effects import Effect
from ....core.faults import CommitInLog, Reader, Writer
from ....core.point import Point
from ....core.statement import Statement
from ....system.drivers.links import Link
from ....system.engines.files import LOGS
from ..messages import MARKER
from .performer import Performer, Tools


class LeavingACommit(Performer):
    def __init__(self, point: Point, fault: CommitInLog, tools: Tools) -> None:
        super().__init__(tools)
        self._point, self._fault = point, fault
        self._rivals, self._file_use = tools.disturbance.rivals, tools.file_use
        self._link: Link | None = None

    def call_began(self, name: str) -> None:
        if name != self._fault.call:
            return
        self.effect = effect = self._disturbance.begin(0)
        filled = self._databases.filled
        link = self._link = filled.get(self._fault.file) or next(reversed(filled.values()), None)
        if link is None:
            effect.skip_reason = "the call itself makes the database"
        elif link.engine == "duckdb":
            self._leave_on_duckdb(link, effect)
        else:
            is_copy = self._point.kind != "replace"
            effect.skip_reason, has_log = self._rivals.leave_commit(self._databases.of(link).file, is_copy)
            effect.has_rollback_journal = not has_log
            if is_copy and has_log and not effect.skip_reason:
                self._disturbance.is_holding(Reader())

    def _leave_on_duckdb(self, link: Link, effect: Effect) -> None:
        if not self._databases.is_private(self._databases.of(link).file):
            effect.skip_reason = "the database is a writable file, and not a copy"
            return
        with contextlib.suppress(Exception), self._snapshots.beside(link) as query:
            query(f"CREATE TABLE {MARKER} (x INT)")
        if self._snapshots.open_connection(link):
            self._disturbance.hold(Writer(), link, "", "copy")

    def used(self, link: Link, statement: Statement, path: str) -> None:
        """`path` is what is being copied, or what is being put in the database's place."""
        if not self.effect or statement.call != self._fault.call:
            return
        if statement.point == self._point:
            is_by_engine = statement.point.kind == "backup"
            has_commit = self._sees_commit(link) if is_by_engine else self._rivals.has_marker(path)
            self.effect.lacks_commit = not has_commit
        self.effect.has_copied_log |= statement.point.kind == "log copy"

    def _sees_commit(self, link: Link) -> bool:
        """The engine copies what the connection sees. An immutable connection does not see the log."""
        query = f"SELECT 1 FROM sqlite_master WHERE name = '{MARKER}'"
        if link.engine == "duckdb":
            return bool(self._snapshots.on_duckdb(link, query))
        with contextlib.suppress(Exception):  # The backup meets the same error.
            return bool(link.query(query))
        return False

    def call_ended(self, name: str) -> bool:
        if name == self._fault.call and self.effect and self._link and self._point.kind == "child copy":
            own = [self._databases.of(self._link).file + suffix for suffix in ("", *LOGS)]
            others = (path for path in self._file_use.given_to_child if path not in own)
            self.effect.has_copy_with_commit = any(map(self._rivals.has_marker, others))
        if name == self._fault.call and self.effect and self._link and self._point.kind == "replace":
            snapshot, recording = self._snapshots.take(self._link), self._recording
            is_damaged = "malformed" in recording.skip_reason
            self.effect.has_stale_commit = MARKER in snapshot.tables if snapshot else is_damaged
            recording.skip_reason = ""
        return False
