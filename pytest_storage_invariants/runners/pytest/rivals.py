"""Acts on a SQLite file as another process, when a test's process asks for that."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import apsw

from ...core.endings import RequestFailed
from ...core.faults import Rival, Writer
from ...core.point import Kind
from ...core.snapshot import Snapshot
from ...system.engines.database import Database
from ...system.engines.files import is_wal
from ...system.engines.sqlite import SQLite
from ...system.process.family import Family
from ...system.snapshots import sqlite as snapshots
from .messages import MARKER

_LARGEST_SNAPSHOT = 32 << 20
_Result = TypeVar("_Result")


class Rivals(contextlib.ExitStack):
    """Leaving it lets go of any hold."""

    def __init__(self, family: Family) -> None:
        super().__init__()
        self._family = family
        self._is_defeated: Callable[[], bool] = lambda: False

    def hold(self, rival: Rival, path: str, kind: Kind) -> tuple[str, bool]:
        """Return why the rival could not hold the file, or nothing, and whether that is in WAL mode."""
        if not path:
            return "the table is in memory", False
        engine = SQLite(Database("sqlite", Path(path)), self._family)
        try:
            has_log = is_wal(Path(path))
            if isinstance(rival, Writer):
                self.enter_context(engine.write_held(commit=rival.commit and has_log, patience=0.05))
            elif kind == "checkpoint" and not has_log:
                return "the database is not in WAL mode, so it has no log to checkpoint", False
            else:
                self.enter_context(engine.snapshot_held())
                if kind == "checkpoint":
                    engine.lengthen_log(1)
                    before = engine.log()
                    self._is_defeated = lambda: not engine.log().has_copied(before)
        except RequestFailed as error:
            return "the test itself holds the lock" if "Busy" in error.reason else error.reason, False
        except OSError:
            return "the database's file is gone", False
        return "", has_log

    def leave_commit(self, path: str, is_pinned: bool) -> tuple[str, bool]:
        """Leave a commit in the log, where a reader keeps it if `is_pinned`. Return what `hold` does."""
        try:
            self._must_be_a_copy(path)
            if not is_wal(path):
                return "", False
            if is_pinned:
                self.enter_context(SQLite(Database("sqlite", Path(path)), self._family).snapshot_held())
            snapshots.commit_to_the_log(path, MARKER)
        except (RequestFailed, apsw.Error, OSError) as error:
            return f"no commit could be left in its log: {error}", True
        return "", True

    def has_marker(self, path: str) -> bool:
        return os.path.isfile(path) and MARKER.encode() in Path(path).read_bytes()

    def capture(self, path: str) -> Snapshot | str:
        """Return the file's contents, or the text of an error."""
        return self._attempt(path, lambda: snapshots.take(path))

    def restore(self, path: str, snapshot: Snapshot) -> str | None:
        """Return the text of any error."""
        return self._attempt(path, lambda: snapshots.put_back(snapshot, path))

    def _attempt(self, path: str, work: Callable[[], _Result]) -> _Result | str:
        try:
            self._must_be_a_copy(path)
            if os.path.getsize(path) > _LARGEST_SNAPSHOT:
                raise OSError(f"it is over {_LARGEST_SNAPSHOT >> 20} MB")
            return work()
        except (apsw.Error, OSError, UnicodeError) as error:
            return str(error)

    def _must_be_a_copy(self, path: str) -> None:
        """This process is not confined."""
        if not Path(path).resolve().is_relative_to(self._family.scratch):
            raise PermissionError("it is in memory, or is a writable file and not a copy")

    def release(self) -> bool:
        """Let go of any hold, and return whether the rival kept a checkpoint from completing."""
        is_defeated = self._is_defeated()
        self.close()
        return is_defeated
