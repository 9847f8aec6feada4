"""Whether one write's changes, in whatever tables, are made all together."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .. import differences, waiting
from ..check import BOTH, Check
from ..checkers import Anomaly
from ..faults.crashes import Stop
from ..faults.errors import FailingStatement
from ..history import Operation
from ..saved import Saved
from ..scene import Scene
from ..settings import BATCH, LOCK_FOR, STATEMENTS
from ..snapshots import Snapshot, snapshot_and_close
from ..stepping import Stopped, Way, sweep, ways_to_write
from ..store import Store
from ..survey import numbered_keys
from ..wording import listed

_MOST_REFERENCES = 7
"""A column that is random among few values agrees by chance in two references, but hardly in so many."""
_FIRST_KEY = 5000


@Check(
    id="write.is_atomic",
    claim="Failed or killed at any step, a write leaves all of its changes to the tables or none.",
    class_="safety",
    reopens=BOTH,
    whole_store=True,
    settings=(BATCH, STATEMENTS, LOCK_FOR),
    scenario="Makes the same `write`, and the same `write_many`, on copies of one store: killed before each "
    "statement in turn, and failed at each change in turn. After a reopening, the harness reads the tables "
    "and compares them with copies that had no write and an undisturbed one. Values that differ between such "
    "copies, like times and random ids, are not compared. Nor are tables that the write leaves as they were.",
    limits="Some stores commit a write in steps on purpose. The verdict names the tables, so that you can "
    "judge. A step whose only change is to a time or a random value is not seen, and nor are other files.",
    fix="Put every statement of the write in one transaction, and roll it back on any error.",
)
def is_atomic(scene: Scene) -> str:
    copies = _Copies(scene)
    tables: set[str] = set()
    for way in ways_to_write(scene):
        for trials, ending in ((_kills, Store.kill), (_failures, Store.close)):
            references = _References(copies, way, ending)
            for write, found in trials(scene, copies, way):
                scene.judge(references.half_done(write, found))
            scene.require(references.tables, f"an undisturbed {way.label} changes no table that can be read")
            tables |= references.tables
    return f"each write changed {listed(sorted(tables))} wholly or not at all"


class _Copies:
    """Puts one directory back as it was, again and again."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        store = scene.open()
        store.write(2)
        store.close()
        store.kill()
        self._saved = Saved(scene, store)
        self.untouched: dict[Callable[[Store], None], list[Snapshot]] = {Store.kill: [], Store.close: []}
        """Snapshots with no write, for each way of ending the process."""

    def open(self) -> Store:
        """The store as it was, in a process whose keys are the same each time."""
        store = self._saved.start().open()
        store.new_keys = numbered_keys(_FIRST_KEY)
        store.keys()  # A lazy application connects here.
        store.watch()
        return store

    def read(self, ended: Store) -> Snapshot:
        store = self.scene.successor(ended).open()
        store.keys()
        self.scene.expect_consistent(store)
        return snapshot_and_close(self.scene, store)


class _References:
    """Snapshots with no write and with an undisturbed one. More are taken only to explain a difference."""

    def __init__(self, copies: _Copies, way: Way, ending: Callable[[Store], None]) -> None:
        self._copies = copies
        self._way = way
        self._ending = ending
        self._untouched = copies.untouched[ending]
        self._written: list[Snapshot] = []
        self._take()

    @property
    def tables(self) -> set[str]:
        return set(differences.progress(self._written[0], self._untouched, self._written))

    def half_done(self, write: Operation, found: Snapshot) -> Iterator[Anomaly]:
        if not self._is_half_done(write, found):
            return
        with self._copies.scene.history.aside():
            while len(self._written) < _MOST_REFERENCES and self._is_half_done(write, found):
                self._take()
        if states := self._is_half_done(write, found):
            wording = {"all": "changed {}", "part": "changed {} in part", "none": "did not change {}"}
            parts = [
                text.format(listed(tables))
                for state, text in wording.items()
                if (tables := [table for table in states if states[table] == state])
            ]
            yield Anomaly(f"{write.label} was half done: it {', but '.join(parts)}", write)

    def _is_half_done(self, write: Operation, found: Snapshot) -> dict[str, differences.Progress]:
        """The state of each table, or nothing if they all agree."""
        states = differences.progress(found, self._untouched, self._written)
        if write.outcome == "ok":  # It may have tried again, and so have drawn other numbers from a sequence.
            counts, whole = differences.row_counts(found), differences.row_counts(self._written[0])
            for table, state in states.items():
                if state == "part" and counts.get(table) == whole.get(table):
                    states[table] = "all"
        return {} if set(states.values()) in (set(), {"all"}, {"none"}) else states

    def _take(self) -> None:
        if len(self._untouched) <= len(self._written) or self._written:
            self._untouched.append(self._snapshot(write=False))
        self._written.append(self._snapshot(write=True))

    def _snapshot(self, write: bool) -> Snapshot:
        store = self._copies.open()
        if write:
            self._way.start(store).result()
            waiting.until_queue_drains(store.session, lambda: False, patient=True)
        self._ending(store)
        return self._copies.read(store)


def _kills(scene: Scene, copies: _Copies, way: Way) -> Iterator[tuple[Operation, Snapshot]]:
    for nth in sweep(scene):
        store = copies.open()
        stopped = Stopped(scene, store, Stop(nth), [way.on(store)])
        if not stopped.fired:
            break
        stopped.crash()
        yield stopped.call.operation, copies.read(store)
    scene.require(nth > 1, f"{way.label} ran no statement before which the harness could kill it")


def _failures(scene: Scene, copies: _Copies, way: Way) -> Iterator[tuple[Operation, Snapshot]]:
    for nth in sweep(scene):
        store = copies.open()
        with scene.inject(FailingStatement(nth), store) as injection:
            call, _ = waiting.write_under(scene, store, injection, way.on(store))
        if not injection.fired:
            break
        write = call.finish()
        store.close()
        yield write, copies.read(store)
    scene.require(nth > 1, f"{way.label} ran no statement that the harness could fail")
