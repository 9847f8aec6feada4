"""The state that a failed write leaves."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal

from .. import faults
from ..calls import Call
from ..check import DUCKDB, SQLITE, Check
from ..findings import Mishap, Refused, first_line
from ..scene import Scene
from ..store import Store
from .write import BATCH, require_whole_or_absent, write_under, writes_of

_Ending = Literal["failed", "outlasted", "untouched"]


@Check(
    id="failure.leaves_nothing_behind",
    claim="After a failed write no lock or half batch remains, and the next write works.",
    class_="safety",
    in_memory=DUCKDB,
    reopens=SQLITE,
    settings=(BATCH, faults.STATEMENTS, faults.LOCK_FOR),
    scenario="Fails `write` and `write_many` at each change in turn with a real engine error, then with a "
    "full disk, and on SQLite with a rival's lock. Each time the write lock must be free, the next write "
    "must work, and a batch must be whole or absent. A DuckDB that invalidated itself is reopened first.",
    limits="On SQLite the error comes from a trigger that the rival adds and removes, so a change to a "
    "virtual table is not failed. Nor is a write that is still retrying after `lock_for`; the verdict counts "
    "those.",
    fix="Roll back on every error, for instance by writing inside `with connection:`, and keep a batch in "
    "one transaction.",
)
def leaves_nothing_behind(scene: Scene) -> str:
    store = scene.open()
    store.keys()  # A store that buffers flushes here, ahead of the faults.
    endings: collections.Counter[_Ending] = collections.Counter()
    for start in writes_of(scene):
        for nth in faults.sweep(scene):
            store, ending = _fail_and_recover(store, faults.failing_statement(store, nth), start)
            endings[ending] += 1
            if ending == "untouched":
                break
        for fault in faults.lasting(scene):
            store, ending = _fail_and_recover(store, fault(store), start)
            endings[ending] += 1
    scene.require(endings["failed"], "no fault made the engine fail a write")
    if scene.survey.durable:
        scene.require_stored(store)
    untested = f"; {endings['outlasted']} more outlasted `lock_for`" if endings["outlasted"] else ""
    return f"the store recovered from {endings['failed']} failed writes{untested}"


def _is_only_queued(store: Store) -> bool:
    activity = store.activity()
    return bool(activity.inside) or not activity.calls


def _fail_and_recover(
    store: Store, fault: AbstractContextManager[None], start: Callable[[Store], Call]
) -> tuple[Store, _Ending]:
    scene = store.scene
    scene.history.restart()
    call, waited = write_under(store, fault, start, _is_only_queued)
    refused = call.reply().error
    error = store.activity().error
    for key in call.keys:  # Whether a swallowed error lost them is another check's claim.
        with contextlib.suppress(ValueError):
            store.acknowledged.remove(key)
    _require_unlocked(store, f"the write lock was still held ({first_line(error)})")
    store = _write_again(store)
    found = store.keys()
    require_whole_or_absent(call, found)
    scene.require_keys(store.acknowledged[-1:], found, "the next write() returned but lost")
    _require_unlocked(store, "the next write() joined a transaction that had been left open")
    if waited and not refused:
        return store, "outlasted"
    return store, "failed" if error else "untouched"


def _require_unlocked(store: Store, otherwise: str) -> None:
    if store.database.engine == "sqlite" and store.sqlite.is_write_locked():
        raise Mishap(store.scene.in_context(otherwise))


def _write_again(store: Store) -> Store:
    try:
        store.write()
    except Refused as refusal:
        invalidated = "FatalException" in refusal.error + store.activity().error
        if not (invalidated and store.database.path):
            raise Mishap(refusal.reason.replace("write()", "the next write()", 1), refusal.detail) from None
        store = store.scene.reopen(store)
        store.write()
    return store
