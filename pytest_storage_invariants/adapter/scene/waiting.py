"""Tells from outside whether a call has met a rival, and whether it is waiting for one."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from ...core import clock
from ...core.endings import Mishap
from ...core.faults import Fault
from ...core.settings import LINGER, LOCK_FOR, STALL
from ...system.observe.monitor import Activity
from ...system.process import outside
from ..session.session import Call, Session
from ..session.store import Start, Store
from .scene import Scene

_TICK = 0.003
_CONTACT = 0.008
"""A thread asleep inside the engine for this long is in its busy handler."""
_BUSY_WAIT = 0.25
"""So much sleep inside SQLite is a wait for the rival, even if the call then succeeds."""
_QUEUE_GRACE = 1.0
_MOST_ROUNDS = 5


class _Reading(NamedTuple):
    """A running call at one moment."""

    elapsed: float
    """Seconds that the application has slept or computed."""
    slept: dict[int, float]
    """For each engine call so far, the seconds that its thread slept."""
    activity: Activity


def promptly(scene: Scene, store: Store, start: Start) -> Call:
    """Make a call that must not wait for anyone."""
    return _promptly(scene, store, start)[0]


def lags(scene: Scene, store: Store, start: Start) -> bool:
    """Make a call that must succeed promptly. True if it still took as long as a wait in a busy handler."""
    call, elapsed = _promptly(scene, store, start)
    call.result()
    return elapsed > _BUSY_WAIT + 3 * scene.usual_duration(call.operation)


def _promptly(scene: Scene, store: Store, start: Start) -> tuple[Call, float]:
    """The call, and the seconds that the application slept or computed during it."""
    on_sqlite = store.database.engine == "sqlite"
    threads = {each: outside.sample(each) for pid in store.session.pids() for each in outside.threads(pid)}
    refused_before = store.activity().refused_for
    call = start()
    patience = scene.value(STALL) + 3 * scene.usual_duration(call.operation)
    waited = f"{call.operation.label} waited instead of going on"

    def has_waited(activity: Activity) -> bool:
        """On a busy machine the readings can miss a wait. Calls that were refused have their own times."""
        for thread, seconds in activity.refused_for.items():
            queued = outside.sample(thread).queued - (threads[thread].queued if thread in threads else 0)
            if seconds - refused_before.get(thread, 0) - max(queued, 0) > _BUSY_WAIT:
                return True
        return False

    elapsed = 0.0
    for elapsed, slept, activity in _readings(call):
        if elapsed > patience or (on_sqlite and (sum(slept.values()) > _BUSY_WAIT or has_waited(activity))):
            stacks = call.give_up("still waiting")
            raise Mishap(scene.history.in_context(waited), stacks, culprit=call.operation)
    if on_sqlite and call.finish().outcome == "ok" and has_waited(store.activity()):
        raise Mishap(scene.history.in_context(waited), culprit=call.operation)
    return call, elapsed


def until_contact(call: Call, allowance: float = float("inf")) -> bool:
    """Wait until the engine turns the call away or keeps it waiting. False if it ends or idles first."""
    for elapsed, slept, activity in _readings(call):
        is_kept_waiting = any(slept.get(serial, 0) > _CONTACT for serial in activity.inside)
        if activity.attempts or is_kept_waiting:
            return True
        if elapsed > allowance:
            break
    return False


def let_run(call: Call, seconds: float, until: Callable[[], object] = lambda: False) -> None:
    """Give a call that the harness holds up this much of the application's own time.

    On a busy machine that can take longer than the timeout, so only a call that gets no time has hung.
    """
    call.wait(_TICK)
    if call.done:
        return
    stopwatch, used = outside.Stopwatch(call.session.pids), 0.0
    while not (call.done or used + _TICK >= seconds or until()):
        call.wait(_TICK)
        if (elapsed := stopwatch.read()) > used:
            used = elapsed
            call.restart_watchdog()


def outwait(scene: Scene, call: Call, seconds: float, until: Callable[[], object] = lambda: False) -> None:
    """Under a lasting hold: wait for the call to give up, for this long beyond its usual time."""
    let_run(call, min(seconds, call.session.timeout / 2) + 3 * scene.usual_duration(call.operation), until)


def outwait_retries(scene: Scene, call: Call, attempts: int) -> bool:
    """Wait for a call to end. False once it has been refused this often, or has outlasted `lock_for`."""

    def keeps_trying() -> bool:
        activity = call.activity()
        return activity is not None and activity.refusals > attempts

    outwait(scene, call, scene.value(LOCK_FOR), until=keeps_trying)
    return call.done


class Attempt(NamedTuple):
    """A write under a fault that has now been lifted."""

    call: Call
    fired: bool
    outlasted: bool
    """Whether the write was still waiting after `lock_for`."""


def write_under(scene: Scene, store: Store, fault: Fault, write: Callable[[Store], Call]) -> Attempt:
    """A write that returns before it has reached the database may have queued its work for another thread."""
    with scene.inject(fault, store) as injection:
        changes_before = store.activity().changes
        call = write(store)
        outwait(scene, call, scene.value(LOCK_FOR))
        outlasted = not call.done
        if not outlasted and call.finish().outcome == "ok":
            session, activity = store.session, store.activity()
            if activity.inside or (activity.changes == changes_before and not activity.error):
                _between_calls(session, lambda seen: (seen.error or seen.changes) and not seen.inside)
                if not injection.fired:  # The commit may be a call of its own.
                    _between_calls(session, lambda seen: seen.error and not seen.inside, _QUEUE_GRACE / 10)
    return Attempt(call, injection.fired, outlasted)


def beside_brief_rival(
    scene: Scene,
    attempt: Callable[[], AbstractContextManager[Call]],
    succeeded: Callable[[Call], bool],
    may_be_queued: bool = True,
    allowance: float = float("inf"),
) -> tuple[Call, bool]:
    """Let a call meet a rival that leaves shortly after. Gives the finished call, and whether they met.

    `attempt` starts the call under a hold. If the harness was slow to let go and a patient application
    gave up, that round is staged again. With an `allowance`, a call that idles for so long outside the
    engine is taken to be waiting for a lock of the application's own.
    """
    linger = scene.value(LINGER)
    for _ in range(_MOST_ROUNDS):
        with attempt() as call:
            if until_contact(call, allowance + 2 * scene.usual_duration(call.operation)):
                let_run(call, linger)
            waited = not call.done or (may_be_queued and _meets_rival_later(call, linger))
        left_at = clock.monotonic()
        call.finish()
        attempts = call.session.view.activity().attempts
        if succeeded(call) or attempts is None:
            return call, waited or attempts is not None
        first_began, last_began, last_ended = attempts
        if last_ended - first_began < linger or last_began > left_at:
            return call, True
        scene.history.start_round()
    label = call.operation.label
    scene.require(False, f"{label} gave up just as the rival left, {_MOST_ROUNDS} times; lower `linger`")
    return call, True


def _meets_rival_later(call: Call, linger: float) -> bool:
    """A call that has returned without meeting the rival may have queued its work for another thread."""
    session = call.session
    activity = session.view.activity()
    if call.finish().outcome != "ok" or activity.attempts or not session.history.is_disturbed:
        return False
    _between_calls(session, lambda activity: activity.attempts or activity.inside)
    _between_calls(session, lambda _activity: False, linger)
    return bool(session.view.activity().inside)


def until_queue_drains(session: Session, stopped: Callable[[], object], patient: bool) -> None:
    """After a write has returned: let a thread that it queued work for reach the engine and leave it."""
    _between_calls(session, lambda seen: stopped() or (not seen.inside and (seen.statements or not patient)))


def _between_calls(
    session: Session, wanted: Callable[[Activity], object], most: float = _QUEUE_GRACE
) -> None:
    stopwatch = outside.Stopwatch(session.pids)
    while not wanted(session.view.activity()) and stopwatch.read() <= most:
        session.process.wait(lambda: False, _TICK)


def _readings(call: Call) -> Iterator[_Reading]:
    call.wait(_TICK)
    if call.done:
        return
    stopwatch = outside.Stopwatch(call.session.pids)
    slept: collections.defaultdict[int, float] = collections.defaultdict(float)
    last_asleep: dict[int, outside.ThreadSample] = {}
    inside: dict[int, int] = {}
    while True:
        samples = {serial: outside.sample(thread) for serial, thread in inside.items()}
        elapsed, activity = stopwatch.read(), call.activity()
        if activity is None:
            return
        inside = activity.inside
        # A sample counts only if its thread was in the same engine call both before and after it.
        for serial in samples.keys() & inside.keys():
            sample = samples[serial]
            if sample.state == "S":
                slept[serial] += sample.slept_since(last_asleep.get(serial, sample))
                last_asleep[serial] = sample
            elif sample.state == "D":  # Waiting for the disk is not waiting for the rival.
                last_asleep.pop(serial, None)
        yield _Reading(elapsed, slept, activity)
        call.wait(_TICK)
