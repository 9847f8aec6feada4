"""Moves a fault through an operation one statement at a time."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from ...core.abilities import Ability
from ...core.endings import Inconclusive, Refused, RequestFailed, TracingRefused
from ...core.faults import FailingChange, FailingSync, Fault, Kill, Stop
from ...core.settings import BATCH, DISK_STATES, STATEMENTS
from ...core.wording import first_line
from ..session.session import Call
from ..session.store import Start, Store
from . import waiting
from .scene import Scene

_ACKNOWLEDGEMENT_GRACE = 0.02
_State = TypeVar("_State")
_Purpose = Literal["stop", "yield"]
Calls = Callable[[Store], Iterable[Start]]


class Way(NamedTuple):
    """One of the adapter's ways of writing."""

    label: str
    start: Callable[[Store], Call]

    def on(self, store: Store) -> Start:
        return functools.partial(self.start, store)

    def calls(self, store: Store) -> list[Start]:
        return [self.on(store)]


def ways_to_write(scene: Scene) -> list[Way]:
    batch = Way("write_many()", functools.partial(Store.start_batch, size=scene.count(BATCH)))
    return [Way("write()", Store.start_write), *([batch] if scene.can("write_many") else [])]


def each_way_on_a_new_store(scene: Scene) -> Iterator[tuple[Way, Store]]:
    for way in ways_to_write(scene):
        yield way, scene.start_over()


def sweep(scene: Scene, steps: int = 0) -> Iterator[int]:
    """1, 2, 3 and so on. Move the fault one step later each round, and stop once it no longer fires.

    `steps` is how many there are likely to be, if that is known. It only serves to show progress.
    """
    most = scene.count(STATEMENTS)
    for nth in range(1, most + 2):
        scene.progress(f"step {nth} of {steps}" if nth <= steps else f"step {nth}")
        yield nth
    raise Inconclusive(f"the fault still fired after {most} statements; raise `statements`")


def count_steps(scene: Scene, store: Store, purpose: _Purpose, starts: Iterable[Start]) -> int:
    """Make the calls undisturbed, and count the points at which such a stop could be made."""
    with scene.inject(Stop(sys.maxsize, purpose), store):
        for start in starts:
            start().result()
        return store.session.view.monitor.disarm()


def spread(scene: Scene, states: Sequence[_State], what: str) -> Sequence[_State]:
    """All of these, or as many as `states` allows, evenly spaced."""
    most = scene.count(DISK_STATES)
    if len(states) <= most:
        return states
    scene.unreached.append(f"some {what}, as there were more than `states`")
    return [states[index * (len(states) - 1) // (most - 1)] for index in range(most)]


def in_turn(scene: Scene, states: Sequence[_State]) -> Iterator[_State]:
    """Each state in a round of its own."""
    for number, state in enumerate(states, 1):
        scene.progress(f"state {number} of {len(states)}")
        scene.clear()
        yield state


def fail_each_sync(scene: Scene, way: Way, attempt: Callable[[Fault, Way], bool]) -> None:
    """Sweep a failed sync through a write. `attempt` says whether the write met it."""
    try:
        for nth in sweep(scene):
            if not attempt(FailingSync(nth), way):
                break
    except TracingRefused as refusal:
        scene.unreached.append(f"a failed sync, as {refusal.reason}")
    else:
        if nth == 1:
            scene.unreached.append(f"a failed sync, as {way.label} makes none")


def changes_to_fail(scene: Scene, new_store: Callable[[], Store], way: Way) -> list[FailingChange]:
    """For a program, whose statements cannot be failed from outside: a fault for each change of a write."""
    if scene.allows(Ability.SEE_STATEMENTS):
        return []
    changes, obstacle = list[FailingChange](), "DuckDB has no triggers"
    if scene.target.engine == "sqlite":
        store = new_store()
        try:
            store.sqlite.add_triggers()
            way.start(store).result()
            store.end()
            changes, obstacle = store.sqlite.faults_for_logged_changes(), f"{way.label} fired no trigger"
        except (RequestFailed, Refused) as refusal:
            obstacle = f"the store does not take a trigger: {first_line(refusal.reason, 120)}"
        store.kill()
    unreached = (
        "statements that fire no trigger"
        if changes
        else f"errors that leave a transaction open, as {obstacle}"
    )
    scene.unreached.append(unreached)
    return changes


def each_stop(
    scene: Scene, stage: Callable[[], Store], calls: Calls, purpose: _Purpose, otherwise: str, steps: int = 0
) -> Iterator[Stopped]:
    """The calls, each time on the store that `stage` gives, stopped before each step. There must be one."""
    for nth in sweep(scene, steps):
        store = stage()
        stopped = Stopped(scene, store, Stop(nth, purpose), calls(store))
        if not stopped.fired:
            break
        yield stopped
    scene.require(nth > 1, otherwise)


class Stopped:
    """Makes calls in turn, and stops the application where the fault says, if it gets that far."""

    def __init__(self, scene: Scene, store: Store, stop: Stop, starts: Iterable[Start]) -> None:
        self._scene = scene
        self.store = store
        self._starts = iter(starts)
        store.watch()
        self._stopping = contextlib.ExitStack()
        self._injection = self._stopping.enter_context(scene.inject(stop, store))
        view = store.session.view
        for start in self._starts:
            self.call = start()
            self.call.wait(until=lambda: view.stop)
            if view.stop:
                break
            self.call.result()
        if not view.stop and self.call.operation.keys:
            waiting.until_queue_drains(store.session, lambda: view.stop, patient=stop.nth == 1)
        self.at = view.stop
        self.fired = self._injection.fired
        if self.at and not self.at.on_main_thread:
            # A caller that does not wait for the stopped thread must get the time to return.
            waiting.let_run(self.call, _ACKNOWLEDGEMENT_GRACE + 2 * scene.usual_duration(self.call.operation))

    @property
    def step(self) -> str:
        return f"`{first_line(self.at.step, 80)}`" if self.at else "its end"

    def release(self) -> None:
        """Let the application go on with the call that it is in."""
        self._stopping.close()
        self.call.restart_watchdog()

    def finish(self) -> None:
        """Let the application go on, and make the remaining calls."""
        self.release()
        self.call.result()
        for start in self._starts:
            start().result()

    def crash(self) -> None:
        """Kill the process where it stands. A call that has returned has acknowledged its keys."""
        if self.call.done:
            self.call.result()
        when = f"before {self.step}" if self.at else f"after {self.call.operation.label} returned"
        self._scene.strike(Kill(when), self.store)
        self._stopping.close()
        self.call.abandon("killed here", self.at.where if self.at else "")
