"""What an acknowledgement is worth, through a crash or an error."""

from __future__ import annotations

from ...checks import write_errors_surface, write_survives_crash
from ...core.endings import Violation
from ...core.faults import FailingDisk, FailingSync, Fault, Kill, Reader, Stop, TornCommit, Writer
from ...core.history import Operation
from ..judge import checkers
from ..scene import tearing, waiting
from ..scene.discovery import Target
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Stopped, Way, fail_each_sync, sweep, ways_to_write
from ..session.store import Store


@script(write_survives_crash.CHECK)
def survives_crash(scene: Scene) -> str:
    if not scene.survey.durable:
        lost = "acknowledged keys are gone after reopening, even when the store was closed cleanly"
        raise Violation(lost, where=next(call.where for call in scene.survey.calls if call.keys), harm="data")
    store = scene.start().open()
    kills = 0
    for way in ways_to_write(scene):
        for nth in sweep(scene):
            stopped = Stopped(scene, store, Stop(nth), way.calls(store))
            stopped.crash()
            kills += 1
            store = reopen_sound(scene, store, stopped.call.operation)
            if not stopped.fired:
                break
        scene.require(nth > 1, f"{way.label} ran no statement before which the harness could kill it")
    for count in (2, 3):  # A process's first write may be the only one that it commits at once.
        store.write(count)
        scene.strike(Kill(f"after {count} writes had returned"), store)
        kills += 1
        store = reopen_sound(scene, store)
    for target in scene.survey.targets:
        if target.engine == "sqlite" and target.file and not target.wal:
            kills += _tear_commits(scene, target)
    return f"the store came through {kills} kills with every acknowledged key"


@script(write_errors_surface.CHECK)
def errors_surface(scene: Scene) -> str:
    outcomes = set()

    def attempt(fault: Fault, way: Way) -> bool:
        store = scene.start_over()
        store.keys()  # A store that buffers flushes here, ahead of the fault.
        call, fired, outlasted = waiting.write_under(scene, store, fault, way.start)
        write, activity = call.finish(), store.activity()
        if isinstance(fault, FailingSync) and not fired:
            return False
        if write.outcome == "ok" or scene.survey.can_verify:
            store = scene.reopen(store)
            scene.expect_none(checkers.swallowed_error(write, store.keys(), activity.error))
            scene.expect_consistent(store)
        if outlasted and write.outcome == "ok":
            scene.unreached.append(f"{way.label} giving up, as it was still waiting after `lock_for`")
        require_met(scene, fired, fault, write, bool(activity.disk_faults))
        outcomes.add("raised" if write.outcome == "refused" else "was stored")
        return True

    for way in ways_to_write(scene):
        for fault in lasting_faults(scene):
            attempt(fault, way)
        fail_each_sync(scene, way, attempt)
    return f"under each fault the write {' or '.join(sorted(outcomes))}"


def lasting_faults(scene: Scene) -> list[Fault]:
    """The conditions under which this database cannot commit at all."""
    target = scene.target
    faults: list[Fault] = [FailingDisk(), FailingDisk(full=True, from_kernel=True)] if target.file else []
    if target.engine == "sqlite":
        faults += [Writer(must_block=True), *([] if target.wal else [Reader(must_block=True)])]
    return faults


def require_met(scene: Scene, met: bool, fault: Fault, write: Operation, failed_other_file: bool) -> None:
    """A write must have met its fault, unless there is a known cause why it could not."""
    if met:
        return
    if failed_other_file and write.outcome == "refused":
        scene.unreached.append(f"{fault.kind} in the database, as {write.label} failed at another file first")
    elif scene.has_other_databases and isinstance(fault, Reader | Writer):
        scene.unreached.append(f"{fault.kind} in {scene.target.name}, which {write.label} does not change")
    else:
        scene.require(False, f"{write.label} never met {fault.kind}")


def reopen_sound(scene: Scene, crashed: Store, in_flight: Operation | None = None) -> Store:
    """Open a killed store in a fresh process, and expect every acknowledged key and no damage."""
    store = scene.successor(crashed).open()
    listing = store.keys()
    scene.expect_none(checkers.lost_keys(scene.history, listing))
    if in_flight:
        scene.expect_none(checkers.half_batch(in_flight, listing))
    scene.expect_sound(store)
    scene.expect_consistent(store)
    scene.history.start_round()
    return store


def _tear_commits(scene: Scene, target: Target) -> int:
    """Kill one commit at several of its pages, each time in a new store. Gives the number of kills."""
    commit = tearing.find_commit(scene, target)
    kills, torn, journalled = 0, False, False
    for cut in reversed(commit.cuts):
        store = scene.start_over().seen_at(target.locate)
        for _ in range(commit.earlier_writes):
            store.start_write(commit.key_length).result()
        database = store.database
        before = database.file.read_bytes()
        if scene.strike(TornCommit(cut, commit.key_length), store).fired:
            kills += 1
            torn |= database.file.read_bytes() != before
            journalled |= database.sidecar("-journal").exists()
            reopen_sound(scene, store)
    if not torn:
        cause = (
            "none changed two of its pages" if not commit.cuts else "no write to its pages could be stopped"
        )
        advice = "have write() commit to it before it returns, or name another `database`"
        untorn = f"no commit to {target.name} could be torn, as {cause}; {advice}"
        scene.require(journalled or scene.has_other_databases, untorn)
        scene.unreached.append(f"a torn commit in {target.name}, as each kill came before its first page")
    return kills
