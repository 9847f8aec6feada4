"""Reads beside another connection's write."""

from __future__ import annotations

from ...core.endings import Mishap, NotApplicable, Violation
from ...core.faults import SecondCaller, Writer
from ...core.history import Operation
from ...system.engines.database import Database
from ..judge import checkers
from ..scene import waiting
from ..scene.check import SQLITE, Check
from ..scene.scene import Scene
from ..scene.settings import STALL
from ..session.store import Store, listing
from .open import second_process

_ROUNDS = 3


@Check(
    id="reader.survives_writer",
    claim="Reads answer, without waiting, during another connection's exclusive write.",
    class_="liveness",
    engines=SQLITE,
    settings=(STALL,),
    scenario="A rival holds BEGIN EXCLUSIVE with a change. `keys()` must list every key without waiting.",
    limits="A `keys()` that answers from a cache never meets the rival, and is inconclusive.",
    fix="Use `PRAGMA journal_mode=WAL`, and keep writes and BEGIN IMMEDIATE out of the read path, "
    "set-up on connect included.",
)
def survives_writer(scene: Scene) -> str:
    store = scene.open()
    store.keys()
    store.write(3)
    _expect_whole(scene, store.keys())
    with scene.inject(Writer("EXCLUSIVE", hurry=False), store):
        _expect_whole(scene, listing(waiting.promptly(scene, store, lambda: store.start("keys"))))
        asked = store.activity().statements
    scene.require_use(asked, "keys() did not ask the database, so it never met the rival")
    return "keys() answered in full during an exclusive write"


@Check(
    id="reader.sees_latest_writes",
    claim="A read shows what another process has written since the last one, and does not spoil the next "
    "write.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    scenario="Calls `keys()`, has the application write in another process, and calls `keys()` and `write` "
    f"again; {_ROUNDS} times, for a pool. The other process's key must be listed, and both writes must work.",
    limits="It does not fit a `keys()` that never asks the database, or a store that admits no second "
    "process.",
    fix="End every read: fetch all of its rows or close its cursor, and roll back before a connection goes "
    "back to a pool. An open read keeps its snapshot, and a write from that snapshot fails at once.",
)
def sees_latest_writes(scene: Scene) -> str:
    if second_process(scene) != "shares":
        raise NotApplicable("the store admits no second process while the first has it open")
    scene.clear()
    store = scene.open()
    for _ in range(2):  # With no other process, as a control.
        _expect_whole(scene, store.keys())
        store.write()
    for _ in range(_ROUNDS):
        other = scene.start(of=store).open()
        other.watch()
        listings = [_asking_keys(store)]
        try:
            with scene.inject(SecondCaller("another process", "wrote"), store), other.session.hurried():
                other.write()
                other.close()
            listings.append(_asking_keys(store))
            if not any(asked for _, asked in listings):
                raise NotApplicable("keys() never asks the database")
            _expect_whole(scene, listings[-1][0])
            store.write()
        except Mishap as mishap:
            raise Violation(mishap.reason, mishap.detail, culprit=mishap.culprit, rows=mishap.rows) from None
        other.kill()
    scene.expect_stored(store)
    return "keys() listed each key of another process, and the next write worked"


def _asking_keys(store: Store) -> tuple[Operation, bool]:
    """A listing, and whether it ran a statement on any SQLite database."""
    store.session.view.focus(Database("sqlite", None))
    return store.keys(), bool(store.activity().statements)


def _expect_whole(scene: Scene, keys: Operation) -> None:
    scene.expect_none(checkers.lost_keys(scene.history, keys, "keys() left out", blame=keys))
