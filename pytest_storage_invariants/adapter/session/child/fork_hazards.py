"""What a fork of this process would share, lose or disturb, where a new process would not."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

from ....system.process import native, outside


class ForkHazards:
    """Made before the import, so that it can tell what the import has changed."""

    def __init__(self) -> None:
        self._surroundings = _surroundings()

    def are_present(self) -> bool:
        if sys.platform != "linux" or native.uses_gevent():
            return True
        if _surroundings() != self._surroundings or os.listdir(os.environ["TMPDIR"]):
            return True
        return _has_shared_memory() or outside.has_children() or _has_threads()


def _surroundings() -> tuple[object, ...]:
    has_alarm = bool(signal.getitimer(signal.ITIMER_REAL)[0])
    return set(os.listdir("/dev/fd")), os.environ.get("TMPDIR"), signal.getsignal(signal.SIGCHLD), has_alarm


def _has_shared_memory() -> bool:
    """Forks would share a writable mapping or a semaphore, where new processes have one each."""
    with open("/proc/self/maps", "rb") as maps:
        return b" rw-s " in maps.read()


def _has_threads() -> bool:
    """A native library that ends its threads before a fork, as NumPy's OpenBLAS does, has none that count."""
    if len(os.listdir("/proc/self/task")) > 1 and len(sys._current_frames()) == 1:
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            pid = os.fork()
        if pid == 0:
            os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
    return len(os.listdir("/proc/self/task")) > 1
