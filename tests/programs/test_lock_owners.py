"""A goroutine may change threads between two of SQLite's locks, so a lock belongs to its process."""

import ctypes
import errno
import fcntl
import os
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_storage_invariants.system.tracing.calls import Syscall
from pytest_storage_invariants.system.tracing.monitor import SyscallMonitor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")

BEGIN_CHECKPOINT = (fcntl.F_WRLCK, 121, 0)
END_CHECKPOINT = (fcntl.F_UNLCK, 121, 0)
MEET_READER = (fcntl.F_WRLCK, 124, -errno.EAGAIN)


def report_lock(monitor, path, kind, byte, result):
    request = ctypes.create_string_buffer(struct.pack("hhqqi4x", kind, os.SEEK_SET, byte, 1, 0))
    with path.open("wb") as file:
        arguments = (file.fileno(), fcntl.F_SETLK, ctypes.addressof(request))
        call = Syscall(threading.get_native_id(), "fcntl", arguments)
        call.result = result
        monitor.exited(call)


@pytest.mark.parametrize(
    ("file", "on_other_thread", "on_first_thread", "has_met_reader"),
    [
        ("a.db-shm", MEET_READER, END_CHECKPOINT, True),
        ("a.db-shm", END_CHECKPOINT, MEET_READER, False),
        ("b.db-shm", END_CHECKPOINT, MEET_READER, True),
    ],
)
def test_checkpoint_is_followed_across_threads(
    tmp_path, file, on_other_thread, on_first_thread, has_met_reader
):
    monitor = SyscallMonitor(channel=None)
    report_lock(monitor, tmp_path / "a.db-shm", *BEGIN_CHECKPOINT)
    with ThreadPoolExecutor() as other_thread:
        other_thread.submit(report_lock, monitor, tmp_path / file, *on_other_thread).result()
    report_lock(monitor, tmp_path / "a.db-shm", *on_first_thread)
    assert bool(monitor.tally.refusal) == has_met_reader
