"""Writes beside other connections."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .. import waiting
from ..calls import Call
from ..check import DUCKDB, SQLITE, Check
from ..scene import Scene


@Check(
    id="writer.survives_readers",
    claim="Writes succeed and are stored while a reader holds its snapshot.",
    class_="liveness",
    in_memory=DUCKDB,
    reopens=SQLITE,
    scenario="Pins a reader and writes three times. On SQLite the store is closed before the reader "
    "leaves, so that a commit that was put off cannot slip through. Every key must be stored.",
    limits="A write may be slow beside the reader; only its outcome is judged.",
    fix="On SQLite, use `PRAGMA journal_mode=WAL`: with a rollback journal, no timeout outlasts a reader. "
    "On DuckDB, do not let a refused checkpoint fail the write.",
)
def survives_readers(scene: Scene) -> str:
    store = scene.open()
    with store.rival.reading():
        store.write(3)
        if store.database.engine == "sqlite":
            store.close()
        calls = store.activity().calls
    scene.require_stored(store)
    scene.require(calls, "the writes did not reach the database while the reader held it")
    return "three writes were stored beside a reader"


@Check(
    id="writer.waits_for_writer",
    claim="A short write by another connection delays a write and does not fail it.",
    class_="liveness",
    engines=SQLITE,
    reopens=SQLITE,
    settings=(waiting.LINGER,),
    scenario="A rival takes the write lock. Once the write has met it, the rival stays for `linger` and "
    "commits, which outdates any snapshot that the write read from. The key must be stored.",
    limits="It shows patience for `linger`, not for the longest write that you have.",
    fix="Set a busy timeout, and begin any transaction that reads before it writes with BEGIN IMMEDIATE: "
    "a deferred one fails at once, whatever the timeout.",
)
def waits_for_writer(scene: Scene) -> str:
    store = scene.open()

    @contextlib.contextmanager
    def attempt() -> Iterator[Call]:
        with store.sqlite.writing(commit=True, hurry=False):
            yield store.start_write()

    waiting.beside_brief_rival(attempt, lambda call: call.reply().error is None).result()
    scene.require_stored(store)
    return "the write waited for the rival's commit and was stored"
