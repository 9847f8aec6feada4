"""Writes beside other connections."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ...checks import writer_survives_readers, writer_waits_for_writer
from ...core.faults import Reader, Stop, Writer
from ..scene import waiting
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.stepping import Stopped, Way, each_way_on_a_new_store, sweep
from ..session.session import Call
from ..session.store import Store


@script(writer_survives_readers.CHECK)
def survives_readers(scene: Scene) -> str:
    for way, store in each_way_on_a_new_store(scene):
        with scene.inject(Reader(), store):
            for _ in range(3):
                way.start(store).result()
            if store.database.engine == "sqlite":
                store.close()
            elif not store.activity().changes:
                store.keys()  # A store that buffers flushes here.
            changes = store.activity().changes
        scene.expect_stored(store)
        _require_reached(scene, way, changes, "did not reach the database while the reader held it")
    return "each write was stored beside a reader"


@script(writer_waits_for_writer.CHECK)
def waits_for_writer(scene: Scene) -> str:
    for way, store in each_way_on_a_new_store(scene):
        met = _write_beside_writer(scene, store, way, before_statement=None)
        store = scene.expect_stored(store)
        _require_reached(scene, way, met, "never met the rival's lock")
        store.write()  # A lazy application connects here.
        if later := _later_transactions(scene, store, way):
            for nth in later:
                _write_beside_writer(scene, store, way, nth)
            scene.expect_stored(store)
    return "each write waited for the rival's commit and was stored"


def _write_beside_writer(scene: Scene, store: Store, way: Way, before_statement: int | None) -> bool:
    """True if the write met the rival, which comes before the write or before one of its statements."""

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        stopped = before_statement and Stopped(
            scene, store, Stop(before_statement, "yield"), way.calls(store)
        )
        with scene.inject(Writer(commit=True, hurry=False), store):
            if stopped:
                stopped.release()
            yield stopped.call if stopped else way.start(store)

    call, met = waiting.beside_brief_rival(
        scene, attempt, lambda call: call.operation.outcome == "ok", may_be_queued=before_statement is None
    )
    call.result()
    return met


def _later_transactions(scene: Scene, store: Store, way: Way) -> list[int]:
    """The number of each statement that follows a committed change and is followed by another change."""
    starts: dict[int, int] = {}
    for nth in sweep(scene):
        store.keys()  # A store that buffers flushes here.
        stopped = Stopped(scene, store, Stop(nth, "yield"), way.calls(store))
        changes = store.activity().changes
        if stopped.at and changes and changes not in starts and not store.sqlite.is_write_locked(patience=0):
            starts[changes] = nth
        stopped.finish()
        if not stopped.fired:
            break
    return [nth for changes_before, nth in starts.items() if changes_before < changes]


def _require_reached(scene: Scene, way: Way, reached: object, otherwise: str) -> None:
    if scene.has_other_databases and way.label != "write()" and not reached:
        scene.unreached.append(f"{scene.target.name}, which {way.label} does not change")
    else:
        scene.require_use(reached, f"{way.label} {otherwise}")
