"""Space that a rival pinned."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...checks import storage_reclaimed_after_release
from ...checks.storage_reclaimed_after_release import FRAMES, WRITES
from ...core.endings import NotApplicable, Violation
from ...core.faults import Reader, Writer
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Start, Store
from .checkpoint import runs_checkpoint

_BEYOND_AUTOCHECKPOINT = 1100
_ROUNDS_UNDER_RIVAL = 3
_PATIENCE = {"sqlite": 10.0, "duckdb": 1.0}
"""How long the rival outlasts a call that waits for it. On SQLite that covers the usual busy timeouts."""


@script(storage_reclaimed_after_release.CHECK)
def reclaimed_after_release(scene: Scene) -> str:
    return _log_restarts(scene) if scene.target.engine == "sqlite" else _dead_rows_go(scene)


def _log_restarts(scene: Scene) -> str:
    store = scene.open()
    sqlite, writes = store.sqlite, scene.count(WRITES)
    for frames in sorted({min(_BEYOND_AUTOCHECKPOINT, scene.count(FRAMES)), scene.count(FRAMES)}):
        with contextlib.ExitStack() as hold:
            hold.enter_context(scene.inject(Reader(), store))
            sqlite.lengthen_log(frames)
            peak = sqlite.log().frames
            scene.require(peak >= frames, "the log did not grow beside the reader")
            _work_beside_rival(scene, store, hold)
        for _ in range(writes):
            _work(scene, store)
            if sqlite.log().frames < peak:
                return "the log restarted after the reader left"
    return _fail(
        scene,
        f"the log held over {peak} frames when the reader left, and had not restarted "
        f"{writes} writes later ({sqlite.log()})",
    )


def _dead_rows_go(scene: Scene) -> str:
    writes = scene.count(WRITES)
    quiet = scene.open()
    if not scene.can("checkpoint") and not runs_checkpoint(quiet, quiet.start_write, writes):
        raise NotApplicable(f"the adapter has no checkpoint(), and {writes} writes ran none")
    for _ in range(2 * _ROUNDS_UNDER_RIVAL):
        _work(scene, quiet)
    usual = next(_dead_rows_after_checkpoints(scene, quiet), None)
    if usual is None:
        scene.require_use(not scene.has_other_databases, "the application does not checkpoint it")
        raise Violation(f"no checkpoint completed in {writes} writes, even with no rival")

    store = scene.start_over()
    store.duckdb.install_witness()
    for rival in (Reader(), Writer()):
        with contextlib.ExitStack() as hold:
            hold.enter_context(scene.inject(rival, store))
            _work_beside_rival(scene, store, hold)
    dead = None
    for dead in _dead_rows_after_checkpoints(scene, store):
        if dead <= usual:
            return f"a checkpoint completed after the rival left, with {dead} dead rows left"
    if dead is None:
        return _fail(scene, f"after the rival left, no checkpoint completed in {writes} writes")
    return _fail(
        scene, f"{writes} writes after the rival left, {dead} dead rows remain, against {usual} without it"
    )


def _fail(scene: Scene, reason: str) -> str:
    """Raises, except in a control run."""
    scene.fail(reason, scene.history.latest("checkpoint" if scene.can("checkpoint") else "write"))
    return reason


def _dead_rows_after_checkpoints(scene: Scene, store: Store) -> Iterator[int]:
    for _ in range(scene.count(WRITES)):
        with store.duckdb.logged_rows() as checkpointed:
            _work(scene, store)
            completed = checkpointed()
        if completed:
            yield store.duckdb.dead_rows()


def _work(scene: Scene, store: Store) -> None:
    store.write()
    if scene.can("checkpoint"):
        store.start("checkpoint").finish()


def _work_beside_rival(scene: Scene, store: Store, hold: contextlib.ExitStack) -> None:
    """Errors and stalls here are ignored, as other checks judge them. A stalled call ends `hold` early."""
    starts: list[Start] = [store.start_write]
    if scene.can("checkpoint"):
        starts.append(lambda: store.start("checkpoint"))
    for start in starts * _ROUNDS_UNDER_RIVAL:
        call = start()
        waiting.outwait(scene, call, _PATIENCE[store.database.engine])
        if not call.done:
            hold.close()
        call.finish()
