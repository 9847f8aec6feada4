"""Reads beside another connection's write."""

from __future__ import annotations

from .. import waiting
from ..check import SQLITE, Check
from ..scene import Scene


@Check(
    id="reader.survives_writer",
    claim="Reads answer, without waiting, during another connection's exclusive write.",
    class_="liveness",
    engines=SQLITE,
    settings=(waiting.STALL,),
    scenario="A rival holds BEGIN EXCLUSIVE with a change. `keys()` must list every key without waiting.",
    limits="A `keys()` that answers from a cache never meets the rival, and is inconclusive.",
    fix="Use `PRAGMA journal_mode=WAL`, and keep writes and BEGIN IMMEDIATE out of the read path, "
    "set-up on connect included.",
)
def survives_writer(scene: Scene) -> str:
    store = scene.open()
    store.write(3)
    scene.require_keys(store.acknowledged, store.keys(), "keys() left out")
    with store.sqlite.writing(mode="EXCLUSIVE", hurry=False):
        listed = waiting.promptly(store.start("keys")).result()
        scene.require_keys(store.acknowledged, set(listed), "keys() left out")
        scene.require(store.activity().calls, "keys() did not ask the database, so it never met the rival")
    return "keys() answered in full during an exclusive write"
