"""Whether one write's changes, in whatever tables, are made all together."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from ...checks import write_is_atomic
from ...core.faults import FailingStatement, Fault
from ...core.history import Operation
from ...core.wording import listed
from ..judge import differences
from ..judge.differences import StoreSnapshot
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.snapshots import References, saved, snapshot_and_close, unexplained
from ..scene.stepping import Way, changes_to_fail, each_stop, sweep, ways_to_write
from ..session.store import Store


@script(write_is_atomic.CHECK)
def is_atomic(scene: Scene) -> str:
    copies = _Copies(scene)
    endings = {_kills: Store.kill, _failures: Store.close}
    untouched = {end: References(functools.partial(copies.after, None, end)) for end in endings.values()}
    tables: set[str] = set()
    for way in ways_to_write(scene):
        for trials, end in endings.items():
            without, within = untouched[end], References(functools.partial(copies.after, way, end))
            for write, found in trials(scene, copies, way):
                checker = functools.partial(differences.half_done, write, found)
                scene.judge(unexplained(scene, checker, without, within))
            changed = differences.shares(within.snapshots[0], without.snapshots, within.snapshots)
            scene.require(changed, f"an undisturbed {way.label} changes no table that can be read")
            tables.update(changed)
    return f"each write changed {listed(sorted(tables))} wholly or not at all"


class _Copies:
    """Puts one directory back as it was, again and again."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._start_again = saved(scene, scene.closed(writes=2))

    def open(self) -> Store:
        store = self._start_again().open().with_fixed_keys()
        store.keys()  # A lazy application connects here.
        store.watch()
        return store

    def read(self, ended: Store) -> StoreSnapshot:
        store = self.scene.successor(ended).open()
        store.keys()
        self.scene.expect_consistent(store)
        return snapshot_and_close(self.scene, store)

    def after(self, way: Way | None, end: Callable[[Store], None]) -> StoreSnapshot:
        """The tables after an undisturbed write, or none, and this end of the process."""
        store = self.open()
        if way:
            way.start(store).result()
            waiting.until_queue_drains(store.session, lambda: False, patient=True)
        end(store)
        return self.read(store)


def _kills(scene: Scene, copies: _Copies, way: Way) -> Iterator[tuple[Operation, StoreSnapshot]]:
    idle = f"{way.label} ran no statement before which the harness could kill it"
    for stopped in each_stop(scene, copies.open, way.calls, "stop", idle):
        stopped.crash()
        yield stopped.call.operation, copies.read(stopped.store)


def _failures(scene: Scene, copies: _Copies, way: Way) -> Iterator[tuple[Operation, StoreSnapshot]]:
    def under(fault: Fault) -> tuple[bool, Operation, Store]:
        store = copies.open()
        call, fired, _ = waiting.write_under(scene, store, fault, way.start)
        write = call.finish()
        store.close()
        return fired, write, store

    for nth in sweep(scene):
        fired, write, store = under(FailingStatement(nth))
        if not fired:
            break
        yield write, copies.read(store)
    scene.require(nth > 1, f"{way.label} ran no statement that the harness could fail")
    for _, write, store in map(under, changes_to_fail(scene, copies.open, way)):
        yield write, copies.read(store)
