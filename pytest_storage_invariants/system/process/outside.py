"""What the operating system says of a subject's processes."""

from __future__ import annotations

import contextlib
import functools
import io
import mmap
import os
import struct
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...core import clock
from ...core.endings import Inconclusive
from . import native

if TYPE_CHECKING:
    import psutil

_ENGINE_TEXTS: dict[Literal["sqlite", "duckdb"], bytes] = {
    "duckdb": b"Cannot CHECKPOINT",
    "sqlite": b"SQLite format 3",
}
# These two also run beside a team's test, which may mock `open` or fake the whole file system.
_real_file, _real_listing = functools.partial(io.FileIO), functools.partial(os.listdir)


def resident_bytes(pid: int) -> int | None:
    """None when there is no sample. A dead process reads as zero, which gives None too."""
    # Linux's usual counter is batched, and can be dozens of pages behind. This one walks the page tables.
    with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup") as totals:
        return next((int(line.split()[1]) * 1024 for line in totals if line.startswith("Rss:")), None)
    with contextlib.suppress(Inconclusive), _process(pid) as process:
        return process.memory_info().rss or None
    return None


def open_files(pid: int) -> list[Path]:
    """One entry for each descriptor. On Linux that includes descriptors of deleted files."""
    if sys.platform != "linux":
        with _process(pid) as process:
            return [Path(file.path) for file in process.open_files()]
    found = []
    for descriptor in _listing(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            found.append(Path(os.readlink(f"/proc/{pid}/fd/{descriptor}").removesuffix(" (deleted)")))
    return found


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


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads(pid: int) -> list[int]:
    """The native ids of a process's threads, or none where there is no /proc."""
    return [int(thread) for thread in _listing(f"/proc/{pid}/task")]


def has_children() -> bool:
    """Whether the present process may have a child. macOS can tell only from Python 3.13."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        pass
    return True


def system_call(thread: int) -> list[int]:
    """The number and the arguments of the call in which a thread sleeps. Nothing if that is not known."""
    with contextlib.suppress(OSError, ValueError), _real_file(f"/proc/{thread}/syscall") as file:
        return [int(word, 0) for word in file.readall().split()]
    return []


def _listing(folder: str) -> list[str]:
    try:
        return _real_listing(folder)
    except FileNotFoundError:  # The process has ended.
        return []


class ThreadSample(NamedTuple):
    """A thread at one moment. Where there is no /proc, it reads as asleep and as never having run."""

    at: float
    state: str
    """S when asleep, R when running or waiting for a core, D when waiting for the disk."""
    ran: float
    queued: float
    """Seconds spent waiting for a core."""

    def slept_since(self, earlier: ThreadSample) -> float:
        return max(0.0, self.at - earlier.at - (self.ran - earlier.ran) - (self.queued - earlier.queued))


def sample(thread: int) -> ThreadSample:
    ran = queued = 0
    with contextlib.suppress(OSError, ValueError), open(f"/proc/{thread}/schedstat", "rb") as file:
        ran, queued, _ = map(int, file.read().split())
    return ThreadSample(clock.monotonic(), _state(thread), ran / 1e9, queued / 1e9)


def working_threads(pid: int) -> set[int]:
    """All but the thread that asks, and those that only watch."""
    return {*threads(pid)} - {native.get_native_id()} - native.watchers


def asleep(pids: Iterable[int]) -> bool:
    """Whether no working thread of these processes is running, or waiting for a core or the disk."""
    return all(_state(thread) not in "RD" for pid in pids for thread in working_threads(pid))


class Stopwatch:
    """Time that some processes spent asleep or computing. Time spent waiting for a core is left out.

    Read it often: the time between two readings counts as sleep if both find every thread asleep.
    """

    def __init__(self, pids: Callable[[], Iterable[int]]) -> None:
        self._pids = pids
        self._slept = 0.0
        self._read_at = clock.monotonic()
        self._was_asleep = False
        self._cpu_at_start = {pid: _cpu(pid) for pid in pids()}

    def read(self) -> float:
        pids = list(self._pids())
        now, is_asleep = clock.monotonic(), asleep(pids)
        if is_asleep and self._was_asleep:
            self._slept += now - self._read_at
        self._read_at, self._was_asleep = now, is_asleep
        return max(self._slept, sum(_cpu(pid) - self._cpu_at_start.get(pid, 0.0) for pid in pids))


def _stat(path: str) -> list[bytes]:
    """The fields of a stat file that follow the program's name."""
    with contextlib.suppress(OSError), _real_file(path) as file:
        return file.readall().rpartition(b") ")[2].split()
    return []


def _state(thread: int) -> str:
    return (_stat(f"/proc/{thread}/task/{thread}/stat") or [b"S"])[0].decode()


def _cpu(pid: int) -> float:
    if sys.platform == "linux":
        return sum(map(int, _stat(f"/proc/{pid}/stat")[11:13])) / os.sysconf("SC_CLK_TCK")
    with contextlib.suppress(Inconclusive), _process(pid) as process:
        return sum(process.cpu_times()[:2])
    return 0.0


@contextlib.contextmanager
def _process(pid: int) -> Iterator[psutil.Process]:
    import psutil  # Slow to import, and not needed where there is /proc.

    try:
        yield psutil.Process(pid)
    except psutil.Error as error:
        raise Inconclusive(f"the harness could not look at the subject's process: {error}") from None


def embedded_engine(pids: Collection[int]) -> Literal["sqlite", "duckdb"] | None:
    """The engine that one of these processes has loaded as a library, or has in its executable."""
    for engine, text in _ENGINE_TEXTS.items():
        for pid in pids:
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{pid}/exe", "rb") as file:
                if engine in Path(f"/proc/{pid}/maps").read_text(errors="replace"):
                    return engine
                with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as executable:
                    if executable.find(text) >= 0:
                        return engine
    return None
