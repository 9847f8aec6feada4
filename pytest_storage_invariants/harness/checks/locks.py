"""The file locks that keep other processes from damaging an open database."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from .. import outside
from ..check import Check
from ..findings import NotApplicable, Refused, Violation
from ..jobs import Job
from ..scene import Scene
from ..store import Store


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
    connections: frozenset[int] = frozenset()
    seen_lock = False
    for name in _operations(store):
        before, connections = connections, store.activity().connections
        due = _relied_on(store) if connections else set()
        if before and before <= connections:
            due |= held
        held = _locked(store)
        seen_lock |= bool(held)
        if due - held:
            files = " and ".join(sorted(path.name for path in due - held))
            raise Violation(f"after {name}, the lock on {files} was gone while its connection stayed open")
    if not seen_lock:
        raise NotApplicable("the store holds no lock between calls")
    return "every lock outlived every operation"


def _operations(store: Store) -> Iterator[str]:
    """Run each operation, and then give its name. One that raises has still had its chance to do harm."""
    scene = store.scene
    yield "opening and a first write()"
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
            with contextlib.suppress(Refused):
                run()
            store.chore("collect garbage")  # A file that was opened and dropped closes here at the latest.
            yield f"{name}()"


def _locked(store: Store) -> set[Path]:
    """The locks at rest. With a rollback journal a read lock only lasts as long as a query."""
    database = store.database
    lasting = ("read", "write") if store.scene.survey.wal else ("write",)
    return {path for path in (database.file, database.sidecar("-shm")) if outside.lock_on(path) in lasting}


def _relied_on(store: Store) -> set[Path]:
    """The locks that must exist, going by the files that the engine has open, even if never seen."""
    database = store.database
    files = outside.open_files(store.process.pid)
    if database.engine == "duckdb":
        return {database.file} & set(files)
    index = database.sidecar("-shm")
    return {database.file, index} if index in files else set()
