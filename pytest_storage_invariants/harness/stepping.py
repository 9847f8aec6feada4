"""Moves a fault through an operation one statement at a time."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from . import waiting
from .endings import Inconclusive, TracingRefused
from .faults.crashes import Kill, Stop
from .faults.errors import FailingSync
from .faults.protocol import Fault
from .scene import Scene
from .settings import BATCH, DISK_STATES, STATEMENTS
from .store import Step, Store
from .subjects.session import Call
from .wording import first_line

_ACKNOWLEDGEMENT_GRACE = 0.02
_State = TypeVar("_State")


class Way(NamedTuple):
    """One of the adapter's ways of writing."""

    label: str
    start: Callable[[Store], Call]

    def on(self, store: Store) -> Step:
        return functools.partial(self.start, store)


def ways_to_write(scene: Scene) -> list[Way]:
    batch = Way("write_many()", functools.partial(Store.start_batch, size=scene.count(BATCH)))
    return [Way("write()", Store.start_write), *([batch] if scene.can("write_many") else [])]


def sweep(scene: Scene, steps: int = 0) -> Iterator[int]:
    """1, 2, 3 and so on. Move the fault one step later each round, and stop once it no longer fires.

    `steps` is how many there are likely to be, if that is known. It only serves to show progress.
    """
    most = scene.count(STATEMENTS)
    for nth in range(1, most + 2):
        scene.progress(f"step {nth} of {steps}" if nth <= steps else f"step {nth}")
        yield nth
    raise Inconclusive(f"the fault still fired after {most} statements; raise `statements`")


def count_steps(scene: Scene, store: Store, stop: type[Stop], steps: Iterable[Step]) -> int:
    """Make the calls undisturbed, and count the points at which such a stop could be made."""
    with scene.inject(stop(sys.maxsize), store):
        for step in steps:
            step().result()
        return int(store.session.view.ask("steps_passed"))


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


class Stopped:
    """Makes calls in turn, and stops the application where the fault says, if it gets that far."""

    def __init__(self, scene: Scene, store: Store, stop: Stop, steps: Iterable[Step]) -> None:
        self._scene = scene
        self._store = store
        self._steps = iter(steps)
        store.watch()
        self._stopping = contextlib.ExitStack()
        self._injection = self._stopping.enter_context(scene.inject(stop, store))
        view = store.session.view
        for step in self._steps:
            self.call = step()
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
        for step in self._steps:
            step().result()

    def crash(self) -> None:
        """Kill the process where it stands. A call that has returned has acknowledged its keys."""
        if self.call.done:
            self.call.result()
        when = f"before {self.step}" if self.at else f"after {self.call.operation.label} returned"
        self._scene.strike(Kill(when), self._store)
        self._stopping.close()
        self.call.abandon("killed here", self.at.where if self.at else "")
