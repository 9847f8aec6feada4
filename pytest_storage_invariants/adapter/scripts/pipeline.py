"""Writes beside the application's own background job."""

from __future__ import annotations

import collections

from ...checks import pipeline_batch_independent_of_window_io
from ...checks.pipeline_batch_independent_of_window_io import HOLDS, MOST_VISITS
from ...core.abilities import Ability
from ...core.endings import Violation
from ...core.faults import ParkedJob
from ...core.history import Operation
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Way, ways_to_write
from ..session.store import Store


@script(pipeline_batch_independent_of_window_io.CHECK)
def independent_of_window_io(scene: Scene) -> str:
    store, ways = scene.open(), ways_to_write(scene)
    for way in ways:  # For how long each usually takes.
        for _ in range(2):
            way.start(store).result()
    job = store.start_job()
    visits: collections.Counter[str] = collections.Counter()
    # The connections of one program refuse each other's locks with no system call. Only the delay shows.
    goes_by_delay = scene.target.engine == "sqlite" and not scene.allows(Ability.SEE_STATEMENTS)
    delayed: dict[str, tuple[Way, Operation]] = {}
    while (name := job.next_hold()) is not None:
        if name in delayed or visits[name] == MOST_VISITS or visits.total() == scene.count(HOLDS):
            if not visits[name]:
                scene.unreached.append("some holds, as there were more than `holds`")
            job.release()
            continue
        visits[name] += 1
        with scene.inject(ParkedJob(name), store):
            for way in ways:
                if all(_lags_of_three(scene, store, way)) and goes_by_delay:
                    delayed[name] = way, scene.history.operations[-1]
    for way, write in delayed.values():
        if not _lags_of_three(scene, store, way)[-1]:
            waited = scene.history.in_context(f"{way.label} waited instead of going on", write.start)
            raise Violation(waited, culprit=write)
    scene.require(visits, "background() finished without reaching a hold")
    scene.expect_stored(store)
    return f"writes went on while the job waited at {', '.join(map(repr, list(visits)[:5]))}"


def _lags_of_three(scene: Scene, store: Store, way: Way) -> list[bool]:
    return [waiting.lags(scene, store, way.on(store)) for _ in range(3)]
