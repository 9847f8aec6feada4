"""Carries out a fault on an adapter's store."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ...core import faults
from ...core.endings import Gone, TracingRefused
from ...system.engines.database import Database
from ...system.engines.files import is_wal
from ...system.process.remote import if_connected
from ..power.model import State
from ..session.store import Store

HasFired = Callable[[], object]
"""Says whether the application has met a fault so far. It is asked before the fault is undone."""

DAMAGE_MARK = "DAMAGED BY STORAGE INVARIANTS"
"""What damage consists of, so that the damaged file can be recognised wherever it is moved."""

_DUCKDB_HEADERS = 3 * 4096
_DUCKDB_BLOCK = 2**18
_ROOM_FOR_A_COMMIT = 2**16


def apply(fault: faults.Fault, store: Store, undo: ExitStack) -> HasFired:
    """Bring a fault about, and put its undoing on the stack. May raise TracingRefused."""
    view = store.session.view
    match fault:
        case faults.Reader() | faults.Writer():
            return _hold(fault, store, undo)
        case faults.Locked():
            undo.enter_context(store.engine.locked())
            store.watch()
            undo.enter_context(store.session.hurried())
        case faults.ParkedJob():
            store.watch()
            undo.callback(store.job.release)
        case faults.FailingStatement() | faults.FailingCommit() | faults.FailingSync():
            return _fail_one_step(fault, store, undo)
        case faults.FailingChange():
            store.sqlite.add_triggers(fault)
            store.watch()
            undo.callback(_drop_trigger, store)
            # The error is not seen from outside, so only a call that raises shows that it was met.
            return lambda: store.session.history.operations[-1].outcome == "refused"
        case faults.FailingDisk() | faults.FailingCheckpoint():
            _fail_disk(fault, store, undo)
            # A failed write to another file, such as the application's log, does not count.
            return lambda: store.activity().disk_error
        case faults.Stop():
            undo.enter_context(view.armed(fault.purpose, fault.nth))
            return lambda: view.stop
        case faults.Kill():
            store.kill()
        case faults.TornCommit():
            _tear(fault, store)
            return lambda: not store.session.process.connected
        case faults.Cut():
            store.recording.restore(State(fault.position, fault.dropped))
        case faults.StaleLog():
            if store.database.engine == "sqlite" and not is_wal(store.database.file):
                store.sqlite.leave_hot_journal()
            return store.engine.has_backlog
        case faults.RollbackJournal():
            store.sqlite.leave_in_rollback_mode()
            return lambda: not is_wal(store.database.file)
        case faults.Damage():
            _damage(fault, store)
            return lambda: DAMAGE_MARK.encode() in damaged_file(fault, store.database).read_bytes()
        case faults.SecondCaller():  # The script makes its calls.
            pass
        case _:
            raise TypeError(f"{fault} cannot be applied to an adapter")
    return lambda: True


def stand_in(fault: faults.Fault, store: Store) -> None:
    """Do what the control run needs in place of a fault. For most faults that is nothing."""
    match fault:
        case faults.ParkedJob():
            store.job.finish()
        case faults.Kill():
            store.close()
        case faults.TornCommit():
            store.start_write(fault.key_length).finish()
            store.close()
        case faults.Cut():
            store.recording.restore(State(len(store.recording.record.entries)))


def damaged_file(damage: faults.Damage, database: Database) -> Path:
    return database.log if damage.part == "log" else database.file


def _hold(rival: faults.Reader | faults.Writer, store: Store, undo: ExitStack) -> HasFired:
    on_sqlite = store.database.engine == "sqlite"
    if isinstance(rival, faults.Reader):
        undo.enter_context(store.engine.snapshot_held())
    elif on_sqlite:
        undo.enter_context(store.sqlite.write_held(rival.mode, rival.commit))
    else:
        undo.enter_context(store.duckdb.write_held())
    store.watch()
    if rival.hurry and on_sqlite:
        undo.enter_context(store.session.hurried())
    return lambda: not rival.must_block or (seen := store.activity()).refusal or seen.inside


def _fail_one_step(
    fault: faults.FailingStatement | faults.FailingCommit | faults.FailingSync, store: Store, undo: ExitStack
) -> HasFired:
    view = store.session.view
    if isinstance(fault, faults.FailingSync):
        armed = store.session.trace().armed("fail sync", fault.nth)
    elif isinstance(fault, faults.FailingCommit):
        armed = view.armed("fail commit", fault.nth)
    else:
        armed = view.armed("fail row" if fault.counts_rows else "fail statement", fault.nth)
    store.watch()
    undo.enter_context(armed)
    return lambda: store.activity().injected


def _drop_trigger(store: Store) -> None:
    """If the application has kept the write lock, the trigger stays until its process has ended."""
    if not store.sqlite.drop_failing_trigger():
        store.session.after_kill.append(store.sqlite.drop_failing_trigger)


def _fail_disk(fault: faults.FailingDisk | faults.FailingCheckpoint, store: Store, undo: ExitStack) -> None:
    """Through the tracer, or else through a limit on the size of the files that the process writes."""
    session, size, full = store.session, 0, False
    if isinstance(fault, faults.FailingCheckpoint):
        log = store.database.log
        size = (log.stat().st_size if log.exists() else 0) + _ROOM_FOR_A_COMMIT
    else:
        full = fault.full
        if fault.from_kernel or session.view.holds_writes:
            with contextlib.suppress(TracingRefused):
                tracer = session.trace()
                store.watch()
                tracer.monitor.fail_disk(errno.ENOSPC if full else errno.EIO)
                undo.callback(if_connected, tracer.monitor.fail_disk, 0)
                return
    store.watch()
    session.control.limit_files(size, full)
    undo.callback(if_connected, session.control.limit_files, None)


def _tear(fault: faults.TornCommit, store: Store) -> None:
    session, view = store.session, store.session.view
    if view.holds_writes:
        store.watch()
        with view.armed("tear", fault.offset):
            store.start_write(fault.key_length).wait(until=lambda: view.stop)
            if view.stop:
                store.kill()
        return
    session.control.chores.die_at_file_size_limit()
    session.control.limit_files(fault.offset)
    with contextlib.suppress(Gone):
        store.start_write(fault.key_length).finish()
        session.control.limit_files(None)


def _damage(damage: faults.Damage, store: Store) -> None:
    if damage.part == "schema":
        store.sqlite.add_unreadable_view(DAMAGE_MARK)
        return
    path = damaged_file(damage, store.database)
    size = path.stat().st_size
    if damage.part == "header":
        offsets = range(1)
    elif damage.part == "log":
        # DuckDB's log has a header that ends in two bytes of 255. This hits the first entry's checksum.
        offsets = range(path.read_bytes().index(b"\xff\xff") + 2 + 8, size)[:1]
    elif store.database.engine == "sqlite":
        offsets = range(100, 101)  # The root of the schema's tree.
    else:
        offsets = range(_DUCKDB_HEADERS + 8, size, _DUCKDB_BLOCK)
    with path.open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(DAMAGE_MARK.encode())
