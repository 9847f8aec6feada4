"""What an acknowledgement is worth, through a crash or an error."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager

from .. import faults, waiting
from ..calls import Call
from ..check import BOTH, Check, Setting
from ..findings import Mishap, Violation, first_line, some_of
from ..scene import Scene
from ..store import Store

BATCH = Setting("batch", "count", 3, "how many keys go to `write_many`", 2)


@Check(
    id="write.survives_crash",
    claim="Killed at any point, the store reopens sound, with every acknowledged key and no half batch.",
    class_="safety",
    settings=(BATCH, faults.STATEMENTS),
    scenario="Kills the process before each statement of a write in turn, and last just after the write "
    "returns; the same for `write_many`; then after two writes, and three. Without WAL mode, SQLite is also "
    "killed between the page writes of a commit. Each time a fresh process must list every acknowledged key, "
    "and a batch whole or not at all. SQLite must pass an integrity check.",
    limits="A kill is not a power cut: whatever reached the operating system survives, so "
    "`synchronous=OFF` passes. A queue that is drained by another process is not stopped.",
    fix="Commit before `write` returns, put a batch in one transaction, and keep the journal on disk "
    "(not OFF or MEMORY).",
)
def survives_crash(scene: Scene) -> str:
    if not scene.survey.durable:
        raise Violation("acknowledged keys are gone after reopening, even when the store was closed cleanly")
    store = scene.start().open()
    kills = 0
    for start in writes_of(scene):
        for nth in faults.sweep(scene):
            parked = faults.Parked(store, nth, [functools.partial(start, store)])
            parked.crash()
            kills += 1
            store = _reopen_sound(store, parked.call)
            if parked.statement is None:
                break
    for count in (2, 3):  # A process's first write may be the only one that it commits at once.
        store.write(count)
        faults.crash(store, f"after {count} writes had returned")
        kills += 1
        store = _reopen_sound(store)
    if scene.survey.engine == "sqlite" and not scene.survey.wal and faults.tear_commit(store):
        _reopen_sound(store)
        kills += 1
    return f"the store came through {kills} kills with every acknowledged key"


@Check(
    id="write.errors_surface",
    claim="Under a lasting lock or a full disk, a write either raises or is stored.",
    class_="safety",
    reopens=BOTH,
    settings=(faults.LOCK_FOR, BATCH),
    scenario="Calls `write` and `write_many` while every write to a file fails, and on SQLite while a rival "
    "holds the write lock or, with a rollback journal, a read lock. A write that returns must be found by a "
    "fresh process. One that is still waiting after `lock_for` must end once the fault is lifted.",
    limits="A retry loop of your own that gives up silently only after more than `lock_for` is not caught.",
    fix="Let the error reach the caller. Across a writer thread, hand it back through a future, and fail "
    "the waiting callers if the thread dies.",
)
def errors_surface(scene: Scene) -> str:
    outcomes = set()
    for start in writes_of(scene):
        for fault in faults.lasting(scene):
            scene.clear()
            store = scene.open()
            store.keys()  # A store that buffers flushes here, ahead of the fault.
            call, waited = write_under(store, fault(store), start)
            outcomes.add(_judge(call, waited))
    return f"under each fault the write {' or '.join(sorted(outcomes))}"


def writes_of(scene: Scene) -> list[Callable[[Store], Call]]:
    """Each way of writing that the adapter has."""
    batch = functools.partial(Store.start_batch, size=scene.count(BATCH.name))
    return [Store.start_write, batch] if scene.can("write_many") else [Store.start_write]


def write_under(
    store: Store,
    fault: AbstractContextManager[None],
    start: Callable[[Store], Call],
    may_be_queued: Callable[[Store], bool] = lambda _store: True,
) -> tuple[Call, bool]:
    """Keep a fault up until a write, or its queue, has met it. True if the write outwaited `lock_for`."""
    with fault:
        call = start(store)
        waiting.outwait(call, store.scene.settings[faults.LOCK_FOR.name])
        waited = not call.done
        if not waited and call.reply().error is None and may_be_queued(store):
            waiting.until_queue_fails(store)
    call.restart_watchdog()
    return call, waited


def require_whole_or_absent(call: Call, found: set[str]) -> None:
    kept = [key for key in call.keys if key in found]
    if 0 < len(kept) < len(call.keys):
        lost = [key for key in call.keys if key not in found]
        half = f"half a batch remained: {some_of(kept)} without {some_of(lost)}"
        raise Mishap(call.store.scene.in_context(half), culprit="keys")


def _reopen_sound(crashed: Store, in_flight: Call | None = None) -> Store:
    scene = crashed.scene
    store = scene.successor(crashed).open()
    found = store.keys()
    scene.require_keys(store.acknowledged, found, "the store lost")
    if in_flight:
        require_whole_or_absent(in_flight, found)
    if scene.survey.engine == "sqlite" and (damage := store.sqlite.damage()):
        raise Mishap(scene.in_context(f"the database is damaged: {first_line(damage)}"))
    scene.history.restart()
    return store


def _judge(call: Call, waited: bool) -> str:
    store, scene = call.store, call.store.scene
    refused = call.reply().error is not None
    activity = store.activity()
    if not refused and not scene.reopen(store).keys().issuperset(call.keys):
        error = f" ({first_line(activity.error)})" if activity.error else ""
        lost = f"{call.label} returned normally{error}, but its key was not stored"
        raise Mishap(scene.in_context(lost), culprit=call.operation)
    fired = waited or activity.error or activity.disk_faults
    scene.require(fired, "the write never met the fault")
    return "raised" if refused else "was stored"
