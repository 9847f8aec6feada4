"""Reads beside another connection's write."""

from __future__ import annotations

from ...checks import reader_sees_latest_writes, reader_survives_writer
from ...checks.reader_sees_latest_writes import ROUNDS
from ...core.endings import Mishap, NotApplicable
from ...core.faults import SecondCaller, Writer
from ...core.history import Operation
from ...system.engines.database import Database
from ..judge import checkers
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store, listing
from .open import second_process


@script(reader_survives_writer.CHECK)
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


@script(reader_sees_latest_writes.CHECK)
def sees_latest_writes(scene: Scene) -> str:
    if second_process(scene) != "shares":
        raise NotApplicable("the store admits no second process while the first has it open")
    store = scene.start_over()
    for _ in range(2):  # With no other process, as a control.
        _expect_whole(scene, store.keys())
        store.write()
    for _ in range(ROUNDS):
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
            raise mishap.as_violation() from None
        other.kill()
    scene.expect_stored(store)
    return "keys() listed each key of another process, and the next write worked"


def _asking_keys(store: Store) -> tuple[Operation, bool]:
    """A listing, and whether it ran a statement on any SQLite database."""
    store.session.view.focus(Database("sqlite", None))
    return store.keys(), bool(store.activity().statements)


def _expect_whole(scene: Scene, keys: Operation) -> None:
    scene.expect_none(checkers.lost_keys(scene.history, keys, "keys() left out", blame=keys))
