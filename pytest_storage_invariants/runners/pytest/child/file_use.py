"""Notices, through Python's audit events, what the source does with files beside its statements."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from ....core import sql
from ....core.point import Kind
from ....system.drivers.links import Link
from ....system.engines.files import LOGS
from ....system.process import audit_events
from .commands import Command, read_command
from .databases import Databases, note_native_reads

_WRITING = os.O_WRONLY | os.O_RDWR
_LOCKS = ("fcntl.flock", "fcntl.lockf", "socket.connect", "socket.bind")
_EVENTS = frozenset(("open", "os.rename", "os.mkdir", "subprocess.Popen", "os.system", *_LOCKS))


class FileUse:
    def __init__(self, databases: Databases) -> None:
        self.on_use: Callable[[Kind, Link, str], None] = lambda _kind, _link, _path: None
        """Is told when a database's file or its log is copied or replaced. A replacement has its origin."""
        self.has_own_lock = self.has_fixed_port = False
        self.files_written = 0
        self.given_to_child: tuple[str, ...] = ()
        """The paths in the command of the latest `child copy`."""
        self._databases, self._stacks = databases, databases.stacks
        self._last_read = ""
        audit_events.listen(_EVENTS, self._audit)

    def ran(self, link: Link, statement: str) -> None:
        note_native_reads(link, statement)
        if self._databases.filled and sql.is_backup(statement, link.engine):
            self.files_written += 1
            self.on_use("backup", link, "")

    def backs_up(self, origin: Link, target: Link) -> None:
        origin_file, target_file = self._databases.of(origin).file, self._databases.of(target).file
        self.files_written += 1
        if origin_file in self._databases.filled:
            self.on_use("backup", origin, "")
        else:
            self._written(target_file, origin_file)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[1] is None and isinstance(arguments[0], str):  # `open` goes on to call `os.open`.
                self._opened(arguments[0], arguments[2])
        elif event == "os.rename":
            origin, target = (os.path.realpath(os.fsdecode(each)) for each in arguments[:2])
            self._read(origin)
            self._written(target, origin)
            self.files_written += 1
        elif event == "os.system":
            self._started(["sh", "-c", arguments[0]], None, None)
        elif event == "subprocess.Popen":
            self._started(*arguments[1:])
        elif event in _LOCKS or (event == "os.mkdir" and str(arguments[0]).endswith("lock")):
            self.has_fixed_port |= (
                event == "socket.bind" and isinstance(arguments[1], tuple) and bool(arguments[1][1])
            )
            self.has_own_lock |= bool(self._stacks.current().chain)

    def _opened(self, name: str, flags: int) -> None:
        if flags & os.O_EXCL and any(word in os.path.basename(name).lower() for word in ("lock", "pid")):
            self.has_own_lock |= bool(self._stacks.current().chain)
        if self._databases.filled and not name.endswith((".py", ".pyc")):
            path = self._databases.confinement.copies.real(name, follow=True)
            if flags & _WRITING:
                self.files_written += 1
                if flags & os.O_TRUNC:
                    self._written(path, self._last_read)
            else:
                self._last_read = path
                self._read(path)

    def _started(self, arguments: Any, folder: Any, environment: Any) -> None:
        if not (arguments and self._databases.filled and self._stacks.current().chain):
            return
        command = read_command([os.fsdecode(word) for word in arguments], os.fsdecode(folder or "."))
        if command.only_copies:
            self._copied_by_child(command)
        elif command.may_copy:
            variables = {os.fsdecode(value) for value in (environment or os.environ).values()}
            filled = dict(self._databases.filled)
            named = [file for file in filled if file in variables or _is_among(file, command.paths)]
            # A backup script may know by itself where the database is.
            for file in named or (list(filled)[-1:] if command.names_a_backup else []):
                self.files_written += 1
                self.given_to_child = command.paths
                self.on_use("child copy", filled[file], file)

    def _copied_by_child(self, command: Command) -> None:
        origins = [path for path in command.paths if path != command.target]
        self.files_written += 1
        for file in list(self._databases.filled):
            for path in (file + suffix for suffix in ("", *LOGS)):
                if _is_among(path, origins) and os.path.exists(path):
                    self._read(path)
        self._written(command.target, next(filter(os.path.isfile, origins), ""))

    def _read(self, path: str) -> None:
        for suffix in ("", *LOGS):
            if path.endswith(suffix) and (link := self._databases.filled.get(path.removesuffix(suffix))):
                self.on_use("log copy" if suffix else "copy", link, path)

    def _written(self, path: str, origin: str) -> None:
        if link := self._databases.filled.get(path):
            self.on_use("replace", link, origin)


def _is_among(file: str, paths: Sequence[str]) -> bool:
    """Return whether the paths name the file, or a folder above it."""
    return any(file == path or file.startswith(path + os.sep) for path in paths)
