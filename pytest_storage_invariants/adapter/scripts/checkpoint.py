"""Checkpoints: that they happen, and that nobody is left believing in one that did not."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ...checks import (
    checkpoint_errors_surface,
    checkpoint_never_silently_noops,
    checkpoint_outlasts_short_readers,
    checkpoint_refusal_is_not_fatal,
)
from ...checks.checkpoint_never_silently_noops import REFUSALS
from ...checks.checkpoint_refusal_is_not_fatal import WRITES
from ...core.abilities import Ability
from ...core.endings import Inconclusive, NotApplicable, Violation
from ...core.faults import FailingDisk, Reader, Writer
from ...core.history import Operation
from ...core.wording import first_line, listed
from ..judge import checkers
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import ways_to_write
from ..session.session import Call
from ..session.store import Store


@script(checkpoint_never_silently_noops.CHECK)
def never_silently_noops(scene: Scene) -> str:
    store = scene.open()
    quiet = [_undisturbed_checkpoint(scene, store) for _ in range(scene.count(REFUSALS) + 1)]
    defeated = []
    with _backlog_and_rival(scene, store) as completed:
        for _ in range(scene.count(REFUSALS)):
            defeated.append(_counted_checkpoint(scene, store))
            scene.require(not completed(), "the rival did not defeat the checkpoint")
            if signals := checkers.new_signals(scene.history, quiet, defeated):
                break
        evidence = _engine_answer(scene, store)
        scene.judge(checkers.silent_skip(scene.history, quiet, defeated, evidence))
    return f"a defeated checkpoint ({evidence}) {listed(sorted(signals))}"


@script(checkpoint_outlasts_short_readers.CHECK)
def outlasts_short_readers(scene: Scene) -> str:
    store = scene.open()
    with _backlog(scene, store) as completed:
        store.call("checkpoint")
        scene.require_use(completed(), "checkpoint() does not complete even with no rival")
    sqlite = store.sqlite
    before = sqlite.log()

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        nonlocal before
        with scene.inject(Reader(hurry=False), store):
            with store.session.hurried():
                store.offer_writes()
            before = sqlite.log()
            scene.require(before.backlog, "no write got into the log beside the reader")
            store.watch()
            yield store.start("checkpoint")

    with sqlite.attached():
        call, met = waiting.beside_brief_rival(scene, attempt, lambda _call: sqlite.log().has_copied(before))
        if not sqlite.log().has_copied(before):
            gave_up = f"checkpoint() gave up at once on a reader that was about to leave ({sqlite.log()})"
            scene.fail(gave_up, call.operation)
    scene.require(met, "checkpoint() never met the rival's lock")
    return "the checkpoint waited for the reader and completed"


@script(checkpoint_refusal_is_not_fatal.CHECK)
def refusal_is_not_fatal(scene: Scene) -> str:
    store, most = scene.open(), scene.count(WRITES)
    ways = [way for way in ways_to_write(scene) if runs_checkpoint(store, way.on(store), most)]
    if not ways:
        raise NotApplicable(f"{most} writes ran no checkpoint")
    for way in ways:
        with scene.inject(Writer(), store):
            for written in range(1, most + 4):
                waiting.promptly(scene, store, way.on(store)).result()
                if written >= 3 and store.activity().refusal:
                    break
            refusal = store.activity().refusal
            scene.require_use(refusal, f"DuckDB refused no checkpoint of {way.label} beside the rival")
    scene.expect_stored(store)
    return "writes went on and were stored while DuckDB refused their checkpoints"


@script(checkpoint_errors_surface.CHECK)
def errors_surface(scene: Scene) -> str:
    outcomes = set()
    for fault in (FailingDisk(), FailingDisk(full=True)):
        store = scene.start_over()
        with _backlog(scene, store):
            quiet = store.start("checkpoint")
            quiet.result()
        with _backlog(scene, store), scene.inject(fault, store) as injection:
            failed = store.start("checkpoint").finish()
            scene.require_use(injection.fired, "checkpoint() wrote nothing, so the disk error never fired")
            scene.judge(checkers.hidden_disk_error(quiet.operation, failed, store.activity().error))
        outcomes.add("raised" if failed.outcome == "refused" else "logged with the engine's text")
    return f"the disk error was {' or '.join(sorted(outcomes))}"


def runs_checkpoint(store: Store, write: Callable[[], Call], most: int) -> bool:
    """Whether a checkpoint goes with one of the next writes."""
    store.watch()
    for _ in range(most):
        write().result()
        if store.activity().checkpoint:
            return True
    return False


def _undisturbed_checkpoint(scene: Scene, store: Store) -> Operation:
    with _backlog(scene, store) as completed:
        store.watch()
        checkpoint = _counted_checkpoint(scene, store)
        if checkpoint.outcome == "refused":
            reason = f"an undisturbed checkpoint() raised {first_line(checkpoint.error)}"
            raise Violation(reason, checkpoint.traceback, culprit=checkpoint)
        if completed():
            return checkpoint
        on_sqlite = store.database.engine == "sqlite"
        if scene.has_other_databases:
            scene.require_use(on_sqlite and store.activity().checkpoint, "checkpoint() leaves it alone")
        state = f" ({store.sqlite.log()})" if on_sqlite else ""
        raise Violation(f"an undisturbed checkpoint() did not complete{state}", culprit=checkpoint)


def _counted_checkpoint(scene: Scene, store: Store) -> Operation:
    """Checkpoint, with the application's count of skips read into the history before and after."""

    def count_skips() -> None:
        count = store.call("skipped_checkpoints") if scene.can("skipped_checkpoints") else 0
        if not isinstance(count, int):
            raise Inconclusive(f"skipped_checkpoints() must return an int, and returned {count!r}")

    count_skips()
    checkpoint = store.start("checkpoint").finish()
    count_skips()
    return checkpoint


@contextlib.contextmanager
def _backlog(scene: Scene, store: Store) -> Iterator[Callable[[], bool]]:
    """Leave a checkpoint something to do. Gives a function that says whether it has been done."""
    if store.database.engine == "duckdb":
        store.write(3)
        with store.duckdb.logged_rows() as checkpointed:
            yield checkpointed
        return
    sqlite = store.sqlite
    with sqlite.attached():
        store.write(3)
        if not sqlite.log().backlog:  # Each write checkpoints, unless a reader stops it.
            with scene.inject(Reader(), store):
                store.offer_writes(1)
        before = sqlite.log()
        scene.require(before.backlog, "the writes left nothing in the log to checkpoint")
        yield lambda: sqlite.log().has_copied(before)


@contextlib.contextmanager
def _backlog_and_rival(scene: Scene, store: Store) -> Iterator[Callable[[], bool]]:
    if store.database.engine == "duckdb":
        with _backlog(scene, store) as completed, scene.inject(Writer(), store):
            yield completed
        return
    with scene.inject(Reader(), store):
        store.offer_writes()
        before = store.sqlite.log()
        store.watch()
        yield lambda: store.sqlite.log().has_copied(before)


def _engine_answer(scene: Scene, store: Store) -> str:
    activity = store.activity()
    if not scene.allows(Ability.SEE_STATEMENTS):  # Its kind of checkpoint is unknown, and cannot be repeated.
        return str(store.sqlite.log())
    if store.database.engine == "sqlite":
        return store.sqlite.repeat_checkpoint(activity.checkpoint)
    return first_line(activity.refusal, 130) or "fresh rows stayed unstored"
