"""Opening a store that an earlier release left."""

from __future__ import annotations

from collections.abc import Collection

from ...checks import migration_survives_crash
from ...core.abilities import Ability
from ...core.endings import Mishap, TracingRefused
from ...core.faults import Cut
from ...system.engines.files import LOGS
from ..judge import checkers, differences
from ..power.model import SYNCS
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.snapshots import saved, snapshot_at_rest
from ..scene.stepping import count_steps, each_stop, in_turn, spread
from ..session.recording import Unreplayable
from ..session.store import Start, Store


@script(migration_survives_crash.CHECK)
def survives_crash(scene: Scene) -> str:
    _require_a_migration(scene)
    old = saved(scene, scene.old())
    store, kills = old(), 0
    steps = count_steps(scene, store, "stop", _first_use(store))
    for stopped in each_stop(scene, old, _first_use, "stop", "opening the old store ran no statement", steps):
        stopped.crash()
        _use_after_kill(scene, scene.successor(stopped.store))
        kills += 1
    if scene.allows(Ability.SEE_STATEMENTS):  # Otherwise the steps above were the writes.
        kills += _kill_between_writes(scene, old())
    return f"the store opened with every key after each of {kills} kills"


def _first_use(store: Store) -> list[Start]:
    """Listing and writing belong to the sweep, because a lazy application migrates on first use."""
    return [*store.opening(), lambda: store.start("keys"), store.start_write]


def _kill_between_writes(scene: Scene, store: Store) -> int:
    """Record one migration, and open the directory as it was after each change. Gives their number."""
    try:
        recording = store.start_recording()
        store.open().keys()
        store.write()
        store.kill()
        recording.require_faithful()
    except (TracingRefused, Unreplayable) as obstacle:
        scene.unreached.append(f"kills between page writes, as {obstacle.reason}")
        return 0
    record = recording.record
    # The engine itself sees to it that a log which is cut short does no harm.
    names = {
        index: record.name_at(index) for index, entry in enumerate(record.entries) if entry[0] not in SYNCS
    }
    changes = spread(
        scene, [index for index, name in names.items() if not name.endswith(LOGS)], "page writes"
    )
    for index in in_turn(scene, changes):
        when = f"after a change to {names[index]}, number {index + 1} of {len(record.entries)}"
        scene.strike(Cut(when, index + 1, by_kill=True), store)
        reopened = scene.start(of=store)
        _use_after_kill(scene, reopened)
        scene.expect_sound(reopened)
    return len(changes)


def _require_a_migration(scene: Scene) -> None:
    if scene.survey.can_verify:  # A `verify` that fails on a new store says nothing of a migration.
        scene.expect_consistent(scene.open())
    store = scene.old()
    snapshots = [snapshot_at_rest(scene, store.directory)]
    for _ in range(2):
        store = scene.successor(store)
        try:
            _use(scene, store)
        except Mishap as mishap:
            raise mishap.as_violation("on an old store, with no fault, ") from None
        store.end()
        snapshots.append(snapshot_at_rest(scene, store.directory))
    scene.require(
        differences.is_migrated(*snapshots),
        "opening the store from create_old() migrated nothing; have it make an earlier release's schema",
    )


def _use_after_kill(scene: Scene, store: Store) -> None:
    """Only the old store's keys are owed. Whether a new write survives a kill is another check's claim."""
    new_keys = {key for each in scene.history.operations if each.name == "write" for key in each.keys}
    _use(scene, store, excused=new_keys)


def _use(scene: Scene, store: Store, excused: Collection[str] = ()) -> None:
    """Open, list and write."""
    listing = store.open().keys()
    opening = scene.history.latest("__init__")
    lost = checkers.lost_keys(scene.history, listing, excused=excused)
    scene.expect_none(anomaly._replace(culprit=None if scene.injections else opening) for anomaly in lost)
    scene.expect_consistent(store)
    store.write()
