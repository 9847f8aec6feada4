"""File descriptors on the database."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator

from ...checks import handles_released
from ...checks.handles_released import CALLS, MOST_COUNTS
from ...core.abilities import Ability
from ...core.endings import Gone
from ...core.faults import FailingDisk, FailingStatement, Fault
from ...system.process import outside
from ..judge import growth
from ..judge.checkers import Anomaly
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Way, ways_to_write
from ..session.store import Store

_MOST_DESCRIPTORS = 400
"""A store with more is not let run into the process's limit."""


@script(handles_released.CHECK)
def released(scene: Scene) -> str:
    store = _open_uncollected(scene)
    level = _count_until_level(scene, store, "rounds", functools.partial(_use, scene, store))
    if scene.allows(Ability.INSPECT_PROCESS):  # A process that exits closes everything.
        close = store.start("close")
        close.result()
        store.session.control.chores.collect_garbage()
        if remaining := _descriptors(scene, store):
            left_open = f"{remaining} descriptors stayed open after close() and a garbage collection"
            scene.judge([Anomaly(left_open, close.operation)])
    scene.clear()
    store = _open_uncollected(scene)
    store.write()
    ways = itertools.cycle(ways_to_write(scene))
    # A full disk comes first: SQLite then rolls back, so a connection left open blocks no later write.
    for fault in (FailingDisk(full=True), FailingStatement(1)):
        act = functools.partial(_fail, scene, store, fault, ways)
        if store.session.process.connected:
            level = max(level, _count_until_level(scene, store, "failed writes", act))
    if not scene.allows(Ability.INSPECT_PROCESS):
        scene.require_fit(level, "the store is in another program, which keeps no descriptor between calls")
        return f"descriptors stayed at {level}"
    return f"descriptors stayed at {level}, and none outlived close()"


def _open_uncollected(scene: Scene) -> Store:
    store = scene.start()
    store.session.control.chores.stop_collecting_garbage()
    return store.open()


def _count_until_level(scene: Scene, store: Store, unit: str, act: Callable[[], bool]) -> int:
    """Count the descriptors after every `calls` acts, and give the last count. An act may say to stop."""
    calls, counts = scene.count(CALLS), list[int]()
    while not growth.has_levelled_off(counts):
        if len(counts) == MOST_COUNTS or (len(counts) > 1 and counts[-1] > _MOST_DESCRIPTORS):
            scene.fail(
                f"the store had {counts[0]} descriptors after {calls} {unit}, {counts[1]} after {2 * calls} "
                f"and {counts[-1]} after {len(counts) * calls}"
            )
            break
        went_on = all(act() for _ in range(calls))
        counts.append(_descriptors(scene, store))
        if not went_on:
            break
    return counts[-1]


def _fail(scene: Scene, store: Store, fault: Fault, ways: Iterator[Way]) -> bool:
    """Make a write fail. False if no more can be. A hang or a lock that is left is another check's claim."""
    way = next(ways)
    try:
        _, fired, outlasted = waiting.write_under(scene, store, fault, way.start)
    except Gone:
        outlasted = True
    if outlasted:
        store.kill()
        obstacle = "did not end"
    elif not fired:
        obstacle = "never met it"
    elif store.database.engine == "sqlite" and store.sqlite.is_write_locked(patience=0.1):
        obstacle = "left the write lock held"
    else:
        return True
    scene.unreached.append(f"more writes with {fault.kind}, as {way.label} {obstacle}")
    return False


def _use(scene: Scene, store: Store) -> bool:
    store.write()
    if scene.can("write_many"):
        store.start_batch(2).result()
    store.keys()
    if scene.can("checkpoint"):
        store.start("checkpoint").finish()
    return True


def _descriptors(scene: Scene, store: Store) -> int:
    databases = [target.locate(store) for target in scene.survey.targets if target.file]
    files = {file for database in databases for file in (database.file, *database.sidecars())}
    return sum(path in files for pid in store.session.pids() for path in outside.open_files(pid))
