"""Listens to the tracer, and answers the same questions as the drivers' journal: see `subjects.view`."""

from __future__ import annotations

import contextlib
import errno
import os
import struct
import time
from collections.abc import Callable
from typing import Any

from ..engines.files import SIDECARS, engine_by_header
from ..reports import Listener
from . import locks
from .calls import Syscall
from .record import Record
from .tracer import Action, Tracer

_SIDECARS = [suffix for suffixes in SIDECARS.values() for suffix in suffixes]
_CHANGES = ("write", "resize", "sync", "rename", "unlink")
_CALLS_BEFORE_A_SLEEP = 6
"""After a refused lock, SQLite may release others before its busy handler sleeps."""
_LONGEST_RETRY_GAP = 1.5
_LONGEST_WRITE = 2**26


class Journal:
    def __init__(self, announce: Callable[[str, object], None]) -> None:
        self._announce = announce
        self._elsewhere: dict[str, str] = {}
        self._changed_by_others: set[str] = set()
        self._checkpointers: set[int] = set()
        self._listener = Listener()
        self._hurry = 0
        self._disk_error = 0
        self._tripwire, self._nth, self._passed = "", 0, 0
        self._record: Record | None = None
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

    def focus(self, engine: str, path: str | None) -> None:
        self._engine, self._path = engine, path
        self.tally: dict[str, Any] = {
            **dict.fromkeys(("statements", "changes", "refusals", "disk_faults"), 0),
            **dict.fromkeys(("checkpoint", "refusal", "disk_error", "injected"), ""),
            "attempts": None,
            "refused_for": {0: 0.0},
        }

    def activity(self) -> dict[str, Any]:
        has_failed = self.tally["disk_error"] or self.tally["injected"]
        return {**self.tally, "invalidated": self._engine == "duckdb" and bool(has_failed)}

    def databases(self) -> list[tuple[str, str | None, str, int, bool]]:
        """Those outside the scratch folder that a program was kept from changing."""
        return [(engine, path, "", 0, False) for path, engine in self._elsewhere.items()]

    def changed_by_other_programs(self) -> list[str]:
        return sorted(self._changed_by_others)

    def take_reports(self) -> list[tuple[str, ...]]:
        """Those on the other programs' standard output and error, wherever these lead."""
        return list(map(tuple, self._listener.take()))

    def arm(self, tripwire: str, nth: int) -> None:
        self._tripwire, self._nth, self._passed = tripwire, nth, 0

    def steps_passed(self) -> int:
        return self._passed

    def disarm(self) -> None:
        self._tripwire = ""
        self.tracer.release()

    def fail_disk(self, error: int) -> None:
        """Fail every write to a file of a store with this error, or with 0 stop doing so."""
        self._disk_error = error

    def hurry(self, holds: int) -> None:
        self._hurry += holds

    def record(self, directory: str) -> dict[str, tuple[int, bool]]:
        self._record = Record(directory)
        return self._record.files

    def take_record(self) -> list[tuple[Any, ...]]:
        entries = list(self._record.entries if self._record else ())
        if self._record:
            self._record.entries.clear()
        return entries

    # What the tracer reports.

    def entered(self, call: Syscall) -> Action | int:
        if call.kind == "sleep":  # Seen only just after a lock was refused. A deadline cannot be hurried.
            self.tracer.step(call.thread, 0)
            return 0 if call.name == "nanosleep" or not call.arguments[1] else Action.RUN
        with contextlib.suppress(OSError, struct.error):  # The call has a bad argument, and will fail.
            if call.kind == "write" and call.descriptor in (1, 2):
                self._hear(call)
            if call.descriptor is None and self._guards(call):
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
            if self._tripwire == "yield" and meaning in ("read", "write") and self._is_due():
                return self._hold(f"locking {os.path.basename(_database_of(path))} to {meaning}")
            self.tally["statements"] += in_focus
            return Action.FOLLOW if meaning and in_focus else Action.RUN
        if call.kind not in _CHANGES or path.endswith("-shm") or os.path.isdir(path):
            return Action.RUN
        step = f"{call.kind} of {os.path.basename(path)}"
        is_torn_here = self._tripwire == "tear" and path == self._path and (call.offset or 0) >= self._nth
        if is_torn_here or (self._tripwire == "stop" and self._is_due()):
            return self._hold(step)
        self.tally["statements"] += in_focus
        self.tally["changes"] += in_focus and call.kind == "write"
        if call.kind == "write" and not self._is_adapter(call):
            self._changed_by_others.add(_database_of(path))
        return self._failure(call, step)

    def _failure(self, call: Syscall, step: str) -> Action | int:
        kinds = {"fail statement": ("write", "sync"), "fail row": ("write", "sync"), "fail sync": ("sync",)}
        is_database = _is_database_file(call.paths[0])
        if is_database and call.kind in kinds.get(self._tripwire, ()) and self._is_due():
            self.tally["injected"] = f"injected fault: a {step} failed with EIO"
            return -errno.EIO
        if self._disk_error and call.kind == "write" and call.descriptor not in (1, 2):
            self.tally["disk_faults"] += 1
            if is_database:
                self.tally["disk_error"] = f"a {step} failed with {errno.errorcode[self._disk_error]}"
            return -self._disk_error
        return Action.RUN

    def _after_lock(self, call: Syscall) -> None:
        meaning, tally = locks.meaning(call), self.tally
        if call.result == 0:
            if meaning == "checkpoint":
                self._checkpointers.add(call.thread)
                tally["checkpoint"] = "a checkpoint"
            elif meaning == "end checkpoint":
                self._checkpointers.discard(call.thread)
            return
        # An ordinary read or write also tries to oust readers, and does not mind being refused.
        if meaning == "oust readers" and call.thread not in self._checkpointers:
            return
        now = time.monotonic()
        first, _, last = tally["attempts"] or (now, now, now)
        tally["attempts"] = (first, now, now)
        tally["refused_for"][0] += now - last if now - last < _LONGEST_RETRY_GAP else 0
        tally["refusal"] = "a lock was refused"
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
                self._listener.output(call.memory(address, min(size, _LONGEST_WRITE)))

    def _guards(self, call: Syscall) -> bool:
        """Whether the call would change or move a database outside the scratch folder, or link to one."""
        if call.kind == "open" and not call.open_flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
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

    def _is_due(self) -> bool:
        self._passed += 1
        return self._passed == self._nth

    def _hold(self, step: str) -> Action:
        self._tripwire = ""
        self._announce("stopped", (step, False, ""))
        return Action.HOLD


def _database_of(path: str) -> str:
    return next((path.removesuffix(suffix) for suffix in _SIDECARS if path.endswith(suffix)), path)


def _is_database_file(path: str) -> bool:
    return _database_of(path) != path or bool(_engine_of(path))


def _engine_of(path: str) -> str:
    is_plain_file = os.path.isfile(path) and not path.startswith(("/proc/", "/sys/"))
    return (engine_by_header(path) if is_plain_file else None) or ""
