"""Lets a second thread or process of the application write at each step of a write."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...core.faults import SecondCaller, Stop
from ...core.wording import first_line
from ..judge import checkers
from ..session.session import Call
from ..session.store import Store
from . import waiting
from .scene import Scene
from .stepping import Stopped, Way, sweep

_BLOCKED = 0.02
"""A second caller that idles for this long is waiting its turn, on a lock of the application's own."""
_SHUT_OUT = 2.0


def interleavings(
    scene: Scene, store: Store, way: Way, other: Store | None, same_key: bool = False
) -> Iterator[tuple[Call, Call]]:
    """For each step of a write: that call, and a write that ran ahead of the step in `other` or a thread."""
    for nth in sweep(scene):
        calls = interleave(scene, store, way, nth, other, same_key)
        if calls is None:
            break
        yield calls
    scene.require(nth > 1, f"{way.label} ran no statement before which the harness could stop it")


def interleave(
    scene: Scene, store: Store, way: Way, nth: int, other: Store | None, same_key: bool = False
) -> tuple[Call, Call] | None:
    """None if the write has fewer steps. The second caller then writes after it."""
    stops: list[Stopped] = []

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        if stops:
            stops[-1].finish()
        stopped = Stopped(scene, store, Stop(nth, "yield" if other else "pause"), way.calls(store))
        stops.append(stopped)
        who = "a second process" if other else "a second thread"
        with scene.inject(SecondCaller(who, f"wrote ahead of {stopped.step}"), store):
            if not stopped.fired:
                stopped.finish()
            if other:
                other.watch()
            key = stopped.call.operation.keys[0] if same_key and stopped.fired else next(store.new_keys)
            yield (other or store).session.invoke("write", key, actor="application" if other else "rival")
            stopped.release()

    def is_settled(call: Call) -> bool:
        """A process may be refused. A thread that gave up because the harness was slow tries again."""
        return other is not None or call.operation.outcome == "ok"

    second, _ = waiting.beside_brief_rival(
        scene, attempt, is_settled, may_be_queued=False, allowance=_BLOCKED
    )
    if not stops[-1].fired:
        second.result()
    return (stops[-1].call, second) if stops[-1].fired else None


def is_kept_out(scene: Scene, first: Store, second: Store) -> str:
    """Open and write in a second process. If it cannot while the first is open, say what it did instead."""
    starts = iter([*second.opening(), second.start_write])
    for start in starts:
        call = start()
        waiting.outwait(scene, call, _SHUT_OUT)
        if not call.done:
            first.end()
            call.restart_watchdog()
            call.result()
            for later in starts:
                later().result()
            second.end()
            return "waited until the first had closed"
        if checkers.is_refusal_by_lock(call.finish()):
            second.kill()
            return "was refused by a lock"
        if call.operation.outcome == "refused" and not call.operation.keys:  # It opens once it is alone.
            second.kill()
            return "could not open the store"
        call.result()
    return ""


def refusal_of_second_thread(store: Store) -> str:
    """Start a second thread, and write in it alone. If that raises, say so."""
    store.session.control.application.start_second_thread()
    alone = store.start_write(actor="rival").finish()
    return alone.error and f"the store refuses a second thread: {first_line(alone.error, 120)}"
