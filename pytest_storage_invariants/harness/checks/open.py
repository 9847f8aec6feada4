"""Opening a store: to look at it, from an older mode, and at the same moment as another process."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from .. import faults, waiting
from ..calls import Call
from ..check import SQLITE, Check
from ..database import Database
from ..engines.sqlite import is_wal
from ..findings import Violation
from ..scene import Scene
from ..store import Store
from .backup import kept_in_log

_BLOCKED = 0.05
"""A second opener that idles for this long is waiting for the first, on a lock of the application's own."""
_SHUT_OUT = 2.0


@Check(
    id="open.read_only_works",
    claim="A read-only look sees every key, with or without a live writer, and changes no data.",
    class_="safety",
    engines=SQLITE,
    needs=("inspect",),
    reopens=SQLITE,
    scenario="Calls `inspect` from another process on a closed store, whose pages must not change; on a live "
    "one with keys that are only in the log; and during a rival's write.",
    limits="Read-only permissions on the directory are not tried, as root ignores them.",
    fix="Open with `file:...?mode=ro`. Do not use `immutable=1` or a copy of the file, which miss the log, "
    "and run no set-up or migration on that path.",
)
def read_only_works(scene: Scene) -> str:
    store = scene.open()
    store.write(3)
    store.close()
    rival = store.sqlite
    store.kill()
    before = rival.fingerprint()
    _inspect(store, "of a closed store")
    if rival.fingerprint() != before:
        raise Violation("inspect() changed the database", culprit="inspect")

    store = scene.reopen(store)
    store.keys()
    with kept_in_log(store):
        store.keys()  # A store that buffers writes flushes them to answer.
        _inspect(store, "of a live store")
    inspector = _inspector(store)
    with inspector.sqlite.writing():
        _inspect(store, "during a write", inspector)
    return "inspect() saw every key of a closed, a live and a busy store, and changed nothing"


@Check(
    id="open.converts_rollback_journal",
    claim="A store left with a rollback journal opens in WAL mode with every key.",
    class_="safety",
    engines=SQLITE,
    reopens=SQLITE,
    scenario="Closes a store, switches its file to `journal_mode=DELETE`, then opens it, writes and lists. "
    "The file's header must say WAL.",
    limits="A store that never uses WAL mode fails this check; exempt it if that is your choice.",
    fix="Run `PRAGMA journal_mode=WAL` on every open, outside any transaction, not only for a new file.",
)
def converts_rollback_journal(scene: Scene) -> str:
    store = scene.open()
    store.write(3)
    store.close()
    rival, file = store.sqlite, store.database.file
    store.kill()
    scene.disturb("the file was left in rollback mode", rival.leave_in_rollback_mode)
    scene.require(not is_wal(file), "the file could not be switched to rollback mode")
    store = scene.reopen(store)
    store.write()
    scene.require_stored(store)
    if not is_wal(file):
        raise Violation("a store left with a rollback journal still has one after opening and writing")
    return "the store was converted to WAL mode with every key"


@Check(
    id="open.safe_when_concurrent",
    claim="Two processes can open and write to a new store at the same moment.",
    class_="liveness",
    engines=SQLITE,
    reopens=SQLITE,
    settings=(waiting.LINGER, faults.STATEMENTS),
    scenario="First a rival holds BEGIN IMMEDIATE on the empty file, and leaves `linger` after the opener "
    "meets it. Then the opener is stopped before each statement in turn, while a second process opens and "
    "writes. Both must succeed, and both keys must be stored.",
    limits="Points at which the first opener holds the write lock are passed over: the second can only wait "
    "there. If the store refuses any second process, only the first is judged.",
    fix="Retry the switch to WAL, which ignores the busy timeout. Create the schema with IF NOT EXISTS, or "
    "check and create inside one BEGIN IMMEDIATE.",
)
def safe_when_concurrent(scene: Scene) -> str:
    _open_beside_writer(scene)
    scene.clear()
    shared = _admits_second_process(scene)
    for nth in faults.sweep(scene):
        scene.clear()
        first = _unopened(scene)
        parked = faults.Parked(first, nth, _first_use(first))
        if parked.statement is None:
            break
        if not (first.database.file.exists() and first.sqlite.is_write_locked(patience=0)):
            _overtake(first, parked, shared)
    scene.require(nth > 1, "opening and writing ran no statement")
    return f"opening survived a rival's lock, and a second opener at each of {nth - 1} statements"


def _inspector(store: Store) -> Store:
    inspector = store.scene.start(store.directory)
    inspector.database = store.database
    return inspector


def _inspect(store: Store, what: str, inspector: Store | None = None) -> None:
    inspector = inspector or _inspector(store)
    found = store.as_keys("inspect()", inspector.call("inspect", store.directory))
    inspector.kill()
    lost = [key for key in store.acknowledged if key not in found]
    if lost:
        raise Violation(f"inspect() {what} saw {len(found)} keys and missed {len(lost)}", culprit="inspect")


def _unopened(scene: Scene, beside: Store | None = None) -> Store:
    store = scene.start(beside.directory if beside else None)
    store.database = Database("sqlite", store.directory / str(scene.survey.file))
    store.watch()
    return store


def _first_use(store: Store) -> list[Callable[[], Call]]:
    return [*faults.opening(store), store.start_write]


def _open_beside_writer(scene: Scene) -> None:
    steps: Iterator[Callable[[], Call]] = iter(())

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        nonlocal steps
        store = _unopened(scene)
        store.database.file.parent.mkdir(parents=True, exist_ok=True)
        if not scene.undisturbed:
            store.database.file.touch()
        with store.sqlite.writing(hurry=False):
            steps = iter(_first_use(store))
            yield _first_to_wait(steps)

    call = waiting.beside_brief_rival(attempt, lambda call: call.reply().error is None)
    call.result()
    for start in steps:
        start().result()
    scene.require_stored(call.store)


def _first_to_wait(steps: Iterator[Callable[[], Call]], allowance: float = float("inf")) -> Call:
    """Make calls until one fails, is kept waiting or is the last."""
    for start in steps:
        call = start()
        waiting.until_contact(call, allowance + 2 * call.store.scene.usual_duration(call.operation))
        if not call.done or call.reply().error:
            break
    return call


def _admits_second_process(scene: Scene) -> bool:
    for start in _first_use(_unopened(scene, beside=scene.open())):
        call = start()
        waiting.outwait(call, _SHUT_OUT)
        if not call.done or call.reply().error:
            return False
    return True


def _overtake(first: Store, parked: faults.Parked, shared: bool) -> None:
    scene = first.scene
    second = _unopened(scene, beside=first)
    steps = iter(_first_use(second))
    with scene.disturbance(f"a second process opened the store ahead of {parked.statement}", lambda _: None):
        call = _first_to_wait(steps, _BLOCKED)
        parked.resume()
        if not shared:
            return
        call.result()
        for start in steps:
            start().result()
    second.close()
    second.kill()
    first.acknowledged += second.acknowledged
    scene.require_stored(first)
