"""Notices, through Python's audit events, what the source does with files beside its statements."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ....core.point import Kind
from ....system.drivers.links import Link
from ....system.engines.files import LOGS
from ....system.process import audit_events
from .databases import Databases

_WRITING = os.O_WRONLY | os.O_RDWR
_LOCKS = ("fcntl.flock", "fcntl.lockf", "socket.connect", "socket.bind")
_EVENTS = frozenset(("open", "os.rename", "os.mkdir", *_LOCKS))


class FileUse:
    def __init__(self, databases: Databases) -> None:
        self.on_use: Callable[[Kind, Link, str], None] = lambda _kind, _link, _path: None
        """Is told when a database's file or its log is copied or replaced. A replacement has its origin."""
        self.has_own_lock = self.has_fixed_port = False
        self.files_written = 0
        self._databases, self._stacks = databases, databases.stacks
        self._last_read = ""
        audit_events.listen(_EVENTS, self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[1] is None and isinstance(arguments[0], str):  # `open` goes on to call `os.open`.
                self._opened(arguments[0], arguments[2])
        elif event == "os.rename":
            origin, target = (os.path.realpath(os.fsdecode(each)) for each in arguments[:2])
            self._read(origin)
            self._written(target, origin)
            self.files_written += 1
        elif event in _LOCKS or (event == "os.mkdir" and str(arguments[0]).endswith("lock")):
            self.has_fixed_port |= (
                event == "socket.bind" and isinstance(arguments[1], tuple) and bool(arguments[1][1])
            )
            self.has_own_lock |= bool(self._stacks.current().chain)

    def _opened(self, name: str, flags: int) -> None:
        if flags & os.O_EXCL and any(word in os.path.basename(name).lower() for word in ("lock", "pid")):
            self.has_own_lock |= bool(self._stacks.current().chain)
        if self._databases.filled and not name.endswith((".py", ".pyc")):
            path = os.path.realpath(name)
            if flags & _WRITING:
                self.files_written += 1
                if flags & os.O_TRUNC:
                    self._written(path, self._last_read)
            else:
                self._last_read = path
                self._read(path)

    def _read(self, path: str) -> None:
        for suffix in ("", *LOGS):
            if path.endswith(suffix) and (link := self._databases.filled.get(path.removesuffix(suffix))):
                self.on_use("log copy" if suffix else "copy", link, path)

    def _written(self, path: str, origin: str) -> None:
        if link := self._databases.filled.get(path):
            self.on_use("replace", link, origin)
