"""Resident memory over a long run of work that stores nothing more."""

from __future__ import annotations

import statistics
import time

from .. import outside
from ..check import BOTH, Check, Setting
from ..findings import Gone, Inconclusive, Violation
from ..scene import Scene
from ..store import Store

_WINDOWS = 4
_SAMPLES_PER_WINDOW = 5
_WARM_UP_WINDOWS = 2
_MOST_WINDOWS = 3 * _WINDOWS
_PROGRESS_EVERY = 3.0


@Check(
    id="memory.flat_under_soak",
    claim="After warm-up, resident memory does not grow with work that leaves the live data as it was.",
    class_="safety",
    needs=("cycle",),
    in_memory=BOTH,
    settings=(
        Setting("cycles", "count", 2000, "how many cycles must stay flat", 1, duckdb_default=400),
        Setting("max_bytes_per_cycle", "size", 64, "the growth that is allowed", duckdb_default=8192),
    ),
    scenario=f"Warms up for half of `cycles`, then runs `cycles` in {_WINDOWS} windows. A window's growth is "
    "how far its lowest sample lies above that of every earlier window. All within the allowance passes. "
    "Otherwise a cache may still be filling, so that counts as warm-up too, and the soak goes on until "
    f"{_WINDOWS} windows in a row are flat, or for twice `cycles` more. That last stretch is then judged in "
    f"{_WINDOWS} windows: over the allowance in all of them fails, and a mix is inconclusive. So is a "
    "missing sample. A dead process fails.",
    limits="Only the adapter's own process is measured. A leak below the allowance passes, and one that "
    "fits in gaps that a native library left takes more `cycles` to show. DuckDB itself can grow by a few "
    "KiB in a cycle that checkpoints, hence its wider default.",
    fix="Look for what each cycle keeps: a list or cache with no bound, cursors or connections left open, "
    "or on DuckDB deleted rows that no checkpoint reclaims.",
)
def flat_under_soak(scene: Scene) -> str:
    allowed = scene.settings["max_bytes_per_cycle"]
    soak = _Soak(scene.open())
    ceiling = max(soak.window() for _ in range(_WARM_UP_WINDOWS))
    growth: list[float] = []
    for _ in range(_MOST_WINDOWS):
        floor = soak.window()
        growth.append((floor - ceiling) / soak.cycles_per_window)
        ceiling = max(ceiling, floor)
        if len(growth) >= _WINDOWS and max(growth[-_WINDOWS:]) <= allowed:
            return f"memory stayed flat: {soak.summary(_WINDOWS)}, against {allowed:g} allowed"
    measured = f"{soak.summary(2 * _WINDOWS)}, against {allowed:g} allowed"
    late = growth[_WINDOWS:]
    over = sum(statistics.mean(pair) > allowed for pair in zip(late[::2], late[1::2], strict=True))
    if over == 0:
        return f"memory stayed flat: {measured}"
    if over == _WINDOWS:
        raise Violation(f"memory grew in every window: {measured}")
    raise Inconclusive(f"memory grew unevenly, in {over} of {_WINDOWS} windows: {measured}; raise `cycles`")


class _Soak:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._samples = store.scene.memory
        self._per_sample = -(-store.scene.count("cycles") // (_WINDOWS * _SAMPLES_PER_WINDOW))
        self.cycles_per_window = self._per_sample * _SAMPLES_PER_WINDOW
        self._done = 0
        self._told_at = time.monotonic()
        store.chore("fill free pools")

    def window(self) -> int:
        """Run one window, and give its lowest sample."""
        try:
            return min(self._sample() for _ in range(_SAMPLES_PER_WINDOW))
        except Gone as gone:
            raise Violation(f"after {self._done} cycles, {gone.reason}", gone.detail) from None

    def summary(self, windows: int) -> str:
        cycles, sizes = zip(*self._samples[-windows * _SAMPLES_PER_WINDOW - 1 :], strict=True)
        span = cycles[-1] - cycles[0]
        slope = statistics.linear_regression(cycles, sizes).slope
        return f"{(sizes[-1] - sizes[0]) / span:.0f} bytes per cycle over {span} cycles (slope {slope:.0f})"

    def _sample(self) -> int:
        store = self._store
        for _ in range(self._per_sample):
            store.call("cycle")
            self._done += 1
            self._tell()
        store.chore("return free memory")
        size = outside.resident_bytes(store.process.pid)
        store.activity()  # A sample only counts if the process outlived it.
        if size is None:
            raise Inconclusive(f"the memory sample after {self._done} cycles is missing")
        self._samples.append((self._done, size))
        return size

    def _tell(self) -> None:
        if self._samples and time.monotonic() - self._told_at > _PROGRESS_EVERY:
            self._told_at = time.monotonic()
            self._store.scene.progress(
                f"{self._done} cycles, {self._samples[-1][1] / 2**20:.1f} MiB resident"
            )
