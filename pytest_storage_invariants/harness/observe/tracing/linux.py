"""The kernel's interfaces for tracing, through ctypes, on x86_64 and aarch64."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
from collections.abc import Callable
from typing import Any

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
    "seccomp": ("", 317, 277, ""),
}
_UNFILTERED = ("nanosleep", "clock_nanosleep", "seccomp")
_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
"""Each one's number in a filter."""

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
_PR_SET_NO_NEW_PRIVS, _PR_SET_PTRACER = 38, 0x59616D61
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE, _NO_ERROR = 0x7FFF0000, 0x7FF00000, 0x50000
_Instruction = tuple[int, int, int, int]
"""(code, jump if true, jump if false, value)"""
OPENS_FOR_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def unsupported() -> str | None:
    """Why this machine cannot trace, as far as that is known without trying."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return "it needs a 64-bit Python on x86_64 or aarch64"
    return None


@functools.cache
def call_names() -> dict[int, str]:
    on_x86 = os.uname().machine == "x86_64"
    numbered = ((x86 if on_x86 else arm, name) for name, (_, x86, arm, _) in CALLS.items())
    return {number: name for number, name in numbered if number is not None}


@functools.cache
def _libc() -> Any:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
    libc.ptrace.restype = ctypes.c_long
    libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    return libc


def _checked(result: int, what: str) -> None:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"the kernel refused {what}: {os.strerror(number)}")


def ptrace(request: int, thread: int, address: Any = 0, data: Any = 0) -> None:
    _checked(_libc().ptrace(request, thread, address, data), "ptrace")


def seize(thread: int) -> None:
    ptrace(_SEIZE, thread, 0, _OPTIONS)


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
    _libc().prctl(_PR_SET_PTRACER, pid, 0, 0, 0)


def install_filter() -> None:
    """From now on every thread and descendant of this process stops for its tracer at the calls above."""
    _install(_stops_for_tracer)


def skip_syncs() -> None:
    """From now on every sync by this process or a descendant succeeds at once, unseen by any tracer."""

    def rules(numbers: dict[str, int]) -> list[_Instruction]:
        succeed = (_RETURN, 0, 0, _NO_ERROR)
        is_fsync, is_fdatasync = ((_JUMP_IF_EQUAL, 0, 1, numbers[name]) for name in ("fsync", "fdatasync"))
        return [is_fsync, succeed, is_fdatasync, succeed]

    _install(rules)


def _install(rules: Callable[[dict[str, int]], list[_Instruction]]) -> None:
    """`rules` gets each call's number. Its instructions start with that of the current call loaded."""
    numbers = {name: number for number, name in call_names().items()}
    allow, machine = (_RETURN, 0, 0, _ALLOW), _MACHINES[os.uname().machine]
    start = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, machine), allow, (_LOAD, 0, 0, 0)]
    code = b"".join(struct.pack("HBBI", *instruction) for instruction in (*start, *rules(numbers), allow))
    program = ctypes.create_string_buffer(code)
    header = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(program)))
    _checked(_libc().prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs")
    set_filter, every_thread = ctypes.c_long(1), ctypes.c_long(1)
    result = _libc().syscall(ctypes.c_long(numbers["seccomp"]), set_filter, every_thread, header)
    _checked(-1 if result else 0, "a seccomp filter")


def _stops_for_tracer(numbers: dict[str, int]) -> list[_Instruction]:
    allow, trace = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _TRACE)
    program = []
    for name in numbers.keys() - _UNFILTERED:
        body = [trace]
        if name in ("open", "openat"):
            flags = (_LOAD, 0, 0, 24 if name == "open" else 32)
            body = [flags, (_JUMP_IF_ANY, 0, 1, OPENS_FOR_WRITING), trace, allow]
        elif name == "fcntl":
            tests = [step for each in SET_LOCK_COMMANDS for step in ((_JUMP_IF_EQUAL, 0, 1, each), trace)]
            body = [(_LOAD, 0, 0, 24), *tests, allow]
        program += [(_JUMP_IF_EQUAL, 0, len(body), numbers[name]), *body]
    return program
