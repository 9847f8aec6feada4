"""Writes down every change that the traced processes make under one directory, for `power` to replay.

A file is known by its inode. Each entry is one of:

    ("write", file, offset, data)     ("resize", file, size)       ("sync all",)
    ("sync", file)                    ("sync", file, offset, length)
    ("create", folder, name, file, is_folder)                      ("unlink", folder, name)
    ("rename", folder, name, new folder, new name, whether they are exchanged)
"""

from __future__ import annotations

import contextlib
import os
import resource
from typing import Any

from .calls import Syscall


class Recorder:
    def __init__(self, directory: str) -> None:
        self.entries: list[tuple[Any, ...]] = []
        self.files: dict[str, tuple[int, bool]] = {}
        """At the start: the inode of each path under the directory, and whether it is a folder."""
        self._directory = directory
        self._pins: dict[int, int] = {}
        """A descriptor on each inode, as a file system reuses the number of a deleted file at once."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        for folder, _, names in os.walk(directory):
            for path in (folder, *(f"{folder}/{name}" for name in names if not name.endswith("-shm"))):
                if not os.path.islink(path) and (path == folder or os.path.isfile(path)):
                    self.files[os.path.relpath(path, directory)] = (self._pin(path), path == folder)

    def wants(self, call: Syscall) -> bool:
        if call.kind == "sync all" or (call.kind != "lock" and any(map(self._is_inside, call.paths))):
            call.existed = call.kind == "open" and os.path.lexists(call.paths[0])
            return True
        return False

    def add(self, call: Syscall) -> None:
        """After a call that `wants` took. What cannot be followed is left for the replay to notice."""
        if call.result >= 0:
            with contextlib.suppress(OSError):
                self.entries += self._entries_of(call)

    def _entries_of(self, call: Syscall) -> list[tuple[Any, ...]]:
        if call.kind == "sync all":
            return [("sync all",)]
        if call.kind in ("rename", "link", "unlink", "mkdir"):
            return self._name_changes(call)
        file = self._pin(f"/proc/{call.thread}/fd/{call.result}" if call.kind == "open" else call.handle)
        if call.kind == "open" and not call.existed:
            return [("create", *self._entry(call.paths[0]), file, False)]
        if call.kind == "open":
            return [("resize", file, 0)] if call.open_flags & os.O_TRUNC else []
        if call.kind == "resize":
            return [("resize", file, os.fstat(self._pins[file]).st_size)]
        if call.kind == "sync":
            return [
                ("sync", file, call.mapping[1], call.arguments[1])
                if call.name == "msync" and call.mapping
                else ("sync", file)
            ]
        offset, is_synced = call.written_at()
        # The bytes are read back, because sendfile and copy_file_range have no buffer.
        write = ("write", file, offset, os.pread(self._pins[file], call.result, offset))
        return [write, ("sync", file)] if is_synced else [write]

    def _name_changes(self, call: Syscall) -> list[tuple[Any, ...]]:
        old, new = call.paths[0], call.paths[-1]
        if call.kind == "rename" and self._is_inside(old) and self._is_inside(new):
            return [("rename", *self._entry(old), *self._entry(new), call.is_exchange)]
        if call.is_exchange and self._is_inside(old):
            new = old
        if call.kind == "unlink" or not self._is_inside(new):
            return [] if call.kind == "link" else [("unlink", *self._entry(old))]
        is_known = os.stat(new).st_ino in self._pins
        file = self._pin(new)
        created: list[tuple[Any, ...]] = [("create", *self._entry(new), file, os.path.isdir(new))]
        if is_known or os.path.isdir(new):
            return created
        # It came from outside the directory, where its syncs were not followed, so it counts as synced.
        data = os.pread(self._pins[file], os.path.getsize(new), 0)
        return [("write", file, 0, data), ("sync", file), *created]

    def _is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._directory}/") and "-shm" not in path[-16:]

    def _entry(self, path: str) -> tuple[int, str]:
        folder, name = os.path.split(path)
        return self._pin(folder), name

    def _pin(self, path: str) -> int:
        inode = os.stat(path).st_ino
        if inode not in self._pins:
            self._pins[inode] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        return inode
