"""What the operating system says of a subject's process."""

from __future__ import annotations

import contextlib
import os
import struct
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .findings import Inconclusive

if TYPE_CHECKING:
    import psutil


def resident_bytes(pid: int) -> int | None:
    """None when there is no sample. A dead process reads as zero, which is none too."""
    # Linux's usual counter is batched, and can be dozens of pages behind. This one walks the page tables.
    with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup") as totals:
        return next((int(line.split()[1]) * 1024 for line in totals if line.startswith("Rss:")), None)
    with contextlib.suppress(Inconclusive), _process(pid) as process:
        return process.memory_info().rss or None
    return None


def open_files(pid: int) -> list[Path]:
    """One entry for each descriptor."""
    with _process(pid) as process:
        return [Path(file.path) for file in process.open_files()]


def lock_on(path: Path) -> str | None:
    """Whether another process has a `read` or `write` lock on a file. Closing it drops only our own."""
    import fcntl

    on_linux = sys.platform == "linux"
    layout = "hhqqi4x" if on_linux else "qqihh"
    whole_file = (fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0) if on_linux else (0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET)
    try:
        with path.open("rb") as file:
            answer = struct.unpack(layout, fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, *whole_file)))
    except FileNotFoundError:
        return None
    return {fcntl.F_RDLCK: "read", fcntl.F_WRLCK: "write"}.get(answer[0 if on_linux else 3])


def asleep(pid: int, threads: Iterable[int] | None = None) -> bool:
    """Whether these threads (default all) are neither running, nor waiting for a core or the disk.

    Where there is no /proc to say otherwise, they count as asleep.
    """
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task") if threads is None else threads:
            with open(f"/proc/{pid}/task/{thread}/stat", "rb") as stat:
                if stat.read().rpartition(b") ")[2][:1] in b"RD":
                    return False
    return True


class Stopwatch:
    """Time that a process spent as it chose, asleep or computing. A busy machine cannot run it up.

    Read it often: each reading judges the time since the last by how the process is now.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._slept = 0.0
        self._read_at = time.monotonic()
        self._was_asleep = asleep(pid)
        self._cpu_at_start = self._cpu()

    def read(self) -> float:
        now, is_asleep = time.monotonic(), asleep(self._pid)
        if is_asleep and self._was_asleep:
            self._slept += now - self._read_at
        self._read_at, self._was_asleep = now, is_asleep
        return max(self._slept, self._cpu() - self._cpu_at_start)

    def _cpu(self) -> float:
        with contextlib.suppress(Inconclusive), _process(self._pid) as process:
            return sum(process.cpu_times()[:2])
        return 0.0


@contextlib.contextmanager
def _process(pid: int) -> Iterator[psutil.Process]:
    import psutil  # Not at the top: every gated run imports the catalog, and many run no check.

    try:
        yield psutil.Process(pid)
    except psutil.Error as error:
        raise Inconclusive(f"the harness could not look at the subject's process: {error}") from None
