"""Resident memory over a long run of work that stores nothing more."""

from __future__ import annotations

from ...checks import memory_flat_under_soak
from ...checks.memory_flat_under_soak import ALLOWED, CYCLES, MOST_WINDOWS, WINDOWS
from ...core.endings import Gone, Inconclusive, Violation
from ...core.verdict import Allowance
from ...system.process import outside
from ..judge import growth
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store

_SAMPLES_PER_WINDOW = 5
_WARM_UP_WINDOWS = 2


@script(memory_flat_under_soak.CHECK)
def flat_under_soak(scene: Scene) -> str:
    store, allowed = scene.open(), scene.value(ALLOWED)
    soak = _Soak(scene, store)
    floors = [soak.window() for _ in range(_WARM_UP_WINDOWS)]
    per_window, rises, flat, needed = allowed * soak.cycles_per_window, list[float](), 0, WINDOWS
    # At the limit, a run of flat windows that has begun is followed to its end.
    while flat < needed and (len(rises) < MOST_WINDOWS or 0 < flat > len(rises) - MOST_WINDOWS):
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
        self._per_sample = -(-scene.count(CYCLES) // (WINDOWS * _SAMPLES_PER_WINDOW))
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
            raise gone.as_violation(f"after {self._done} cycles, ") from None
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
