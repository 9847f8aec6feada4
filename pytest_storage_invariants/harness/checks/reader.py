"""Reads beside another connection's write."""

from __future__ import annotations

import functools

from .. import checkers, waiting
from ..check import SQLITE, Check
from ..checkers import Anomaly
from ..faults.rivals import Writer
from ..history import Operation
from ..scene import Scene
from ..settings import STALL
from ..store import listing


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
        _expect_whole(scene, listing(waiting.promptly(scene, store, functools.partial(store.start, "keys"))))
        asked = store.activity().statements
    scene.require_use(asked, "keys() did not ask the database, so it never met the rival")
    return "keys() answered in full during an exclusive write"


def _expect_whole(scene: Scene, keys: Operation) -> None:
    lost = checkers.lost_keys(scene.history, keys, "keys() left out")
    scene.expect_none(Anomaly(anomaly.text, keys) for anomaly in lost)
