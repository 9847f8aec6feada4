"""A call that is killed between two of its commits, and then made again."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ...checks import write_survives_retry
from ...core.abilities import Ability
from ...core.faults import Stop
from ...core.history import Operation
from ...core.verdict import FailureCause
from ..judge import differences
from ..judge.differences import StoreSnapshot
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.snapshots import References, saved, snapshot_and_close, unexplained
from ..scene.stepping import Calls, Stopped, sweep, ways_to_write
from ..session.store import Start, Store


@script(write_survives_retry.CHECK)
def survives_retry(scene: Scene) -> str:
    written = saved(scene, scene.closed(writes=2))
    stages = [_Stage(scene, way.label, written, way.calls) for way in ways_to_write(scene)]
    if scene.allows(Ability.CONNECT):
        stages.append(_Stage(scene, "opening a new store", saved(scene, scene.start())))
    else:
        scene.unreached.append("the first opening, as DuckDB itself does not create its file atomically")
    if scene.can("create_old"):
        stages.append(_Stage(scene, "opening an old store", saved(scene, scene.old())))
    kills = sum(stage.kill_after_each_commit() for stage in stages)
    return f"a repeat made good each of {kills} kills" if kills else "no call went on after its first commit"


@dataclass
class _Stage:
    """One write, or else the opening, on copies of one store."""

    scene: Scene
    label: str
    start_again: Callable[[], Store]
    write: Calls | None = None
    _second_calls: list[Operation] = field(default_factory=list)
    """Those that followed a whole first call."""

    def kill_after_each_commit(self) -> int:
        """Gives the number of kills."""
        scene, first = self.scene, self._stopped(1)
        if not first.fired:
            scene.require(
                not self.write or first.store.activity().statements, f"{self.label} ran no statement"
            )
            return 0
        first.crash()
        once, twice = References(self._once), References(self._twice)
        for nth in sweep(scene):
            if not (stopped := self._stopped(nth)).fired:
                break
            stopped.crash()
            repeat, found = self._repeat(stopped.store)
            checker = functools.partial(differences.bad_repeat, self.label, repeat, self._second_calls, found)
            anomalies = unexplained(scene, checker, once, twice)
            cause: FailureCause = "repeated_write" if self.write else ""
            scene.judge(
                anomaly._replace(culprit=stopped.call.operation, cause=cause) for anomaly in anomalies
            )
        return nth - 1

    def _stopped(self, nth: int) -> Stopped:
        store = self._ready(self.start_again())
        return Stopped(self.scene, store, Stop(nth, self._purpose), self._calls(store))

    @property
    def _purpose(self) -> Literal["commit", "stop"]:
        """A DuckDB program takes no lock between its commits, so it is stopped at each write."""
        sees_commits = self.scene.allows(Ability.SEE_STATEMENTS) or self.scene.target.engine == "sqlite"
        return "commit" if sees_commits else "stop"

    def _ready(self, store: Store) -> Store:
        if self.write:
            store.open().keys()  # A lazy application connects here.
        store.watch()
        return store.with_fixed_keys()

    def _calls(self, store: Store) -> list[Start]:
        return list(self.write(store)) if self.write else [*store.opening(), lambda: store.start("keys")]

    def _once(self) -> StoreSnapshot:
        """With as many processes as a trial has, since each opening may leave a row."""
        return self._repeat(self._ready(self.start_again()))[1]

    def _twice(self) -> StoreSnapshot:
        store = self._ready(self.start_again())
        for start in self._calls(store):
            start().result()
        waiting.until_queue_drains(store.session, lambda: False, patient=True)
        second, found = self._repeat(store)
        self._second_calls.append(second)
        return found

    def _repeat(self, earlier: Store) -> tuple[Operation, StoreSnapshot]:
        """Make the calls in a new process. Gives the last one, and the tables after it."""
        store = self._ready(self.scene.successor(earlier))
        for start in self._calls(store):
            call = start()
            call.finish() if self.write else call.result()
        if not self.write:
            store.write()  # A lazy application makes its file here.
        waiting.until_queue_drains(store.session, lambda: False, patient=True)
        return call.operation, snapshot_and_close(self.scene, store)
