"""The file locks that keep other processes from damaging an open database."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from ..check import Check
from ..endings import NotApplicable, Refused, Violation
from ..faults.jobs import Job
from ..history import Operation
from ..process import outside
from ..scene import Scene
from ..store import Store
from ..wording import first_line, listed


@Check(
    id="locks.never_dropped",
    claim="A file lock that an open connection relies on is never dropped behind its back.",
    class_="safety",
    scenario="Runs each operation that the adapter has in the store's own process, static ones included. "
    "After each, another process asks the kernel for the locks on the database and its `-shm`.",
    limits="It needs a lock at rest: an open connection to DuckDB, or to SQLite in WAL or exclusive mode.",
    fix="Never `open()`, hash or copy a live database or its `-shm` in a process that is connected to it: "
    "closing any descriptor drops all of that process's POSIX locks on the file. `os.stat` is safe.",
)
def never_dropped(scene: Scene) -> str:
    store = scene.open()
    held: set[Path] = set()
    connections: frozenset[object] = frozenset()
    seen_lock = False
    for name, operation in _operations(scene, store):
        before, connections = connections, _connections(store)
        due = _relied_on(store) if connections else set()
        if before and before <= connections:
            due |= held
        held = _locked(scene, store)
        seen_lock |= bool(held)
        if due - held:
            files = listed(sorted(path.name for path in due - held))
            reason = f"after {name}, the lock on {files} was gone while its connection stayed open"
            raise Violation(reason, culprit=operation)
    if not seen_lock:
        raise NotApplicable("the store holds no lock between calls")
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
        "background": lambda: Job(store).finish(),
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
            store.session.chore("collect garbage")  # A file that was opened and dropped closes by now.
            yield f"{name}()", scene.history.latest(name)


def _connections(store: Store) -> frozenset[object]:
    """The open connections. Of a program, only the processes that have the file open can be seen."""
    if not store.session.is_program:
        return store.activity().connections
    return frozenset(pid for pid in store.session.pids() if store.database.file in outside.open_files(pid))


def _locked(scene: Scene, store: Store) -> set[Path]:
    """The locks at rest. With a rollback journal a read lock only lasts as long as a query."""
    database = store.database
    lasting = ("read", "write") if scene.place.wal else ("write",)
    return {path for path in (database.file, database.sidecar("-shm")) if outside.lock_on(path) in lasting}


def _relied_on(store: Store) -> set[Path]:
    """The locks that must exist, going by the files that the engine has open, even if never seen."""
    database = store.database
    files = [path for pid in store.session.pids() for path in outside.open_files(pid)]
    if database.engine == "duckdb":
        return {database.file} & set(files)
    index = database.sidecar("-shm")
    return {database.file, index} if index in files else set()
