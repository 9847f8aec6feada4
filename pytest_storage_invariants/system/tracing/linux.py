"""The kernel's interfaces for tracing, through ctypes, on x86_64 and aarch64."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
from typing import Any

from ..process import seccomp

CALLS: dict[str, tuple[str, int, int | None, str]] = {
    # Its kind, its numbers on x86_64 and on aarch64, and what its first arguments are: `d` is the descriptor
    # that it acts on, `p` a path, `fp` a folder's descriptor and a path from there, and `.` anything else.
    "write": ("write", 1, 64, "d"),
    "pwrite": ("write", 18, 68, "d"),
    "writev": ("write", 20, 66, "d"),
    "pwritev": ("write", 296, 70, "d"),
    "pwritev2": ("write", 328, 287, "d"),
    "sendfile": ("write", 40, 71, "d"),
    "splice": ("write", 275, 76, "..d"),
    "copy_file_range": ("write", 326, 285, "..d"),
    "ftruncate": ("resize", 77, 46, "d"),
    "truncate": ("resize", 76, 45, "p"),
    "fallocate": ("resize", 285, 47, "d"),
    "fsync": ("sync", 74, 82, "d"),
    "fdatasync": ("sync", 75, 83, "d"),
    "msync": ("sync", 26, 227, ""),
    "sync": ("sync all", 162, 81, ""),
    "syncfs": ("sync all", 306, 267, ""),
    "open": ("open", 2, None, "p"),
    "creat": ("open", 85, None, "p"),
    "openat": ("open", 257, 56, "fp"),
    "openat2": ("open", 437, 437, "fp"),
    "rename": ("rename", 82, None, "pp"),
    "renameat": ("rename", 264, 38, "fpfp"),
    "renameat2": ("rename", 316, 276, "fpfp"),
    "link": ("link", 86, None, "pp"),
    "linkat": ("link", 265, 37, "fpfp"),
    "unlink": ("unlink", 87, None, "p"),
    "rmdir": ("unlink", 84, None, "p"),
    "unlinkat": ("unlink", 263, 35, "fp"),
    "mkdir": ("mkdir", 83, None, "p"),
    "mkdirat": ("mkdir", 258, 34, "fp"),
    "fcntl": ("lock", 72, 25, "d"),
    "nanosleep": ("sleep", 35, 101, ""),
    "clock_nanosleep": ("sleep", 230, 115, ""),
}

CONT, SYSCALL, LISTEN = 7, 24, 0x4208
EVENT_EXEC, EVENT_SECCOMP, EVENT_STOP = 4, 7, 128
WAIT_FOR_ALL = 0x40000000
SET_LOCK_COMMANDS = (6, 7, 37, 38)
"""F_SETLK and F_SETLKW, for a process and for an open file description."""

_POKEUSER, _GETREGSET, _SETREGSET, _SEIZE, _GET_SYSCALL_INFO = 6, 0x4204, 0x4205, 0x4206, 0x420E
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
"""TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC, TRACESECCOMP and EXITKILL."""
_RAX, _ORIG_RAX = 80, 120
_NT_PRSTATUS, _NT_ARM_SYSTEM_CALL = 1, 0x404
_PR_SET_PTRACER = 0x59616D61
OPENS_FOR_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


@functools.cache
def call_names() -> dict[int, str]:
    numbered = ((seccomp.number(x86, arm), name) for name, (_, x86, arm, _) in CALLS.items())
    return {number: name for number, name in numbered if number is not None}


def ptrace(request: int, thread: int, address: Any = 0, data: Any = 0) -> None:
    seccomp.checked(seccomp.libc().ptrace(request, thread, address, data), "ptrace")


def seize(thread: int) -> None:
    ptrace(_SEIZE, thread, 0, _OPTIONS)


def process_of(thread: int) -> int:
    """Return the id of a thread's process. Raises OSError if the thread has ended."""
    with open(f"/proc/{thread}/status", "rb") as status:
        return int(status.read().partition(b"\nTgid:")[2].split()[0])


def call_info(thread: int) -> tuple[bool, tuple[int, ...]]:
    """At a call's exit: True and its result. Before it: False, and its number followed by its arguments."""
    info = ctypes.create_string_buffer(88)
    ptrace(_GET_SYSCALL_INFO, thread, len(info), info)
    is_exit = info.raw[0] == 2
    return is_exit, struct.unpack_from("=q" if is_exit else "=7q", info, 24)


def skip_call(thread: int, result: int) -> None:
    """Have the call that a thread is about to make give this result instead of running."""
    if os.uname().machine == "x86_64":
        ptrace(_POKEUSER, thread, _ORIG_RAX, -1)
        ptrace(_POKEUSER, thread, _RAX, result)
        return
    registers, number = (ctypes.c_int64 * 34)(), ctypes.c_int(-1)
    ptrace(_GETREGSET, thread, _NT_PRSTATUS, _vector(registers))
    registers[0] = result
    ptrace(_SETREGSET, thread, _NT_PRSTATUS, _vector(registers))
    ptrace(_SETREGSET, thread, _NT_ARM_SYSTEM_CALL, _vector(number))


def _vector(buffer: Any) -> Any:
    return (ctypes.c_size_t * 2)(ctypes.addressof(buffer), ctypes.sizeof(buffer))


def allow_tracer(pid: int) -> None:
    """Under Yama a sibling may trace only with this permission. Without Yama the call fails harmlessly."""
    seccomp.libc().prctl(_PR_SET_PTRACER, pid, 0, 0, 0)


def install_filter() -> None:
    """From now on every thread and descendant of this process stops for its tracer at the calls above."""
    only_some = {
        "open": seccomp.if_argument_has(1, OPENS_FOR_WRITING, seccomp.TRACE),
        "openat": seccomp.if_argument_has(2, OPENS_FOR_WRITING, seccomp.TRACE),
        "fcntl": seccomp.if_argument_in(1, SET_LOCK_COMMANDS, seccomp.TRACE),
    }
    traced = {number: name for number, name in call_names().items() if CALLS[name][0] != "sleep"}
    rules = {number: only_some.get(name, [seccomp.TRACE]) for number, name in traced.items()}
    seccomp.install(rules, seccomp.EVERY_THREAD)
