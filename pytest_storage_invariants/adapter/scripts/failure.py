"""The state that a failed write leaves."""

from __future__ import annotations

import collections
from collections.abc import Callable

from ...checks import failure_leaves_nothing_behind
from ...core.abilities import Ability
from ...core.endings import Refused
from ...core.faults import FailingCheckpoint, FailingCommit, FailingStatement, FailingSync, Fault
from ...core.history import Operation
from ...core.wording import first_line
from ..judge import checkers
from ..judge.checkers import Anomaly
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Way, changes_to_fail, fail_each_sync, sweep, ways_to_write
from .write import lasting_faults, require_met


@script(failure_leaves_nothing_behind.CHECK)
def leaves_nothing_behind(scene: Scene) -> str:
    failures = _Failures(scene)
    for way in ways_to_write(scene):
        failed = failures.at_each(FailingStatement, way)
        scene.require(failed, f"{way.label} ran no statement that the harness could fail")
        if scene.target.engine == "sqlite" and scene.allows(Ability.SEE_STATEMENTS):
            failures.at_each(FailingCommit, way)
        for change in changes_to_fail(scene, scene.open, way):
            failures.fail_and_recover(change, way)
        for fault in lasting_faults(scene):
            met = failures.fail_and_recover(fault, way)
            require_met(scene, met, fault, failures.latest, failures.own_file)
        if scene.target.file:
            fail_each_sync(scene, way, failures.fail_and_recover)
    if scene.target.engine == "duckdb" and scene.target.file and scene.allows(Ability.CONNECT):
        _fail_checkpoints(scene, failures)
    if scene.survey.durable:
        scene.expect_stored(failures.store, failures.excused)
    counts = failures.counts
    untested = f"; {counts['outlasted']} more outlasted `lock_for`" if counts["outlasted"] else ""
    return f"the store recovered from {counts['failed']} failed writes{untested}"


def _fail_checkpoints(scene: Scene, failures: _Failures) -> None:
    """A checkpoint that fails invalidates DuckDB. A write need not have one."""
    for way in ways_to_write(scene):
        failures.fail_and_recover(FailingCheckpoint(), way)
    if scene.can("checkpoint"):
        with failures.store.duckdb.logged_rows():
            pass
        checkpoint = Way("checkpoint()", lambda store: store.start("checkpoint"))
        if not failures.fail_and_recover(FailingCheckpoint(), checkpoint):
            scene.unreached.append("a failed checkpoint(), as it wrote nothing")


class _Failures:
    """One store, put through one failed write after another."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.store = scene.open()
        self.latest = self.store.keys()  # A store that buffers flushes here, ahead of the faults.
        self.own_file = False
        self.excused: set[str] = set()
        """The keys of the failed writes. Whether a swallowed error lost them is another check's claim."""
        self.counts: collections.Counter[str] = collections.Counter()

    def at_each(self, fault: Callable[[int], Fault], way: Way) -> int:
        """Fail a write at each step in turn, and give the number of steps."""
        return next(nth - 1 for nth in sweep(self._scene) if not self.fail_and_recover(fault(nth), way))

    def fail_and_recover(self, fault: Fault, way: Way) -> bool:
        """True if the write met the fault."""
        scene, store = self._scene, self.store
        scene.history.start_round()
        call, fired, outlasted = waiting.write_under(scene, store, fault, way.start)
        self.latest = write = call.finish()
        activity = store.activity()
        self.own_file = bool(activity.disk_faults)
        self.excused.update(write.keys)
        self._expect_unlocked(
            write, f"the write lock was still held ({first_line(activity.error or write.error)})"
        )
        self._write_again(write)
        listing = self.store.keys()
        scene.expect_none(checkers.half_batch(write, listing))
        next_write = scene.history.latest("write")
        if next_write.keys[0] not in listing.result:
            lost = f"the next write() returned but lost {next_write.keys[0]}, which had been acknowledged"
            scene.expect_none([Anomaly(lost, write, harm="data")])
        self._expect_unlocked(write, "the next write() joined a transaction that had been left open")
        scene.expect_consistent(self.store)
        # A cursor that is closed before its last row drops the engine's error, so that no observer sees it.
        met = fired or (
            not isinstance(fault, FailingStatement | FailingCommit | FailingSync)
            and not set(listing.result).issuperset(write.keys)
        )
        if met:
            self.counts["outlasted" if outlasted and write.outcome == "ok" else "failed"] += 1
        return met

    def _expect_unlocked(self, write: Operation, otherwise: str) -> None:
        if self.store.database.engine == "sqlite" and self.store.sqlite.is_write_locked():
            self._scene.expect_none([Anomaly(otherwise, write)])

    def _write_again(self, failed: Operation) -> None:
        try:
            self.store.start_write().result("the next write()")
        except Refused as refusal:
            if not (failed.outcome == "refused" and self._is_invalidated(refusal)):
                refusal.where = failed.where or refusal.where
                raise
            self.store = self._scene.reopen(self.store)
            self.store.write()

    def _is_invalidated(self, refusal: Refused) -> bool:
        store = self.store
        if not (store.activity().invalidated and store.database.path):
            return False
        if self._scene.allows(Ability.SEE_STATEMENTS) or "invalidated" in refusal.error:
            return True
        # Not every disk error invalidates DuckDB. After one that does, it refuses reads too.
        return store.start("keys").finish().outcome == "refused"
