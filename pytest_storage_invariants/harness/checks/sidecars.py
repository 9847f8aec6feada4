"""The files that an engine keeps beside a database."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

from ..check import Check
from ..findings import Violation
from ..scene import Scene
from ..store import Store


@Check(
    id="sidecars.not_mistaken_for_databases",
    claim="Discovery finds the database and none of its sidecar files.",
    class_="safety",
    needs=("discover",),
    scenario="Keeps the store's sidecars alive (`-wal` and `-shm`, `-journal`, or `.wal`) and calls "
    "`discover`. Its paths, absolute or relative to the directory, must name the database and no sidecar.",
    limits="Other paths in the answer are not judged.",
    fix="Match the database's exact suffix, or leave out names that end in a sidecar's.",
)
def not_mistaken_for_databases(scene: Scene) -> str:
    store = scene.open()
    database = store.database
    with _live_sidecars(store):
        live = [sidecar for sidecar in database.sidecars() if sidecar.exists()]
        found = [(store.directory / str(path)).resolve() for path in store.call("discover", store.directory)]
    mistaken = [sidecar for sidecar in database.sidecars() if sidecar in found]
    if mistaken:
        raise Violation(f"discover() took {_names(mistaken)} for a database", culprit="discover")
    if database.file not in found:
        raise Violation(
            f"discover() did not find {database.file.name} beside {_names(live)}", culprit="discover"
        )
    scene.require(live, "no sidecar appeared beside the database")
    return f"discover() found the database and left out {_names(live)}"


def _live_sidecars(store: Store) -> AbstractContextManager[object]:
    if store.database.engine == "duckdb":
        return store.duckdb.logged_rows()
    return store.sqlite.reading() if store.scene.survey.wal else store.sqlite.writing()


def _names(paths: list[Path]) -> str:
    return " and ".join(path.name for path in paths)
