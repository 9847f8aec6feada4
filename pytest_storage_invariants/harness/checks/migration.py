"""Opening a store that an earlier release left."""

from __future__ import annotations

import functools

from .. import checkers, differences
from ..check import BOTH, Check
from ..endings import Mishap, Violation
from ..faults.crashes import Stop
from ..scene import Scene
from ..settings import STATEMENTS
from ..snapshots import snapshot_at_rest
from ..stepping import Stopped, sweep
from ..store import Step, Store


@Check(
    id="migration.survives_crash",
    claim="Killed at any point of a migration, the store opens again with every key.",
    class_="safety",
    needs=("create_old",),
    reopens=BOTH,
    whole_store=True,
    settings=(STATEMENTS,),
    scenario="Makes an old store with `create_old`, then opens, lists and writes. That must work, and must "
    "change something that a second opening does not. It is then done again with a kill before each "
    "statement in turn. Each time a fresh process must open the store, list every key and write.",
    limits="A kill is not a power cut. Steps that are not SQL, such as renaming a file, are not swept.",
    fix="Put each schema change and its version record in one transaction. sqlite3's `executescript` "
    "commits any open transaction first, so write BEGIN and COMMIT inside the script.",
)
def survives_crash(scene: Scene) -> str:
    _require_a_migration(scene)
    for nth in sweep(scene):
        scene.clear()
        store = scene.successor(_old_store(scene))
        # Listing and writing belong to the sweep, because a lazy application migrates on first use.
        steps: list[Step] = [*store.opening(), functools.partial(store.start, "keys"), store.start_write]
        stopped = Stopped(scene, store, Stop(nth), steps)
        if not stopped.fired:
            break
        stopped.crash()
        # Whether the new write survives is another check's claim.
        _use(scene, scene.successor(store), excused=stopped.call.operation.keys)
    scene.require(nth > 1, "opening the old store ran no statement")
    return f"the store opened with every key after each of {nth - 1} kills"


def _require_a_migration(scene: Scene) -> None:
    if scene.survey.can_verify:  # A `verify` that fails on a new store says nothing of a migration.
        scene.expect_consistent(scene.open())
    store = _old_store(scene)
    snapshots = [snapshot_at_rest(scene, store.directory)]
    for _ in range(2):
        store = scene.successor(store)
        try:
            _use(scene, store)
        except Mishap as mishap:
            reason = f"on an old store, with no fault, {mishap.reason}"
            raise Violation(reason, mishap.detail, culprit=mishap.culprit) from None
        store.close()
        store.kill()
        snapshots.append(snapshot_at_rest(scene, store.directory))
    scene.require(
        differences.is_migrated(*snapshots),
        "opening the store from create_old() migrated nothing; have it make an earlier release's schema",
    )


def _old_store(scene: Scene) -> Store:
    maker = scene.start()
    maker.call("create_old", maker.directory, [next(maker.new_keys) for _ in range(3)])
    maker.session.chore("collect garbage")
    maker.kill()
    return maker


def _use(scene: Scene, store: Store, excused: tuple[str, ...] = ()) -> None:
    listing = store.open().keys()
    opening = scene.history.latest("__init__")
    lost = checkers.lost_keys(scene.history, listing, excused=excused)
    scene.expect_none(
        checkers.Anomaly(anomaly.text, None if scene.injections else opening) for anomaly in lost
    )
    scene.expect_consistent(store)
    store.write()
