"""Linux's seccomp filters, which decide what becomes of a process's system calls. x86_64 and aarch64 only."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Instruction = tuple[int, int, int, int]
"""(code, jump if true, jump if false, value)"""

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY, _RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW: Instruction = (_RETURN, 0, 0, 0x7FFF0000)
TRACE: Instruction = (_RETURN, 0, 0, 0x7FF00000)
NOTIFY: Instruction = (_RETURN, 0, 0, 0x7FC00000)

EVERY_THREAD, NEW_LISTENER, WAIT_KILLABLE = 1, 8, 32
"""The flags of `install`."""

_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_PR_SET_NO_NEW_PRIVS = 38
_SET_FILTER = 1
_SYNCS = ((74, 82), (75, 83))
"""The numbers of fsync and fdatasync, on x86_64 and on aarch64."""


def unsupported() -> str | None:
    """Say why this machine cannot have these filters, as far as that is known without trying."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return "it needs a 64-bit Python on x86_64 or aarch64"
    return None


def number(on_x86: int, on_arm: int | None) -> int | None:
    """Choose a system call's number for this machine. aarch64 lacks some calls."""
    return on_x86 if os.uname().machine == "x86_64" else on_arm


def result(error: int) -> Instruction:
    """Skip the call, and give this error number, or success for zero."""
    return (_RETURN, 0, 0, 0x50000 | error)


def if_argument_in(position: int, values: Sequence[int], action: Instruction) -> list[Instruction]:
    tests = [step for value in values for step in ((_JUMP_IF_EQUAL, 0, 1, value), action)]
    return [_load_argument(position), *tests, ALLOW]


def if_argument_has(position: int, bits: int, action: Instruction) -> list[Instruction]:
    return [_load_argument(position), (_JUMP_IF_ANY, 0, 1, bits), action, ALLOW]


def install(rules: Mapping[int, Sequence[Instruction]], flags: int) -> int:
    """Apply a rule to each numbered call, for good. With NEW_LISTENER, return the listener's descriptor."""
    program = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 1, 0, _MACHINES[os.uname().machine]),
        ALLOW,
        (_LOAD, 0, 0, 0),
    ]
    for call, rule in rules.items():
        program += [(_JUMP_IF_EQUAL, 0, len(rule), call), *rule]
    code = b"".join(struct.pack("HBBI", *instruction) for instruction in (*program, ALLOW))
    buffer = ctypes.create_string_buffer(code)
    header = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(buffer)))
    checked(libc().prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs")
    arguments = (ctypes.c_long(value or 0) for value in (number(317, 277), _SET_FILTER, flags))
    answer: int = libc().syscall(*arguments, header)
    # With EVERY_THREAD, a positive answer is the thread that could not be given the filter.
    checked(-1 if answer and flags & EVERY_THREAD else answer, "a seccomp filter")
    return answer


def skip_syncs() -> None:
    """From now on every sync by this process or a descendant succeeds at once, unseen by any tracer."""
    install({call: [result(0)] for numbers in _SYNCS if (call := number(*numbers))}, EVERY_THREAD)


@functools.cache
def libc() -> Any:
    library = ctypes.CDLL(None, use_errno=True)
    library.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
    library.ptrace.restype = ctypes.c_long
    library.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    return library


def checked(answer: int, what: str) -> None:
    if answer < 0:
        error = ctypes.get_errno()
        raise OSError(error, f"the kernel refused {what}: {os.strerror(error)}")


def _load_argument(position: int) -> Instruction:
    return (_LOAD, 0, 0, 16 + 8 * position)
