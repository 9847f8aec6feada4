"""Writes beside the application's own background job."""

from __future__ import annotations

import collections

from .. import waiting
from ..check import BOTH, SQLITE, Check, Setting
from ..jobs import Job
from ..scene import Scene

_MOST_VISITS = 10
"""Of one hold. A job that drains a queue would otherwise never catch up with the check's writes."""


@Check(
    id="pipeline.batch.independent_of_window_io",
    claim="Writes succeed without waiting while a background job is stuck in slow I/O.",
    class_="liveness",
    needs=("background",),
    in_memory=BOTH,
    reopens=SQLITE,
    settings=(waiting.STALL, Setting("holds", "count", 100, "the most holds that the job is parked at", 1)),
    scenario="Starts one round of the job and parks it at each `hold` in turn. At each, three writes must "
    "succeed without waiting. Released, the job must finish, and every key must be stored.",
    limits=f"Only the places where the adapter calls `hold` are tried, and each name {_MOST_VISITS} times at "
    "most. On SQLite, a quarter of a second in the busy handler is waiting, even if the write then succeeds.",
    fix="Do the slow I/O outside any transaction or lock that a write needs. On DuckDB, skip and count a "
    "refused checkpoint instead of failing the write.",
)
def independent_of_window_io(scene: Scene) -> str:
    store = scene.open()
    store.write(3)
    job = Job(store)
    if scene.undisturbed:
        store.write(3 * min(len(job.finish()), _MOST_VISITS))
        scene.require_stored(store)
        return ""
    visits: collections.Counter[str] = collections.Counter()
    while (name := job.next_hold()) is not None:
        if visits[name] == _MOST_VISITS or visits.total() == scene.count("holds"):
            job.release()
            continue
        visits[name] += 1
        with job.held(name):
            for _ in range(3):
                waiting.promptly(store.start_write()).result()
    scene.require(visits, "background() finished without reaching a hold")
    scene.require_stored(store)
    return f"writes went on while the job waited at {', '.join(map(repr, list(visits)[:5]))}"
