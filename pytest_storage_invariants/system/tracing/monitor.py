"""Listens to the tracer, and answers the harness's questions about the system calls."""

from __future__ import annotations

import contextlib
import errno
import os
import struct
from typing import Any

from ...core import clock
from ...core.engines import EngineName
from ...core.reports import ReportCollector
from ..engines.files import SIDECARS, engine_by_header
from ..observe.monitor import STOPPED, Monitor, Sighting, TripwireName
from ..process.wire import Channel
from . import locks
from .calls import Syscall
from .linux import OPENS_FOR_WRITING
from .record import Recorder
from .tracer import Action, Tracer

_SIDECARS = [suffix for suffixes in SIDECARS.values() for suffix in suffixes]
_CHANGES = ("write", "resize", "sync", "rename", "unlink")
_CALLS_BEFORE_A_SLEEP = 6
"""After a refused lock, SQLite may release others before its busy handler sleeps."""
_LONGEST_RETRY_GAP = 1.5
_LONGEST_WRITE = 2**26


class SyscallMonitor(Monitor):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._elsewhere: dict[str, EngineName] = {}
        self._changed_by_others: set[str] = set()
        self._checkpoints: set[tuple[int, str]] = set()
        """The process and file of each checkpoint under way. A goroutine may change threads during one."""
        self._reports = ReportCollector()
        self._hurry = 0
        self._disk_error = 0
        self._tripwire, self._nth, self._passed = "", 0, 0
        self._has_changed = False
        """Whether a store's files may have changed since the last point that `_stops_here` counted."""
        self._record: Recorder | None = None
        self.focus("", None)

    # What the harness asks.

    def attach(self, pid: int, scratch: str) -> None:
        self._pid, self._scratch = pid, scratch + os.sep
        tracer = Tracer(pid, self)
        tracer.start()
        self.tracer = tracer

    def pids(self) -> list[int]:
        return self.tracer.processes()

    def kill(self) -> None:
        self.tracer.stop()

    def activity(self) -> dict[str, Any]:
        has_failed = self.tally.disk_error or self.tally.injected
        return {**vars(self.tally), "invalidated": self._engine == "duckdb" and bool(has_failed)}

    def databases(self) -> list[Sighting]:
        """Those outside the scratch folder that a program was kept from changing."""
        return [(engine, path, "", 0, False) for path, engine in self._elsewhere.items()]

    def changed_by_other_programs(self) -> list[str]:
        return sorted(self._changed_by_others)

    def take_reports(self) -> list[tuple[str, ...]]:
        """Those on the other programs' standard output and error, wherever these lead."""
        return list(map(tuple, self._reports.take()))

    def arm(self, tripwire: TripwireName, nth: int) -> None:
        self._tripwire, self._nth, self._passed = tripwire, nth, 0
        self._has_changed = False

    def disarm(self) -> int:
        self._tripwire = ""
        self.tracer.release()
        return self._passed

    def fail_disk(self, error: int) -> None:
        """Fail every write to a file of a store with this error, or with 0 stop doing so."""
        self._disk_error = error

    def hurry(self, holds: int) -> None:
        self._hurry += holds

    def record(self, directory: str) -> dict[str, tuple[int, bool]]:
        self._record = Recorder(directory)
        return self._record.files

    def take_record(self) -> list[tuple[Any, ...]]:
        assert self._record
        entries, self._record.entries = self._record.entries, []
        return entries

    # What the tracer reports.

    def entered(self, call: Syscall) -> Action | int:
        if call.kind == "sleep":  # Seen only just after a lock was refused. A deadline cannot be hurried.
            self.tracer.step(call.thread, 0)
            return 0 if call.name == "nanosleep" or not call.arguments[1] else Action.RUN
        with contextlib.suppress(OSError, struct.error):  # The call has a bad argument, and will fail.
            if call.kind == "write" and call.descriptor in (1, 2):
                self._hear(call)
            if call.descriptor is None and call.kind != "sync" and self._guards(call):
                return -errno.EACCES
            is_on_store = any(path.startswith(f"{self._scratch}store-") for path in call.paths)
            if is_on_store and (action := self._on_store(call)) is not Action.RUN:
                return action
        return Action.FOLLOW if self._record and self._record.wants(call) else Action.RUN

    def exited(self, call: Syscall) -> None:
        if call.kind == "lock":
            with contextlib.suppress(OSError):
                self._after_lock(call)
        elif self._record:
            self._record.add(call)

    def _on_store(self, call: Syscall) -> Action | int:
        path = call.paths[0]
        in_focus = self._path is None or _database_of(path) == self._path
        if call.kind == "lock":
            meaning = locks.meaning(call)
            if meaning in ("read", "write") and self._stops_here():
                return self._hold(f"locking {os.path.basename(_database_of(path))} to {meaning}")
            self.tally.statements += in_focus
            return Action.FOLLOW if meaning and in_focus else Action.RUN
        if self._tripwire in ("yield", "commit") and _replaces_a_database(call) and self._stops_here():
            return self._hold(f"replacing {os.path.basename(call.paths[-1])}")
        self._has_changed |= not path.endswith("-shm")
        if call.kind not in _CHANGES or path.endswith("-shm") or os.path.isdir(path):
            return Action.RUN
        step = f"{call.kind} of {os.path.basename(path)}"
        may_tear = self._tripwire == "tear" and path == self._path and call.kind == "write"
        # Some builds of SQLite seek and then write.
        is_torn_here = may_tear and (call.cursor()[0] if call.offset is None else call.offset) >= self._nth
        if is_torn_here or (self._tripwire == "stop" and self._is_due()):
            return self._hold(step)
        self.tally.statements += in_focus
        self.tally.changes += in_focus and call.kind == "write"
        if call.kind == "write" and not self._is_adapter(call):
            self._changed_by_others.add(_database_of(path))
        return self._failure(call, step)

    def _failure(self, call: Syscall, step: str) -> Action | int:
        kinds = {"fail statement": ("write", "sync"), "fail row": ("write", "sync"), "fail sync": ("sync",)}
        is_database = _is_database_file(call.paths[0])
        if is_database and call.kind in kinds.get(self._tripwire, ()) and self._is_due():
            self.tally.injected = f"injected fault: a {step} failed with EIO"
            return -errno.EIO
        if self._disk_error and call.kind == "write" and call.descriptor not in (1, 2):
            self.tally.disk_faults += 1
            if is_database:
                self.tally.disk_error = f"{errno.errorcode[self._disk_error]} in a {step}"
            return -self._disk_error
        return Action.RUN

    def _after_lock(self, call: Syscall) -> None:
        meaning, tally = locks.meaning(call), self.tally
        if call.result == 0:
            if meaning == "checkpoint":
                self._checkpoints.add((call.process, call.paths[0]))
                tally.checkpoint = "a checkpoint"
            elif meaning == "end checkpoint":
                self._checkpoints.discard((call.process, call.paths[0]))
            return
        # An ordinary read or write also tries to oust readers, and does not mind being refused.
        if meaning == "oust readers" and (call.process, call.paths[0]) not in self._checkpoints:
            return
        now = clock.monotonic()
        first, _, last = tally.attempts or (now, now, now)
        tally.attempts = (first, now, now)
        waited = now - last if now - last < _LONGEST_RETRY_GAP else 0
        tally.refused_for[0] = tally.refused_for.get(0, 0.0) + waited
        tally.refusal = "a lock was refused"
        if self._hurry and locks.holder(call) not in self.tracer.threads:
            self.tracer.step(call.thread, _CALLS_BEFORE_A_SLEEP)

    def _hear(self, call: Syscall) -> None:
        if self._is_adapter(call):
            return
        pieces = [call.arguments[1:3]] if call.name == "write" else []
        if call.name == "writev":
            pieces = list(struct.iter_unpack("qq", call.memory(call.arguments[1], 16 * call.arguments[2])))
        for address, size in pieces:
            if size:
                self._reports.output(call.memory(address, min(size, _LONGEST_WRITE)))

    def _guards(self, call: Syscall) -> bool:
        """Whether the call would change or move a database outside the scratch folder, or link to one."""
        if call.kind == "open" and not call.open_flags & OPENS_FOR_WRITING:
            return False
        paths = [path for path in call.paths if not path.startswith(self._scratch)]
        if call.kind == "rename":
            paths += [
                f"{folder}/{name}" for path in paths for folder, _, names in os.walk(path) for name in names
            ]
        for path in map(_database_of, paths):
            if engine := _engine_of(path):
                self._elsewhere[path] = engine
                return True
        return False

    def _is_adapter(self, call: Syscall) -> bool:
        return os.path.exists(f"/proc/{self._pid}/task/{call.thread}")

    def _stops_here(self) -> bool:
        """Count a point between transactions. For `commit`, only the first one after a change counts."""
        counts = self._tripwire == "yield" or (self._tripwire == "commit" and self._has_changed)
        self._has_changed = False
        return counts and self._is_due()

    def _is_due(self) -> bool:
        self._passed += 1
        return self._passed == self._nth

    def _hold(self, step: str) -> Action:
        self._tripwire = ""
        self._channel.note(STOPPED, (step, False, ""))
        return Action.HOLD


def _database_of(path: str) -> str:
    return next((path.removesuffix(suffix) for suffix in _SIDECARS if path.endswith(suffix)), path)


def _replaces_a_database(call: Syscall) -> bool:
    """A store that saves a whole file may take none of SQLite's locks."""
    replaces = call.kind == "rename" or (call.kind == "open" and call.open_flags & os.O_TRUNC)
    return bool(replaces and _engine_of(call.paths[-1]))


def _is_database_file(path: str) -> bool:
    return _database_of(path) != path or bool(_engine_of(path))


def _engine_of(path: str) -> EngineName | None:
    is_plain_file = os.path.isfile(path) and not path.startswith(("/proc/", "/sys/"))
    return engine_by_header(path) if is_plain_file else None
