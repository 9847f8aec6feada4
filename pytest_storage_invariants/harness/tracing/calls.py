"""One system call of a traced thread, and what its arguments mean."""

from __future__ import annotations

import ctypes
import functools
import os
import struct

_AT_FDCWD = -100
_WRITES = {
    **dict.fromkeys(("write", "pwrite", "writev", "pwritev", "pwritev2", "sendfile"), 0),
    **dict.fromkeys(("splice", "copy_file_range"), 2),
}
_DESCRIPTOR = {**_WRITES, **dict.fromkeys(("ftruncate", "fallocate", "fsync", "fdatasync", "fcntl"), 0)}
"""Which argument is the descriptor that the call acts on."""
_PATHS: dict[str, list[tuple[int | None, int]]] = {
    **{name: [(None, 0)] for name in ("open", "creat", "truncate", "unlink", "rmdir", "mkdir")},
    **{name: [(0, 1)] for name in ("openat", "openat2", "unlinkat", "mkdirat")},
    **{name: [(None, 0), (None, 1)] for name in ("rename", "link")},
    **{name: [(0, 1), (2, 3)] for name in ("renameat", "renameat2", "linkat")},
}
"""For each path, which arguments are its folder's descriptor and its text."""
_KINDS = {
    **dict.fromkeys(_WRITES, "write"),
    **dict.fromkeys(("ftruncate", "truncate", "fallocate"), "resize"),
    **dict.fromkeys(("fsync", "fdatasync"), "sync"),
    **dict.fromkeys(("sync", "syncfs"), "sync all"),
    **dict.fromkeys(("open", "creat", "openat", "openat2"), "open"),
    **dict.fromkeys(("rename", "renameat", "renameat2"), "rename"),
    **dict.fromkeys(("link", "linkat"), "link"),
    **dict.fromkeys(("unlink", "unlinkat", "rmdir"), "unlink"),
    **dict.fromkeys(("mkdir", "mkdirat"), "mkdir"),
    **dict.fromkeys(("nanosleep", "clock_nanosleep"), "sleep"),
    "fcntl": "lock",
}


class Syscall:
    def __init__(self, thread: int, name: str, arguments: tuple[int, ...]) -> None:
        self.thread = thread
        self.name = name
        self.kind = _KINDS.get(name, "")
        self.arguments = arguments
        self.result = 0
        """Once it has run. An error is its number, negated."""
        self.descriptor = ctypes.c_int(arguments[_DESCRIPTOR[name]]).value if name in _DESCRIPTOR else None
        self.existed = False
        """Of a call that names a file: whether that file was there before it."""

    @property
    def handle(self) -> str:
        """A path that reaches the call's file, even if that has been renamed or deleted."""
        return self.paths[0] if self.descriptor is None else f"/proc/{self.thread}/fd/{self.descriptor}"

    @functools.cached_property
    def paths(self) -> list[str]:
        """The files that it acts on. Empty if an argument is not valid."""
        try:
            if self.descriptor is not None:
                return [os.readlink(self.handle)]
            return [self._path(*positions) for positions in _PATHS.get(self.name, ())]
        except (OSError, OverflowError):
            return []

    @property
    def open_flags(self) -> int:
        if self.name == "creat":
            return os.O_CREAT | os.O_WRONLY | os.O_TRUNC
        if self.name == "openat2":
            return int.from_bytes(self.memory(self.arguments[2], 8), "little")
        return self.arguments[1 if self.name == "open" else 2]

    @functools.cached_property
    def lock(self) -> tuple[int, int, int]:
        """The type, first byte and length of the lock that it asks for."""
        kind, _, start, length = struct.unpack("hhqq", self.memory(self.arguments[2], 24))
        return kind, start, length

    @property
    def offset(self) -> int | None:
        """Where a write that names its offset begins."""
        return self.arguments[3] if self.name.startswith("pwrite") and self.arguments[3] >= 0 else None

    def written_at(self) -> tuple[int, bool]:
        """After a write: where it began, and whether its file was opened to sync each write."""
        with open(f"/proc/{self.thread}/fdinfo/{self.descriptor}") as info:
            end, flags = int(info.readline().split()[1]), int(info.readline().split()[1], 8)
        if self.name in ("splice", "copy_file_range") and self.arguments[3]:
            end = int.from_bytes(self.memory(self.arguments[3], 8), "little")
        return end - self.result if self.offset is None else self.offset, bool(flags & os.O_DSYNC)

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def _path(self, folder_at: int | None, text_at: int) -> str:
        text = os.fsdecode(self.memory(self.arguments[text_at], 4096).partition(b"\0")[0])
        folder = _AT_FDCWD if folder_at is None else ctypes.c_int(self.arguments[folder_at]).value
        start = f"/proc/{self.thread}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}"
        path = os.path.join(start, text)
        if self.kind in ("open", "resize"):  # These follow a link in the last part too.
            return os.path.realpath(path)
        parent, name = os.path.split(path.rstrip("/"))
        return os.path.join(os.path.realpath(parent), name)
