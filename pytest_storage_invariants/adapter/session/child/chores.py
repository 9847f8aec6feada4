"""What the harness has done on the application's main thread, where finalizers and signal handlers run."""

from __future__ import annotations

import contextlib
import functools
import gc
import signal
import sys
from collections.abc import Callable
from typing import Any

_POOLED_SIZES = range(512, 32, -16)
_BATCH_BYTES = 2**16
_ballast: list[list[bytes]] = []


class Chores:
    def __init__(self, on_main_thread: Callable[[Callable[[], object]], Any], duckdb: dict[str, Any]) -> None:
        self._on_main_thread = on_main_thread
        self._duckdb = duckdb

    def collect_garbage(self) -> object:
        return self._on_main_thread(gc.collect)

    def stop_collecting_garbage(self) -> object:
        return self._on_main_thread(gc.disable)

    def fill_free_pools(self) -> object:
        return self._on_main_thread(_fill_free_pools)

    def return_free_memory(self) -> object:
        return self._on_main_thread(lambda: _return_free_memory(self._duckdb))

    def die_at_file_size_limit(self) -> object:
        return self._on_main_thread(lambda: signal.signal(signal.SIGXFSZ, signal.SIG_DFL))


def _fill_free_pools() -> None:
    """Python keeps the gaps between its small objects resident, so fill each size's until memory grows."""
    import psutil

    resident = psutil.Process().memory_info
    gc.collect()
    for size in _POOLED_SIZES:
        grown = 0
        while grown < _BATCH_BYTES * 0.75:
            before = resident().rss
            _ballast.append([bytes(size - sys.getsizeof(b"")) for _ in range(_BATCH_BYTES // size)])
            grown = resident().rss - before


def _return_free_memory(duckdb: dict[str, Any]) -> None:
    """Free pages that stay resident hide a leak that fills them. `duckdb` has its unwatched functions."""
    gc.collect()
    if duckdb:
        duckdb["close"](duckdb["connect"]())  # Closing any instance flushes DuckDB's allocator.
    with contextlib.suppress(ImportError, AttributeError):  # Only glibc has this.
        _libc().malloc_trim(0)


@functools.cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)
