"""Reproduces a recipe's finding with the library and a second connection alone, and none of the harness.

    python confirm_findings.py MODULE:CLASS CHECK DIRECTORY

It prints what went wrong, or `fine`.
"""

import asyncio
import importlib
import inspect
import os
import signal
import sqlite3
import sys
import threading
import uuid
from pathlib import Path

loop = asyncio.new_event_loop()


def call(method, *arguments):
    result = method(*arguments)
    return loop.run_until_complete(result) if inspect.isawaitable(result) else result


def opened():
    store = adapter(directory)
    if hasattr(store, "open"):
        call(store.open)
    call(store.write, uuid.uuid4().hex)
    return store


def other(sql):
    db = sqlite3.connect(directory / "store.db", isolation_level=None, check_same_thread=False)
    db.executescript(sql)
    return db


def survives_readers():
    store, reader = opened(), other("BEGIN; SELECT * FROM item")
    call(store.write, "second")
    reader.close()


def survives_writer():
    store, writer = opened(), other("BEGIN EXCLUSIVE")
    call(store.keys)
    writer.close()


def converts_rollback_journal():
    call(opened().close)
    other("PRAGMA journal_mode = DELETE").close()
    opened()
    mode = other("").execute("PRAGMA journal_mode").fetchone()[0]
    assert mode == "wal", f"the journal mode is {mode}"


def waits_for_writer():
    store, writer = opened(), other("BEGIN IMMEDIATE")
    threading.Timer(2, writer.close).start()
    call(store.write, "second")


def safe_when_concurrent():
    """Another opener is in the middle of creating the table, and then of its own first write."""
    rival = other("BEGIN IMMEDIATE; CREATE TABLE item (key TEXT PRIMARY KEY)")
    threading.Timer(2, rival.commit).start()
    store = opened()
    rival.executescript("BEGIN IMMEDIATE; INSERT INTO item VALUES ('rival')")
    threading.Timer(2, rival.commit).start()
    call(store.write, "second")


def refusal_is_not_fatal():
    store = opened()
    sibling = store.db.cursor().execute("BEGIN; CREATE TABLE pending (i INTEGER)")
    store.write("second")
    sibling.close()


def independent_of_window_io():
    store = opened()
    job = store.db.cursor().execute("BEGIN; UPDATE status SET items = items + 1")
    store.write("second")
    job.close()


class Fatal(uuid.UUID):
    """A key that kills the process when DuckDB comes to bind it."""

    def __str__(self):
        os.kill(os.getpid(), signal.SIGKILL)


def survives_crash():
    if os.fork() == 0:
        opened().write_many(["a", Fatal(int=0)])
        os._exit(0)
    if os.WIFSIGNALED(os.wait()[1]):
        require_no_half_batch(opened())
    else:
        print("the process was not killed")


def require_no_half_batch(store):
    keys = store.keys()
    assert "a" not in keys, "half a batch remained"


def leaves_nothing_behind():
    store = opened()
    store.db.execute("ALTER TABLE item ALTER key SET NOT NULL")
    try:
        store.write_many(["a", None])
    except Exception:
        require_no_half_batch(store)


if __name__ == "__main__":
    module, _, name = sys.argv[1].partition(".py:")
    adapter, directory = getattr(importlib.import_module(module), name), Path(sys.argv[3])
    try:
        globals()[sys.argv[2].rpartition(".")[2]]()
        print("fine", flush=True)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
    os._exit(0)  # A failed call can leave a library's threads running.
