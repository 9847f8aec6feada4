"""What makes a fork of a pytest process differ from that process, and what forks would share."""

from __future__ import annotations

import contextlib
import inspect
import os
import posix
import select
import stat
import threading

from ....system.drivers.links import Links
from ....system.process import outside


class Forks:
    """Make it before the team's code has run, or in a new fork."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._own = set(_descriptors())
        self._files: dict[int, tuple[os.stat_result, int]] = {}

    def can_use_the_engines(self) -> bool:
        """A fork has none of the threads, DuckDB's included, and none of SQLite's locks.

        gevent and eventlet replace `select`, and would share one event loop among the forks.
        """
        links = list(self._links.open.values())
        is_in_use = any(link.engine != "sqlite" or link.in_transaction() for link in links)
        return not (is_in_use or _has_threads() or not inspect.isbuiltin(select.select))

    def share_only_files(self) -> bool:
        """Files can be put back after each fork. A socket, a pipe or a child process cannot."""
        new = [status for number, status in _descriptors().items() if number not in self._own]
        are_files = all(stat.S_ISREG(each.st_mode) or stat.S_ISCHR(each.st_mode) for each in new)
        return are_files and not outside.has_children()

    def note_files(self) -> None:
        files = {number: each for number, each in _descriptors().items() if stat.S_ISREG(each.st_mode)}
        self._files = {number: (each, os.lseek(number, 0, os.SEEK_CUR)) for number, each in files.items()}

    def rewind_files(self, _role: str = "") -> None:
        """Forks share each open file's position. Raises OSError if one of them deleted an open file."""
        for number, (status, position) in self._files.items():
            if status.st_nlink and not os.fstat(number).st_nlink:
                raise OSError("a test deleted a file that was open")
            if not status.st_nlink:
                with contextlib.suppress(OSError):
                    os.ftruncate(number, status.st_size)
            os.lseek(number, position, os.SEEK_SET)


def _descriptors() -> dict[int, os.stat_result]:
    found = {}
    for number in map(int, posix.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            found[number] = os.fstat(number)
    return found


def _has_threads() -> bool:
    """A thread of a pytest plugin, such as pytest-rerunfailures's server, is of no use to a test."""
    others = (each for each in threading.enumerate() if each is not threading.main_thread())
    return not all(
        str(getattr(getattr(each, "_target", each), "__module__", "")).startswith("pytest_")
        for each in others
    )
