"""The files that an engine keeps beside a database."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

from ...checks import sidecars_not_mistaken_for_databases
from ...core.endings import Violation
from ...core.faults import Reader, Writer
from ...core.wording import listed
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store


@script(sidecars_not_mistaken_for_databases.CHECK)
def not_mistaken_for_databases(scene: Scene) -> str:
    store = scene.open()
    database = store.database
    with _live_sidecars(scene, store):
        live = [sidecar for sidecar in database.sidecars() if sidecar.exists()]
        discover = store.start("discover", store.directory)
        found = [(store.directory / str(path)).resolve() for path in discover.result()]
    if mistaken := [sidecar for sidecar in database.sidecars() if sidecar in found]:
        raise Violation(f"discover() took {_names(mistaken)} for a database", culprit=discover.operation)
    if database.file not in found:
        scene.require_use(not scene.has_other_databases, "discover() does not list it")
        reason = f"discover() did not find {database.file.name} beside {_names(live)}"
        raise Violation(reason, culprit=discover.operation)
    scene.require(live, "no sidecar appeared beside the database")
    return f"discover() found the database and left out {_names(live)}"


def _live_sidecars(scene: Scene, store: Store) -> AbstractContextManager[object]:
    if store.database.engine == "duckdb":
        return store.duckdb.logged_rows()
    return scene.inject(Reader() if scene.target.wal else Writer(), store)


def _names(paths: list[Path]) -> str:
    return listed(path.name for path in paths)
