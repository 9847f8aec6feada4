"""Resident memory over a long run of work that stores nothing more."""

from __future__ import annotations

from ...core.abilities import Ability
from ...core.endings import Gone, Inconclusive, Violation
from ...core.verdict import Allowance
from ...system.process import outside
from ..judge import growth
from ..judge.growth import WINDOWS
from ..scene.check import BOTH, Check
from ..scene.scene import Scene
from ..scene.settings import Setting
from ..session.store import Store

_CYCLES = Setting("cycles", "count", 2000, "how many cycles must stay flat", 1, duckdb_default=400)
_ALLOWED = Setting("max_bytes_per_cycle", "size", 64, "the growth that is allowed", duckdb_default=8192)
_SAMPLES_PER_WINDOW = 5
_WARM_UP_WINDOWS = 2
_MOST_WINDOWS = 8 * WINDOWS


@Check(
    id="memory.flat_under_soak",
    claim="After warm-up, resident memory does not grow with work that leaves the live data as it was.",
    needs=("cycle",),
    in_memory=BOTH,
    whole_store=True,
    settings=(_CYCLES, _ALLOWED),
    requires=(Ability.INSPECT_PROCESS, Ability.SEE_USE),
    scenario=f"Warms up for half of `cycles`, then runs `cycles` in {WINDOWS} windows. A window's growth is "
    "how far its lowest sample lies above that of every earlier window. All within the allowance passes. "
    "Otherwise a cache may still be filling, so that counts as warm-up too, and the soak goes on until "
    f"{WINDOWS} windows in a row are flat, and more than it took for any large step to come, or for "
    f"{_MOST_WINDOWS // WINDOWS} times `cycles` in all. The last "
    f"twice `cycles` are then judged in {WINDOWS} parts: over the allowance in all of them fails, and a mix "
    "is inconclusive. So is a missing sample. A dead process fails.",
    limits="Only the adapter's own process is measured. A cache that takes longer than that to fill "
    "looks like a leak, and needs more `cycles`. A leak below the allowance passes, and one that "
    "fits in gaps that a native library left, or whose first step comes late, takes more `cycles` to show. "
    "DuckDB itself can grow by a few KiB in a cycle that checkpoints, hence its wider default.",
    fix="Look for what each cycle keeps: a list or cache with no bound, cursors or connections left open, "
    "or on DuckDB deleted rows that no checkpoint reclaims.",
)
def flat_under_soak(scene: Scene) -> str:
    store, allowed = scene.open(), scene.value(_ALLOWED)
    soak = _Soak(scene, store)
    floors = [soak.window() for _ in range(_WARM_UP_WINDOWS)]
    per_window, rises, flat, needed = allowed * soak.cycles_per_window, list[float](), 0, WINDOWS
    # At the limit, a run of flat windows that has begun is followed to its end.
    while flat < needed and (len(rises) < _MOST_WINDOWS or 0 < flat > len(rises) - _MOST_WINDOWS):
        floors.append(soak.window())
        rises = growth.rises(floors, _WARM_UP_WINDOWS)
        flat = growth.flat_windows(rises, per_window)
        needed = growth.flat_windows_needed(rises, per_window, _WARM_UP_WINDOWS)
    trend, over = ("flat", 0) if flat >= needed else growth.trend(rises, per_window)
    judged = WINDOWS if flat >= needed else 2 * WINDOWS
    warm_up = (len(floors) - judged) * soak.cycles_per_window
    scene.allowance = Allowance(warm_up, allowed, tuple(soak.lowest_at[-judged - 1 :]))
    compared = rises[-WINDOWS:] if flat >= needed else growth.in_pairs(rises)
    bound, rise = ("at least", min(compared)) if trend == "growing" else ("at most", max(0, *compared))
    measured = (
        f"{bound} {rise / soak.cycles_per_window:.0f} bytes per cycle in each quarter of the last "
        f"{judged * soak.cycles_per_window} cycles, against {allowed:g} allowed"
    )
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
        self.lowest_at: list[int] = []
        """For each window, the cycle of its lowest sample."""
        store.session.control.chores.fill_free_pools()

    def window(self) -> int:
        """Run one window, and give its lowest sample."""
        try:
            size, cycle = min((self._sample(), self._done) for _ in range(_SAMPLES_PER_WINDOW))
        except Gone as gone:
            raise Violation(
                f"after {self._done} cycles, {gone.reason}", gone.detail, culprit=gone.culprit
            ) from None
        self.lowest_at.append(cycle)
        return size

    def _sample(self) -> int:
        store = self._store
        for _ in range(self._per_sample):
            store.call("cycle")
            self._done += 1
            if self._samples:
                self._progress(f"{self._done} cycles, {self._samples[-1][1] / 2**20:.1f} MiB resident")
        store.session.control.chores.return_free_memory()
        size = outside.resident_bytes(store.session.process.pid)
        store.activity()  # A sample only counts if the process outlived it.
        if size is None:
            raise Inconclusive(f"the memory sample after {self._done} cycles is missing")
        self._samples.append((self._done, size))
        return size
