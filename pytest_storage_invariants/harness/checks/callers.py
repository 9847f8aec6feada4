"""Two callers of the application's own write, interleaved at each step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .. import checkers, waiting
from ..check import BOTH, SQLITE, Check
from ..endings import NotApplicable
from ..faults.callers import SecondCaller
from ..faults.crashes import Pause, Yield
from ..scene import Scene
from ..settings import BATCH, LINGER, STATEMENTS
from ..stepping import Stopped, Way, sweep, ways_to_write
from ..store import Store
from ..subjects.session import Call
from ..wording import first_line

_BLOCKED = 0.02
"""A second caller that idles for this long is waiting its turn, on a lock of the application's own."""
_SHUT_OUT = 2.0


@Check(
    id="callers.safe_across_threads",
    claim="Two threads or tasks can write through one store without failing each other or losing a key.",
    class_="safety",
    in_memory=BOTH,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    not_for_programs=dict.fromkeys(BOTH, "its threads cannot be stopped between statements"),
    scenario="Stops `write`, and any `write_many`, before each call of the driver in turn, while a second "
    "thread writes; a second task, if `write` is async. The first goes on once the second has ended or is "
    "waiting for it. Both must succeed, and every key must be stored.",
    limits="It does not fit a store that refuses any second thread. The first caller is not stopped inside "
    "one apsw script, nor between two lines that run no SQL.",
    fix="Give each thread its own connection, or hold one lock around the whole of each write. On DuckDB, a "
    "cursor for each thread is enough. On SQLite, begin a transaction that reads before it writes with BEGIN "
    "IMMEDIATE.",
)
def safe_across_threads(scene: Scene) -> str:
    steps = 0
    for way in ways_to_write(scene):
        scene.clear()
        store = scene.open()
        store.session.chore("start a second thread")
        alone = store.start_write(actor="rival").finish()
        if alone.outcome == "refused":
            raise NotApplicable(f"the store refuses a second thread: {first_line(alone.error, 120)}")
        for first, second in _interleavings(scene, store, way, None):
            first.result()
            second.result()
            steps += 1
        scene.expect_stored(store)
    return f"a second caller wrote at each of {steps} steps, and every key was stored"


@Check(
    id="callers.safe_across_processes",
    claim="Two processes can write to one store without losing a key that either acknowledged.",
    class_="safety",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="Opens the store in two processes. Stops the first's `write`, and any `write_many`, before each "
    "statement in turn while the second writes. Either may be refused by a lock, and by nothing else. After "
    "both have closed, every acknowledged key must be stored.",
    limits="A store that keeps any second process out with a lock passes.",
    fix="Read, change and write back inside one BEGIN IMMEDIATE, or let one statement make the change. Never "
    "save a copy over the file while another process may have it open.",
)
def safe_across_processes(scene: Scene) -> str:
    steps = 0
    for way in ways_to_write(scene):
        scene.clear()
        store = scene.open()
        other = scene.another_process(store)
        if kept_out := not other.is_open and _is_kept_out(scene, store, other):
            scene.expect_stored(store)
            return f"a second process {kept_out}, and every key was stored"
        for calls in _interleavings(scene, store, way, other):
            for call in calls:
                if not checkers.is_refusal_by_lock(call.finish()):
                    call.result()
            steps += 1
        other.close()
        other.kill()
        scene.expect_stored(store)
    return f"a second process wrote at each of {steps} statements, and every key was stored"


@Check(
    id="callers.safe_across_fork",
    claim="A forked child's acknowledged writes are stored, even after its parent has closed.",
    class_="safety",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    optional=True,
    not_for_programs=dict.fromkeys(BOTH, "it cannot be made to fork"),
    scenario="Forks the process that has the store open. The child writes, the parent writes and closes, and "
    "the child writes again and ends without closing. Any of the child's writes may raise. Every "
    "acknowledged key must be stored, and the database must be sound.",
    limits="It is optional: a store that is never used across a fork need not promise this.",
    fix="Never carry a connection across a fork: open it after forking, or notice that the process id has "
    "changed and refuse. The child inherits no locks, so the parent's close deletes the log under it.",
)
def safe_across_fork(scene: Scene) -> str:
    parent = scene.open()
    child = scene.fork(parent)
    writes = child.offer_writes(1)
    parent.write()
    parent.close()
    writes += child.offer_writes(2)
    child.start("keys").finish()  # A store that buffers flushes here.
    parent.kill()
    child.kill()
    scene.expect_sound(scene.expect_stored(parent))
    refused = sum(write.outcome == "refused" for write in writes)
    return f"the child's writes were stored{f', but for {refused} that it refused' if refused else ''}"


def _interleavings(scene: Scene, store: Store, way: Way, other: Store | None) -> Iterator[tuple[Call, Call]]:
    """For each step of a write: that call, and a write that ran ahead of the step in `other` or a thread."""
    for nth in sweep(scene):
        calls = _interleave(scene, store, way, nth, other)
        if calls is None:
            break
        yield calls
    scene.require(nth > 1, f"{way.label} ran no statement before which the harness could stop it")


def _interleave(
    scene: Scene, store: Store, way: Way, nth: int, other: Store | None
) -> tuple[Call, Call] | None:
    """None if the write has fewer steps. The second caller then writes after it."""
    stops: list[Stopped] = []

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        if stops:
            stops[-1].finish()
        stops.append(stopped := Stopped(scene, store, Yield(nth) if other else Pause(nth), [way.on(store)]))
        who = "a second process" if other else "a second thread"
        with scene.inject(SecondCaller(who, f"wrote ahead of {stopped.step}"), store):
            if not stopped.fired:
                stopped.finish()
            if other:
                other.watch()
            yield other.start_write() if other else store.start_write(actor="rival")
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


def _is_kept_out(scene: Scene, first: Store, second: Store) -> str:
    """Open and write in a second process. If it cannot while the first is open, say what it did instead."""
    steps = iter([*second.opening(), second.start_write])
    for step in steps:
        call = step()
        waiting.outwait(scene, call, _SHUT_OUT)
        if not call.done:
            first.close()
            first.kill()
            call.restart_watchdog()
            call.result()
            for later in steps:
                later().result()
            second.close()
            second.kill()
            return "waited until the first had closed"
        if checkers.is_refusal_by_lock(call.finish()):
            second.kill()
            return "was refused by a lock"
        call.result()
    return ""
