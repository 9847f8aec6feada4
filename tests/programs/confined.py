"""Prints verdicts with one system call denied: python -m tests.programs.confined CALL ADAPTER CHECK..."""

import ctypes
import json
import os
import struct
import sys
from pathlib import Path

from pytest_storage_invariants.adapter.run.runner import Adapter
from tests.adapter.checking import run_check

CALLS = {"x86_64": {"ptrace": 101, "seccomp": 317}, "aarch64": {"ptrace": 117, "seccomp": 277}}
NO_NEW_PRIVS, SET_SECCOMP, FILTER = 38, 22, 2


def prctl(*arguments):
    return ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0, 0)[:5]))


def deny(call):
    """Have one system call fail with EPERM in this process and its descendants, as a container may."""
    number = CALLS[os.uname().machine][call]
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    assert prctl(NO_NEW_PRIVS, 1) == 0
    assert prctl(SET_SECCOMP, FILTER, ctypes.addressof(program)) == 0


if __name__ == "__main__":
    how, adapter, *checks = sys.argv[1:]
    if how != "nothing":
        deny(how)
    verdicts = [run_check(check, Adapter(adapter, Path.cwd())) for check in checks]
    print(json.dumps([f"{verdict.status}: {verdict.reason}" for verdict in verdicts]))
