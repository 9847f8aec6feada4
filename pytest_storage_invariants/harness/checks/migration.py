"""Opening a store that an earlier release left."""

from __future__ import annotations

import functools

from .. import faults
from ..check import BOTH, Check
from ..scene import Scene
from ..store import Store


@Check(
    id="migration.survives_crash",
    claim="Killed at any point of a migration, the store opens again with every key.",
    class_="safety",
    needs=("create_old",),
    reopens=BOTH,
    settings=(faults.STATEMENTS,),
    scenario="Makes an old store with `create_old`, then opens, lists and writes, and kills the process "
    "before each statement in turn. Each time a fresh process must open it, list every key and write.",
    limits="A kill is not a power cut. Steps that are not SQL, such as renaming a file, are not swept.",
    fix="Put each schema change and its version record in one transaction. sqlite3's `executescript` "
    "commits any open transaction first, so write BEGIN and COMMIT inside the script.",
)
def survives_crash(scene: Scene) -> str:
    _require_usable(_old_store(scene))
    for nth in faults.sweep(scene):
        scene.clear()
        store = _old_store(scene)
        # Listing and writing belong to the sweep, because a lazy application migrates on first use.
        listing = functools.partial(store.start, "keys")
        parked = faults.Parked(store, nth, [*faults.opening(store), listing, store.start_write])
        if parked.statement is None:
            break
        parked.crash()
        _require_usable(scene.successor(store), parked.call.keys)
    scene.require(nth > 1, "opening the old store ran no statement")
    return f"the store opened with every key after each of {nth - 1} kills"


def _old_store(scene: Scene) -> Store:
    maker = scene.start()
    maker.acknowledged = [scene.new_key() for _ in range(3)]
    maker.call("create_old", maker.directory, maker.acknowledged)
    maker.chore("collect garbage")
    return scene.successor(maker)


def _require_usable(store: Store, unsettled: tuple[str, ...] = ()) -> None:
    """`unsettled` keys belong to a new write, whose durability is another check's claim."""
    store.open()
    expected = [key for key in store.acknowledged if key not in unsettled]
    store.scene.require_keys(expected, store.keys(), "the store lost")
    store.write()
