"""One system call of a traced thread, and what its arguments mean."""

from __future__ import annotations

import ctypes
import functools
import os
import struct

from .linux import CALLS, process_of

_AT_FDCWD = -100
_MS_SYNC = 4
_RENAME_EXCHANGE = 2
_RWF_SYNCS, _RWF_APPEND, _RWF_NOAPPEND = 0x2 | 0x4, 0x10, 0x20


class Syscall:
    def __init__(self, thread: int, name: str, arguments: tuple[int, ...]) -> None:
        self.thread = thread
        self.name = name
        self.kind, _, _, self._layout = CALLS.get(name, ("", 0, 0, ""))
        self.arguments = arguments
        self.result = 0
        """Once it has run. An error is its number, negated."""
        self.descriptor = self._integer(self._layout.index("d")) if "d" in self._layout else None
        self.existed = False
        """Of a call that names a file: whether that file was there before it."""

    @property
    def process(self) -> int:
        return process_of(self.thread)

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
            if self.name == "msync":
                return [self.mapping[0]] if self.mapping else []
            return [self._path(position) for position, what in enumerate(self._layout) if what == "p"]
        except (OSError, OverflowError):
            return []

    @functools.cached_property
    def mapping(self) -> tuple[str, int] | None:
        """Of an msync that waits for the disk: the file that is mapped at its address, and the offset."""
        with open(f"/proc/{self.thread}/maps", errors="surrogateescape") as maps:
            for line in maps:
                span, mode, offset, _, _, *path = line.rstrip("\n").split(maxsplit=5)
                start, end = (int(each, 16) for each in span.split("-"))
                if (
                    start <= self.arguments[0] < end
                    and mode[3] == "s"
                    and path
                    and self.arguments[2] & _MS_SYNC
                ):
                    return path[0], int(offset, 16) + self.arguments[0] - start
        return None

    @property
    def is_exchange(self) -> bool:
        return self.name == "renameat2" and bool(self.arguments[4] & _RENAME_EXCHANGE)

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

    def cursor(self) -> tuple[int, int]:
        """The position of its descriptor in the file, and the flags with which that was opened."""
        with open(f"/proc/{self.thread}/fdinfo/{self.descriptor}") as info:
            return int(info.readline().split()[1]), int(info.readline().split()[1], 8)

    def written_at(self) -> tuple[int, bool]:
        """After a write: where it began, and whether it was synced, by its own flags or its file's."""
        end, flags = self.cursor()
        own = self.arguments[5] if self.name == "pwritev2" else 0
        if self.name in ("splice", "copy_file_range") and self.arguments[3]:
            end = int.from_bytes(self.memory(self.arguments[3], 8), "little")
        elif self.offset is not None:
            # Linux appends to a file that was opened for that, whatever the offset.
            appends = own & _RWF_APPEND or (flags & os.O_APPEND and not own & _RWF_NOAPPEND)
            end = os.stat(self.handle).st_size if appends else self.offset + self.result
        return end - self.result, bool(flags & os.O_DSYNC or own & _RWF_SYNCS)

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def _integer(self, position: int) -> int:
        return ctypes.c_int(self.arguments[position]).value

    def _path(self, position: int) -> str:
        text = os.fsdecode(self.memory(self.arguments[position], 4096).partition(b"\0")[0])
        folder = self._integer(position - 1) if "f" in self._layout else _AT_FDCWD
        start = f"/proc/{self.thread}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}"
        path = os.path.join(start, text)
        if self.kind in ("open", "resize"):  # These follow a link in the last part too.
            return os.path.realpath(path)
        parent, name = os.path.split(path.rstrip("/"))
        return os.path.join(os.path.realpath(parent), name)
