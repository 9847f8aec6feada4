"""Space that a rival pinned."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from .. import waiting
from ..calls import Call
from ..check import DUCKDB, Check, Setting
from ..findings import NotApplicable, Violation
from ..scene import Scene
from ..store import Store
from .checkpoint import write_checkpoints

_BEYOND_AUTOCHECKPOINT = 1100
_ROUNDS_UNDER_RIVAL = 3
_PATIENCE = {"sqlite": 10.0, "duckdb": 1.0}
"""How long the rival outlasts a call that waits for it. On SQLite that covers the usual busy timeouts."""


@Check(
    id="storage.reclaimed_after_release",
    claim="Once a rival leaves and work goes on, the space that it pinned is reclaimed.",
    class_="liveness",
    in_memory=DUCKDB,
    needs_wal=True,
    settings=(
        Setting("writes", "count", 300, "the most writes that reclaiming may take", 2, duckdb_default=20),
        Setting("frames", "count", 20_000, "SQLite: the log length by which a checkpoint must be due", 1),
    ),
    scenario="Work is a write, followed by `checkpoint()` if there is one. SQLite: works beside a reader, "
    "while the rival lengthens the log past the automatic checkpoint's threshold (in a second round, to "
    "`frames`). After the reader leaves, the log must restart. DuckDB: works beside a reader and then beside "
    "uncommitted work. Afterwards a checkpoint must complete, and the tables must carry no more dead rows "
    "than after the same work with no rival.",
    limits="File size is never judged. On DuckDB it needs `checkpoint()` or a write that checkpoints.",
    fix="Keep checkpointing after a skip: no flag that stays off, no transaction or cursor left open by the "
    "failed attempt. On SQLite, leave `wal_autocheckpoint` on unless you checkpoint yourself.",
)
def reclaimed_after_release(scene: Scene) -> str:
    return _log_restarts(scene) if scene.survey.engine == "sqlite" else _dead_rows_go(scene)


def _log_restarts(scene: Scene) -> str:
    store = scene.open()
    rival = store.sqlite
    for frames in sorted({min(_BEYOND_AUTOCHECKPOINT, scene.count("frames")), scene.count("frames")}):
        with contextlib.ExitStack() as hold:
            hold.enter_context(rival.reading())
            rival.lengthen_log(frames)
            peak = rival.log().frames
            _work_beside_rival(store, hold)
        for _ in range(scene.count("writes")):
            _work(store)
            if rival.log().frames < peak:
                return "the log restarted after the reader left"
    raise Violation(
        f"the log held over {peak} frames when the reader left, and had not restarted "
        f"{scene.count('writes')} writes later ({rival.log()})"
    )


def _dead_rows_go(scene: Scene) -> str:
    writes = scene.count("writes")
    quiet = scene.open()
    if not scene.can("checkpoint") and not write_checkpoints(quiet, writes):
        raise NotApplicable(f"the adapter has no checkpoint(), and {writes} writes ran none")
    for _ in range(2 * _ROUNDS_UNDER_RIVAL):
        _work(quiet)
    usual = next(_dead_rows_after_checkpoints(quiet, writes), None)
    if usual is None:
        raise Violation(f"no checkpoint completed in {writes} writes, even with no rival")
    scene.clear()

    store = scene.open()
    store.duckdb.install_witness()
    for rival in (store.duckdb.reading, store.duckdb.writing):
        with contextlib.ExitStack() as hold:
            hold.enter_context(rival())
            _work_beside_rival(store, hold)
    dead = None
    for dead in _dead_rows_after_checkpoints(store, writes):
        if dead <= usual:
            return f"a checkpoint completed after the rival left, with {dead} dead rows left"
    if dead is None:
        raise Violation(f"after the rival left, no checkpoint completed in {writes} writes")
    raise Violation(
        f"{writes} writes after the rival left, {dead} dead rows remain, against {usual} without it"
    )


def _dead_rows_after_checkpoints(store: Store, writes: int) -> Iterator[int]:
    for _ in range(writes):
        with store.duckdb.logged_rows() as checkpointed:
            _work(store)
            completed = checkpointed()
        if completed:
            yield store.duckdb.dead_rows()


def _work(store: Store) -> None:
    store.write()
    if store.scene.can("checkpoint"):
        store.start("checkpoint").reply()


def _work_beside_rival(store: Store, hold: contextlib.ExitStack) -> None:
    """Refusals and stalls here are for other checks to judge. A stalled call ends `hold` early."""
    starts: list[Callable[[], Call]] = [store.start_write]
    if store.scene.can("checkpoint"):
        starts.append(lambda: store.start("checkpoint"))
    for start in starts * _ROUNDS_UNDER_RIVAL:
        call = start()
        waiting.outwait(call, _PATIENCE[store.database.engine])
        if not call.done:
            hold.close()
        call.reply()
