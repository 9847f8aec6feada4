"""Linux's Landlock, through its three system calls. They have the same numbers on every architecture."""

from __future__ import annotations

import os
import struct
import sys
from collections.abc import Sequence

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_MOVE = 1 << 13
_OLDEST_VERSION = 3
"""That of Linux 6.2. Earlier ones let any file be truncated."""


def restrict(folders_and_files: Sequence[str]) -> bool:
    """From now on this thread and its descendants may change only these, and devices. False if refused."""
    if sys.platform != "linux":
        return False
    import ctypes

    libc = ctypes.CDLL(None)

    def call(*arguments: int | bytes) -> int:
        return int(
            libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
        )

    if call(_CREATE_RULESET, 0, 0, _ASK_VERSION) < _OLDEST_VERSION:
        return False
    of_a_file = _WRITE_FILE | _TRUNCATE
    of_a_folder = of_a_file | _REMOVE_AND_MAKE | _MOVE
    rules = [(path, of_a_folder if os.path.isdir(path) else of_a_file) for path in folders_and_files]
    # multiprocessing makes its locks as files in /dev/shm.
    rules += [("/dev", of_a_file), ("/dev/shm", of_a_folder)]
    ruleset = call(_CREATE_RULESET, struct.pack("Q", of_a_folder), 8, 0)
    if ruleset < 0:
        return False
    try:
        for path, rights in rules:
            if os.path.exists(path):
                descriptor = os.open(path, os.O_PATH)
                call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
                os.close(descriptor)
        return libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0 and call(_RESTRICT_SELF, ruleset, 0) == 0
    finally:
        os.close(ruleset)
