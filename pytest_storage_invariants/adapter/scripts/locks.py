"""The file locks that keep other processes from damaging an open database."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...checks import locks_never_dropped
from ...core.abilities import Ability
from ...core.endings import Refused
from ...core.history import Operation
from ...core.wording import first_line
from ...system.process import outside
from ..judge import checkers
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store

_TWO_BUILDS = (
    "after {}, two builds of SQLite had had {} open at once. Neither sees the other's locks, "
    "and either drops them all when it closes"
)


@script(locks_never_dropped.CHECK)
def never_dropped(scene: Scene) -> str:
    store = scene.open()
    looks = [checkers.Locks()]
    for what, operation in _operations(scene, store):
        looks.append(checkers.Locks(_connections(scene, store), _locked(scene, store), _relied_on(store)))
        scene.judge(checkers.dropped_locks(looks[-2], operation, looks[-1], what))
        if (scene.target.wal or looks[-1].held) and store.activity().has_two_builds:
            scene.judge([checkers.Anomaly(_TWO_BUILDS.format(what, store.database.file.name), operation)])
    scene.require_fit(any(look.held for look in looks), "the store holds no lock between calls")
    return "every lock outlived every operation"


def _operations(scene: Scene, store: Store) -> Iterator[tuple[str, Operation]]:
    """Run each operation, and then give it. One that raises may have done its harm first."""
    yield "opening and a first write()", scene.history.latest("__init__")
    runs: dict[str, Callable[[], object]] = {
        "keys": store.keys,
        "write": store.write,
        "write_many": lambda: store.start_batch(3).result(),
        "checkpoint": lambda: store.call("checkpoint"),
        "cycle": lambda: store.call("cycle"),
        "background": lambda: store.start_job().finish(),
        "backup": lambda: store.call("backup", scene.new_directory()),
        "discover": lambda: store.call("discover", store.directory),
        "inspect": lambda: store.call("inspect", store.directory),
    }
    for name, run in runs.items():
        if scene.can(name):
            try:
                run()
            except Refused as refusal:
                scene.unreached.append(f"the end of {name}(), which raised {first_line(refusal.error, 80)}")
            store.session.control.chores.collect_garbage()  # This closes a file that was opened and dropped.
            yield f"{name}()", scene.history.latest(name)


def _connections(scene: Scene, store: Store) -> frozenset[object]:
    """The open connections. Where they cannot be seen, the processes that have the file open."""
    if scene.allows(Ability.SEE_STATEMENTS):
        return store.activity().connections
    return frozenset(pid for pid in store.session.pids() if store.database.file in outside.open_files(pid))


def _locked(scene: Scene, store: Store) -> frozenset[str]:
    """The locks at rest. With a rollback journal a read lock only lasts as long as a query."""
    database = store.database
    lasting = ("read", "write") if scene.target.wal else ("write",)
    files = (database.file, database.sidecar("-shm"))
    return frozenset(path.name for path in files if outside.lock_on(path) in lasting)


def _relied_on(store: Store) -> frozenset[str]:
    """The locks that must exist, going by the files that the engine has open, even if never seen."""
    database = store.database
    files = [path for pid in store.session.pids() for path in outside.open_files(pid)]
    last = database.file if database.engine == "duckdb" else database.sidecar("-shm")
    return frozenset({database.file.name, last.name} if last in files else ())
