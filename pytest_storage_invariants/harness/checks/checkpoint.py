"""Checkpoints: that they happen, and that nobody is left believing in one that did not."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from .. import faults, waiting
from ..calls import Call
from ..check import DUCKDB, SQLITE, Check, Setting
from ..findings import Inconclusive, NotApplicable, Violation, first_line
from ..scene import Scene
from ..store import Store

_DISK_TEXTS = ("disk I/O error", "disk is full", "File too large")


@Check(
    id="checkpoint.never_silently_noops",
    claim="A checkpoint that a rival defeats is reported, and an undisturbed one really completes.",
    class_="safety",
    needs=("checkpoint",),
    needs_wal=True,
    in_memory=DUCKDB,
    scenario="Checkpoints twice undisturbed, then once beside a rival: on SQLite a reader pinned before the "
    "writes, on DuckDB an uncommitted CREATE TABLE begun after them. A report is raising, returning False, "
    "logging at WARNING or above, or a rise in `skipped_checkpoints()`. A kind of report that the second "
    "undisturbed checkpoint also gave does not count.",
    limits="Complete means that every frame is copied, whether or not the log is truncated. Only the "
    "standard `logging` module is heard. One that waits for the rival for ever fails at the timeout.",
    fix="On SQLite, read the row that `PRAGMA wal_checkpoint` answers, and warn unless busy is 0 and "
    "checkpointed equals log. On DuckDB, count or log the refusal that you catch.",
)
def never_silently_noops(scene: Scene) -> str:
    store = scene.open()
    for _ in range(2):  # The first may warn of something once.
        with _backlog(store) as completed:
            call, noise = _checkpoint_and_listen(store)
            if call.reply().error:
                raise Violation(f"an undisturbed checkpoint() raised {first_line(call.reply().error or '')}")
            if not completed():
                raise Violation(
                    f"an undisturbed checkpoint() did not complete{_log_state(store)}", culprit="checkpoint"
                )
    with _backlog_and_rival(store) as completed:
        call, signals = _checkpoint_and_listen(store)
        scene.require(not completed(), "the rival did not defeat the checkpoint")
        evidence = _refusal(store)
        if not signals - noise:
            said = f"only {_and(signals)}, as it does when it completes" if signals else "reported nothing"
            raise Violation(
                scene.in_context(f"checkpoint() did not complete ({evidence}) and {said}"),
                culprit="checkpoint",
            )
    return f"a defeated checkpoint ({evidence}) {_and(signals - noise)}"


@Check(
    id="checkpoint.outlasts_short_readers",
    claim="A reader that leaves shortly after a checkpoint met it does not defeat the checkpoint.",
    class_="liveness",
    engines=SQLITE,
    needs=("checkpoint",),
    needs_wal=True,
    settings=(waiting.LINGER,),
    scenario="Pins a reader, writes, and starts the checkpoint. Once an attempt has met the reader, the "
    "reader stays for `linger` and leaves. Every frame must be copied when the call ends.",
    limits="It shows patience for `linger`, not for the longest reader that you have.",
    fix="Use FULL, RESTART or TRUNCATE with a busy timeout, or retry a PASSIVE checkpoint briefly.",
)
def outlasts_short_readers(scene: Scene) -> str:
    store = scene.open()
    with _backlog(store) as completed:
        store.call("checkpoint")
        scene.require(completed(), "checkpoint() does not complete even with no rival")
    rival = store.sqlite
    before = rival.log()

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        nonlocal before
        with rival.reading(hurry=False):
            with rival.hurried():
                store.offer_writes()
            before = rival.log()
            store.watch()
            yield store.start("checkpoint")

    with rival.attached():
        waiting.beside_brief_rival(attempt, lambda _call: rival.log().has_copied(before))
        if not rival.log().has_copied(before):
            raise Violation(
                f"checkpoint() gave up at once on a reader that was about to leave ({rival.log()})",
                culprit="checkpoint",
            )
    return "the checkpoint waited for the reader and completed"


@Check(
    id="checkpoint.refusal_is_not_fatal",
    claim="Writes neither fail nor stall when DuckDB refuses the checkpoint that goes with them.",
    class_="liveness",
    engines=DUCKDB,
    in_memory=DUCKDB,
    settings=(
        Setting("writes", "count", 20, "the most writes from one checkpoint to the next", 1),
        waiting.STALL,
    ),
    scenario="Writes until a write checkpoints. Then a sibling connection holds an uncommitted CREATE TABLE, "
    "and writing goes on until DuckDB has refused a checkpoint. Every key must be stored.",
    limits="It does not fit an adapter whose `write` never checkpoints.",
    fix="Catch the TransactionException that says `Cannot CHECKPOINT`, count it and go on; the next "
    "checkpoint reclaims. FORCE CHECKPOINT waits for the other transaction, so it is no way out.",
)
def refusal_is_not_fatal(scene: Scene) -> str:
    store = scene.open()
    if not write_checkpoints(store, scene.count("writes")):
        raise NotApplicable(f"{scene.count('writes')} writes ran no checkpoint")
    with store.duckdb.writing():
        for written in range(1, scene.count("writes") + 4):
            waiting.promptly(store.start_write()).result()
            if written >= 3 and store.activity().refusals:
                break
        refusals = store.activity().refusals
        scene.require(refusals, "DuckDB refused no checkpoint beside the rival")
    scene.require_stored(store)
    return "writes went on and were stored while DuckDB refused their checkpoints"


@Check(
    id="checkpoint.errors_surface",
    claim="A disk error in a checkpoint raises, or is logged with the engine's text.",
    class_="safety",
    needs=("checkpoint",),
    needs_wal=True,
    scenario="Leaves work in the log, makes every write to a file fail, and checkpoints. The call must "
    "raise, or log at WARNING or above a record that holds the engine's message.",
    limits="Returning False or counting a skip is not enough here: that is what a harmless refusal does.",
    fix="Catch only the refusal that you expect, and let any other error through, or log it with its text.",
)
def errors_surface(scene: Scene) -> str:
    store = scene.open()
    with _backlog(store):
        store.call("checkpoint")
    with _backlog(store), faults.full_disk(store):
        reply = store.start("checkpoint").reply()
        activity = store.activity()
        scene.require(activity.disk_faults, "checkpoint() wrote nothing, so the disk error never fired")
        if reply.error:
            return "the disk error was raised"
        if any(text in warning for warning in reply.warnings for text in _DISK_TEXTS):
            return "the disk error was logged with the engine's text"
        said = f"logged only {first_line(reply.warnings[0])!r}" if reply.warnings else "logged nothing"
        error = first_line(activity.error) or "a failed write"
        raise Violation(
            scene.in_context(f"checkpoint() met {error}, but returned and {said}"), culprit="checkpoint"
        )


def write_checkpoints(store: Store, most: int) -> bool:
    """Whether a checkpoint goes with one of the next writes."""
    store.watch()
    for _ in range(most):
        store.write()
        if store.activity().checkpoints:
            return True
    return False


@contextlib.contextmanager
def _backlog(store: Store) -> Iterator[Callable[[], bool]]:
    """Leave a checkpoint something to do. Gives a function that says whether it has been done."""
    if store.database.engine == "duckdb":
        store.write(3)
        with store.duckdb.logged_rows() as checkpointed:
            yield checkpointed
        return
    rival = store.sqlite
    with rival.attached():
        store.write(3)
        if not rival.log().backlog:  # Each write checkpoints, unless a reader stops it.
            with rival.reading():
                store.offer_writes(1)
        before = rival.log()
        if not before.backlog:
            raise Inconclusive("the writes left nothing in the log to checkpoint")
        yield lambda: rival.log().has_copied(before)


@contextlib.contextmanager
def _backlog_and_rival(store: Store) -> Iterator[Callable[[], bool]]:
    if store.database.engine == "duckdb":
        with _backlog(store) as completed, store.duckdb.writing():
            yield completed
        return
    rival = store.sqlite
    with rival.reading():
        store.offer_writes()
        before = rival.log()
        store.watch()
        yield lambda: rival.log().has_copied(before)


def _checkpoint_and_listen(store: Store) -> tuple[Call, set[str]]:
    def skips() -> int:
        count = store.call("skipped_checkpoints") if store.scene.can("skipped_checkpoints") else 0
        if not isinstance(count, int):
            raise Inconclusive(f"skipped_checkpoints() must return an int, and returned {count!r}")
        return count

    before = skips()
    call = store.start("checkpoint")
    reply = call.reply()
    heard = {
        "raised": reply.error is not None,
        "returned False": reply.value is False,
        "logged a warning": bool(reply.warnings),
        "counted a skip": skips() > before,
    }
    return call, {signal for signal, fired in heard.items() if fired}


def _refusal(store: Store) -> str:
    activity = store.activity()
    if store.database.engine == "sqlite":
        return store.sqlite.repeat_checkpoint(activity.checkpoint_sql)
    return first_line(activity.error, 130) or "fresh rows stayed unstored"


def _log_state(store: Store) -> str:
    return f" ({store.sqlite.log()})" if store.database.engine == "sqlite" else ""


def _and(signals: set[str]) -> str:
    return " and ".join(sorted(signals))
