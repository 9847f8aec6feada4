"""What SQLite means by a POSIX lock on a byte of a database or of its `-shm` file."""

from __future__ import annotations

import fcntl
import os
import struct

from ..engines.files import is_wal
from .calls import Syscall

_WRITER, _CHECKPOINTER, _FIRST_READER, _LAST_READER = 120, 121, 123, 127
_PENDING = 2**30
_RESERVED, _SHARED = _PENDING + 1, _PENDING + 2


def meaning(call: Syscall) -> str:
    """`read`, `write`, `commit`, `checkpoint`, `end checkpoint`, `oust readers`, or nothing of interest."""
    kind, start, length = call.lock
    if call.paths[0].endswith("-shm"):
        if start == _CHECKPOINTER and length == 1:
            return "end checkpoint" if kind == fcntl.F_UNLCK else "checkpoint"
        if _FIRST_READER <= start <= _LAST_READER and kind != fcntl.F_UNLCK:
            return "read" if kind == fcntl.F_RDLCK else "oust readers"
        return "write" if start == _WRITER and kind == fcntl.F_WRLCK else ""
    if kind == fcntl.F_RDLCK:
        return "read" if start == _PENDING else ""
    if kind == fcntl.F_WRLCK and start == _RESERVED:
        return "write"
    # In WAL mode every closing connection tries for this lock, to see whether it is the last.
    is_exclusive = kind == fcntl.F_WRLCK and start in (_PENDING, _SHARED)
    return "commit" if is_exclusive and not is_wal(call.handle) else ""


def holder(call: Syscall) -> int:
    """The process whose lock is in the way of this one, or 0."""
    kind, start, length = call.lock
    with open(call.handle, "rb") as file:
        answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0))
    return int(struct.unpack("hhqqi4x", answer)[4])
