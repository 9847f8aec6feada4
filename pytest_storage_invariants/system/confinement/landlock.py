"""Linux's Landlock, through its three system calls. They have the same numbers on every architecture."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Sequence

from ..process.seccomp import checked, libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_MOVE = 1 << 13
_SIGNALS = 1 << 1
_OLDEST_VERSION = 3
"""That of Linux 6.2. Earlier ones let any file be truncated."""


def restrict(folders_and_files: Sequence[str]) -> None:
    """Let this thread and its descendants change only these, and devices. Raises OSError if refused."""
    if _call(_CREATE_RULESET, 0, 0, _ASK_VERSION) < _OLDEST_VERSION:
        raise OSError("this kernel's Landlock is too old")
    of_a_file = _WRITE_FILE | _TRUNCATE
    of_a_folder = of_a_file | _REMOVE_AND_MAKE | _MOVE
    rules = [(path, of_a_folder if os.path.isdir(path) else of_a_file) for path in folders_and_files]
    # multiprocessing makes its locks as files in /dev/shm.
    rules += [("/dev", of_a_file), ("/dev/shm", of_a_folder)]
    ruleset = _call(_CREATE_RULESET, struct.pack("3Q", of_a_folder, 0, _SIGNALS * refuses_signals()), 24, 0)
    try:
        for path, rights in rules:
            if os.path.exists(path):
                descriptor = os.open(path, os.O_PATH)
                _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
                os.close(descriptor)
        checked(libc().prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0), "no_new_privs")
        _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def refuses_signals() -> bool:
    """Return whether `restrict` also refuses signals to other processes, as it does from Linux 6.12."""
    return _call(_CREATE_RULESET, 0, 0, _ASK_VERSION) >= 6


def _call(*arguments: int | bytes) -> int:
    answer: int = libc().syscall(*(ctypes.c_long(it) if isinstance(it, int) else it for it in arguments))
    checked(answer, "Landlock")
    return answer
