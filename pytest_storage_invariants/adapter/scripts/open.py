"""Opening a store: to look at it, from an older mode, and at the same moment as another process."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Literal

from ...checks import open_converts_rollback_journal, open_read_only_works, open_safe_when_concurrent
from ...core.endings import NotApplicable
from ...core.faults import RollbackJournal, SecondCaller, Writer
from ...system.engines.files import is_wal
from ..judge import checkers
from ..judge.checkers import Anomaly
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Stopped, count_steps, each_stop
from ..session.session import Call
from ..session.store import Start, Store, listing
from .backup import kept_in_log

_BLOCKED = 0.05
"""A second opener that idles for this long is waiting for the first, on a lock of the application's own."""
_SHUT_OUT = 2.0


@script(open_read_only_works.CHECK)
def read_only_works(scene: Scene) -> str:
    store = scene.closed()
    before = store.sqlite.fingerprint()
    _inspect(scene, scene.start(of=store), "of a closed store")
    if store.sqlite.fingerprint() != before:
        scene.judge([Anomaly("inspect() changed the database", scene.history.latest("inspect"))])

    store = scene.reopen(store)
    store.keys()
    with kept_in_log(scene, store):
        store.keys()  # A store that buffers writes flushes them to answer.
        if scene.target.wal:
            scene.require(store.engine.has_backlog(), "no write got into the log beside the reader")
        _inspect(scene, scene.start(of=store), "of a live store")
    inspector = scene.start(of=store).on(store.database)
    with scene.inject(Writer(), inspector):
        if not _inspect(scene, inspector, "during a write"):
            scene.unreached.append(f"a writer in {scene.target.name}, on which inspect() ran no statement")
    return "inspect() saw every key of a closed, a live and a busy store, and changed nothing"


@script(open_converts_rollback_journal.CHECK)
def converts_rollback_journal(scene: Scene) -> str:
    store = scene.closed()
    file = store.database.file
    scene.require(scene.strike(RollbackJournal(), store).fired, "the file could not be put in rollback mode")
    store = scene.reopen(store)
    opening = scene.history.latest("__init__")
    store.write()
    scene.expect_stored(store)
    if not is_wal(file):
        scene.fail("a store left with a rollback journal still has one after opening and writing", opening)
    return "the store was converted to WAL mode with every key"


@script(open_safe_when_concurrent.CHECK)
def safe_when_concurrent(scene: Scene) -> str:
    sharing = second_process(scene)
    if sharing == "is refused":
        raise NotApplicable("the store refuses a second process while the first has it open")

    def new_store() -> Store:
        scene.clear()
        return _unopened(scene)

    first, meets_empty_file, stops = new_store(), False, 0
    steps = count_steps(scene, first, "yield", _first_use(first))
    idle = "opening and writing ran no statement"
    for stopped in each_stop(scene, new_store, _first_use, "yield", idle, steps):
        first, stops = stopped.store, stops + 1
        file = first.database.file
        if not (file.exists() and first.sqlite.is_write_locked(patience=0)):
            is_empty = file.exists() and not file.stat().st_size
            meets_empty_file |= _overtake(scene, first, stopped, sharing) and is_empty
    if sharing == "takes its turn":
        return f"a second opener waited for its turn at each of {stops} statements"
    scene.clear()
    _open_beside_writer(scene, meets_empty_file)
    return f"opening survived a rival's lock, and a second opener at each of {stops} statements"


def second_process(scene: Scene) -> Literal["shares", "takes its turn", "is refused"]:
    """What becomes of a second process that opens and writes while the first has the store open."""
    second = _unopened(scene, beside=scene.open())
    for start in _first_use(second):
        call = start()
        waiting.outwait(scene, call, _SHUT_OUT)
        if not call.done:
            # Waiting inside the engine ends at the busy timeout, with a refusal.
            return "is refused" if (seen := second.activity()).inside or seen.attempts else "takes its turn"
        if call.finish().outcome == "refused":
            return "is refused"
    return "shares"


def _inspect(scene: Scene, inspector: Store, what: str) -> bool:
    """True if `inspect` ran a statement on the database that is being watched."""
    found = listing(inspector.start("inspect", inspector.directory))
    asked = bool(inspector.activity().statements)
    inspector.kill()
    lost = checkers.lost_keys(scene.history, found, f"inspect() {what} missed", blame=found)
    scene.judge(lost, in_context=False)
    return asked


def _unopened(scene: Scene, beside: Store | None = None) -> Store:
    store = scene.start(of=beside)
    store.watch()
    return store


def _first_use(store: Store) -> list[Start]:
    return [*store.opening(), store.start_write]


def _first_to_wait(scene: Scene, starts: Iterator[Start], allowance: float = float("inf")) -> Call:
    """Make calls until one fails, is kept waiting or is the last."""
    for start in starts:
        call = start()
        waiting.until_contact(call, allowance + 2 * scene.usual_duration(call.operation))
        if not call.done or call.finish().outcome == "refused":
            break
    return call


def _overtake(scene: Scene, first: Store, stopped: Stopped, sharing: str) -> bool:
    """Open and write in a second process while the first is stopped. True if it reached the database."""
    second = _unopened(scene, beside=first)
    starts = iter(_first_use(second))
    with scene.inject(SecondCaller("a second process", f"opened the store ahead of {stopped.step}"), first):
        call = _first_to_wait(scene, starts, _BLOCKED)
        activity = second.activity()
        stopped.finish()
        if sharing == "takes its turn":
            first.end()
            call.restart_watchdog()
        call.result()
        for start in starts:
            start().result()
    second.end()
    scene.expect_stored(first)
    return bool(activity.statements or activity.inside)


def _open_beside_writer(scene: Scene, on_empty_file: bool) -> None:
    starts: Iterator[Start] = iter(())

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        nonlocal starts
        if on_empty_file:
            store = _unopened(scene)
            store.database.file.parent.mkdir(parents=True, exist_ok=True)
            store.database.file.touch()  # As another opener has just created it.
        else:
            store = _unopened(scene, beside=scene.closed(writes=0))
        with scene.inject(Writer(hurry=False), store):
            starts = iter(_first_use(store))
            yield _first_to_wait(scene, starts)

    call, met = waiting.beside_brief_rival(scene, attempt, lambda call: call.operation.outcome == "ok")
    call.result()
    for start in starts:
        start().result()
    scene.expect_stored(scene.stores[-1])
    scene.require(met, "opening and writing never met the rival's lock")
