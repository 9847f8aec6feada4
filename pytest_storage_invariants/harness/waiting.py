"""Tells from outside whether a call has met a rival, and whether it is waiting for one."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from . import outside
from .calls import Activity, Call
from .check import Setting
from .findings import Inconclusive, Mishap
from .store import Store

STALL = Setting("stall", "duration", 1.0, "how long a call may idle, beyond its undisturbed time", 0.05)
LINGER = Setting("linger", "duration", 0.03, "how long the rival stays after the application meets it", 0.001)

_TICK = 0.003
_CONTACT = 0.008
"""A thread asleep inside the engine for this long is in its busy handler."""
_BUSY_WAIT = 0.25
"""So long a sleep inside SQLite is a wait for the rival, even if the call then succeeds."""
_QUEUE_GRACE = 1.0
_MOST_ROUNDS = 5


def promptly(call: Call) -> Call:
    """Wait for a call that must not wait for anyone."""
    scene = call.store.scene
    slack = 3 * scene.usual_duration(call.operation)
    on_sqlite = call.store.database.engine == "sqlite"
    for elapsed, in_engine, _ in _observe(call):
        if elapsed > scene.settings[STALL.name] + slack or (on_sqlite and in_engine > _BUSY_WAIT + slack):
            call.abandon("hung", "still waiting")
            raise Mishap(scene.in_context(f"{call.label} waited instead of going on"), call.store.stacks())
    return call


def until_contact(call: Call, allowance: float = float("inf")) -> None:
    """Wait until the call ends, the engine turns it away or keeps it waiting, or the allowance is spent."""
    for elapsed, in_engine, activity in _observe(call):
        if activity.attempts or in_engine > _CONTACT or elapsed > allowance:
            return


def let_run(call: Call, seconds: float) -> None:
    """Give the application this much time of its own to finish the call."""
    stopwatch = outside.Stopwatch(call.store.process.pid)
    while not call.done and stopwatch.read() < seconds:
        call.wait(_TICK)


def outwait(call: Call, seconds: float) -> None:
    """Under a lasting hold: wait for the call to give up, for this long beyond its usual time."""
    scene = call.store.scene
    let_run(call, min(seconds, scene.timeout / 2) + 3 * scene.usual_duration(call.operation))


def until_queue_fails(store: Store) -> None:
    """After a write has returned: keep a fault up until the thread that it was queued for has met it."""
    if not store.scene.undisturbed:
        _between_calls(store, lambda seen: (seen.error or seen.disk_faults) and not seen.inside)


def _between_calls(store: Store, wanted: Callable[[Activity], object], seconds: float = _QUEUE_GRACE) -> None:
    stopwatch = outside.Stopwatch(store.process.pid)
    while not wanted(store.activity()) and stopwatch.read() <= seconds:
        store.process.wait(lambda: False, _TICK)


def _observe(call: Call) -> Iterator[tuple[float, float, Activity]]:
    """While a call runs: its time so far, its longest sleep in one engine call, and the engine's activity."""
    store = call.store
    stopwatch = outside.Stopwatch(store.process.pid)
    slept: collections.defaultdict[int, float] = collections.defaultdict(float)
    inside: dict[int, int] = {}
    while True:
        since = time.monotonic()
        call.wait(_TICK)
        sleepers = [
            serial for serial, thread in inside.items() if outside.asleep(store.process.pid, [thread])
        ]
        tick, elapsed = time.monotonic() - since, stopwatch.read()
        activity = call.activity()
        if activity is None:
            return
        inside = activity.inside
        for serial in sleepers:
            slept[serial] += min(tick, 2 * _TICK)
        yield elapsed, max((slept[serial] for serial in inside), default=0.0), activity


def beside_brief_rival(
    attempt: Callable[[], AbstractContextManager[Call]], succeeded: Callable[[Call], bool]
) -> Call:
    """Let a call meet a rival that leaves shortly after, and give the finished call for judging.

    `attempt` sets the stage and starts the call under a hold. If the harness was slow to let go and a
    patient application gave up, that round was not the scenario, and it is staged again.
    """
    for _ in range(_MOST_ROUNDS):
        with attempt() as call:
            store, linger = call.store, call.store.scene.settings[LINGER.name]
            until_contact(call)
            let_run(call, linger)
            waited = not call.done or _meets_rival_later(call, linger)
        left_at = time.monotonic()
        call.reply()
        attempts = store.activity().attempts
        if succeeded(call):
            if not waited and attempts is None:
                raise Inconclusive(f"{call.label} never met the rival's lock")
            return call
        if attempts is None:
            return call
        first_began, last_began, last_ended = attempts
        if last_ended - first_began < linger or last_began > left_at:
            return call
        store.scene.history.restart()
    raise Inconclusive(f"{call.label} gave up just as the rival left, {_MOST_ROUNDS} times; lower `linger`")


def _meets_rival_later(call: Call, linger: float) -> bool:
    """A call that has returned without meeting the rival may have queued its work for another thread."""
    store = call.store
    if call.reply().error or store.activity().attempts or store.scene.undisturbed:
        return False
    _between_calls(store, lambda activity: activity.attempts or activity.inside)
    _between_calls(store, lambda _activity: False, linger)
    return bool(store.activity().inside)
