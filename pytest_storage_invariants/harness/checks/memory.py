"""Resident memory over a long run of work that stores nothing more."""

from __future__ import annotations

import statistics

from ...verdict import Allowance
from .. import growth
from ..check import BOTH, Check
from ..endings import Gone, Inconclusive, Violation
from ..growth import WINDOWS
from ..process import outside
from ..scene import Scene
from ..settings import Setting
from ..store import Store

_CYCLES = Setting("cycles", "count", 2000, "how many cycles must stay flat", 1, duckdb_default=400)
_ALLOWED = Setting("max_bytes_per_cycle", "size", 64, "the growth that is allowed", duckdb_default=8192)
_SAMPLES_PER_WINDOW = 5
_WARM_UP_WINDOWS = 2
_MOST_WINDOWS = 8 * WINDOWS


@Check(
    id="memory.flat_under_soak",
    claim="After warm-up, resident memory does not grow with work that leaves the live data as it was.",
    class_="safety",
    needs=("cycle",),
    in_memory=BOTH,
    whole_store=True,
    settings=(_CYCLES, _ALLOWED),
    not_for_programs=dict.fromkeys(BOTH, "its runtime's memory grows for long after any warm-up"),
    scenario=f"Warms up for half of `cycles`, then runs `cycles` in {WINDOWS} windows. A window's growth is "
    "how far its lowest sample lies above that of every earlier window. All within the allowance passes. "
    "Otherwise a cache may still be filling, so that counts as warm-up too, and the soak goes on until "
    f"{WINDOWS} windows in a row are flat, or for {_MOST_WINDOWS // WINDOWS} times `cycles` in all. The last "
    f"twice `cycles` are then judged in {WINDOWS} parts: over the allowance in all of them fails, and a mix "
    "is inconclusive. So is a missing sample. A dead process fails.",
    limits="Only the adapter's own process is measured. A cache that takes longer than that to fill "
    "looks like a leak, and needs more `cycles`. A leak below the allowance passes, and one that "
    "fits in gaps that a native library left takes more `cycles` to show. DuckDB itself can grow by a few "
    "KiB in a cycle that checkpoints, hence its wider default.",
    fix="Look for what each cycle keeps: a list or cache with no bound, cursors or connections left open, "
    "or on DuckDB deleted rows that no checkpoint reclaims.",
)
def flat_under_soak(scene: Scene) -> str:
    store, allowed = scene.open(), scene.value(_ALLOWED)
    soak = _Soak(scene, store)
    floors = [soak.window() for _ in range(_WARM_UP_WINDOWS)]
    per_window, rises, flat = allowed * soak.cycles_per_window, list[float](), 0
    # At the limit, a run of flat windows that has begun is followed to its end.
    while flat < WINDOWS and (len(rises) < _MOST_WINDOWS or 0 < flat > len(rises) - _MOST_WINDOWS):
        floors.append(soak.window())
        rises = growth.rises(floors, _WARM_UP_WINDOWS)
        flat = growth.flat_windows(rises, per_window)
    trend, over = ("flat", 0) if flat == WINDOWS else growth.trend(rises, per_window)
    judged = WINDOWS if flat == WINDOWS else 2 * WINDOWS
    scene.allowance = Allowance((len(floors) - judged) * soak.cycles_per_window, allowed)
    measured = f"{soak.summary(judged)}, against {allowed:g} allowed"
    if trend == "growing":
        raise Violation(f"memory grew in every window: {measured}", where=scene.history.latest("cycle").where)
    if trend == "uneven":
        raise Inconclusive(
            f"memory grew unevenly, in {over} of {WINDOWS} windows: {measured}; raise `cycles`"
        )
    if not store.activity().statements:
        scene.unreached.append("the database, on which cycle() ran no statement")
    return f"memory stayed flat: {measured}"


class _Soak:
    def __init__(self, scene: Scene, store: Store) -> None:
        self._store = store
        self._progress = scene.progress
        self._samples = scene.memory
        self._per_sample = -(-scene.count(_CYCLES) // (WINDOWS * _SAMPLES_PER_WINDOW))
        self.cycles_per_window = self._per_sample * _SAMPLES_PER_WINDOW
        self._done = 0
        store.session.chore("fill free pools")

    def window(self) -> int:
        """Run one window, and give its lowest sample."""
        try:
            return min(self._sample() for _ in range(_SAMPLES_PER_WINDOW))
        except Gone as gone:
            raise Violation(
                f"after {self._done} cycles, {gone.reason}", gone.detail, culprit=gone.culprit
            ) from None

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
            if self._samples:
                self._progress(f"{self._done} cycles, {self._samples[-1][1] / 2**20:.1f} MiB resident")
        store.session.chore("return free memory")
        size = outside.resident_bytes(store.session.process.pid)
        store.activity()  # A sample only counts if the process outlived it.
        if size is None:
            raise Inconclusive(f"the memory sample after {self._done} cycles is missing")
        self._samples.append((self._done, size))
        return size
