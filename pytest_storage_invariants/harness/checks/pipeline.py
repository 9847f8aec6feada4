"""Writes beside the application's own background job."""

from __future__ import annotations

import collections

from .. import waiting
from ..check import BOTH, SQLITE, Check
from ..faults.jobs import Job, ParkedJob
from ..scene import Scene
from ..settings import BATCH, STALL, Setting
from ..stepping import ways_to_write

_HOLDS = Setting("holds", "count", 100, "the most holds that the job is parked at", 1)
_MOST_VISITS = 10
"""Of one hold. A job that drains a queue would otherwise never catch up with the check's writes."""


@Check(
    id="pipeline.batch.independent_of_window_io",
    claim="Writes succeed without waiting while a background job is stuck in slow I/O.",
    class_="liveness",
    needs=("background",),
    in_memory=BOTH,
    reopens=SQLITE,
    settings=(STALL, _HOLDS, BATCH),
    watches=False,
    scenario="Starts one round of the job and parks it at each `hold` in turn. At each, three writes and "
    "three of any `write_many` must succeed without waiting. Released, the job must finish, and every key "
    "must be stored.",
    limits=f"Only the places where the adapter calls `hold` are tried, and each name {_MOST_VISITS} times at "
    "most. On SQLite, a quarter of a second in the busy handler is waiting, even if the write then succeeds.",
    fix="Do the slow I/O outside any transaction or lock that a write needs. On DuckDB, skip and count a "
    "refused checkpoint instead of failing the write.",
)
def independent_of_window_io(scene: Scene) -> str:
    store, ways = scene.open(), ways_to_write(scene)
    for way in ways:  # For how long each usually takes.
        for _ in range(2):
            way.start(store).result()
    job = Job(store)
    visits: collections.Counter[str] = collections.Counter()
    while (name := job.next_hold()) is not None:
        if visits[name] == _MOST_VISITS or visits.total() == scene.count(_HOLDS):
            if not visits[name]:
                scene.unreached.append("some holds, as there were more than `holds`")
            job.release()
            continue
        visits[name] += 1
        with scene.inject(ParkedJob(job, name), store):
            for way in ways:
                for _ in range(3):
                    waiting.promptly(scene, store, way.on(store)).result()
    scene.require(visits, "background() finished without reaching a hold")
    scene.expect_stored(store)
    return f"writes went on while the job waited at {', '.join(map(repr, list(visits)[:5]))}"
