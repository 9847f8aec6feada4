"""Reproduces a recipe's finding with the library and a second connection alone, and none of the harness.

    python confirm_findings.py MODULE:CLASS CHECK DIRECTORY

It prints what went wrong, or `fine`.
"""

import asyncio
import importlib
import inspect
import os
import signal
import socket
import sqlite3
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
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


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def killed_in(action):
    """Run an action that calls `die`, in a child process."""
    if os.fork() == 0:
        try:
            action()
        finally:
            os._exit(0)
    assert os.WIFSIGNALED(os.wait()[1]), "the process was not killed"


def on_connect(action):
    """Pass every later sqlite3 connection to `action`, whichever library makes it."""
    connect = sqlite3.connect

    def connect_and_act(*arguments, **keywords):
        action(db := connect(*arguments, **keywords))
        return db

    sqlite3.connect = sqlite3.dbapi2.connect = connect_and_act


def shorten_busy_timeouts():
    """For a rival that never leaves, where a longer wait only delays the error."""
    on_connect(lambda db: db.execute("PRAGMA busy_timeout = 200"))


def writer_survives_readers():
    shorten_busy_timeouts()
    store, reader = opened(), other("BEGIN; SELECT * FROM item")
    call(store.write, "second")
    reader.close()


def reader_survives_writer():
    shorten_busy_timeouts()
    store, writer = opened(), other("BEGIN EXCLUSIVE")
    call(store.keys)
    writer.close()


def open_converts_rollback_journal():
    call(opened().close)
    other("PRAGMA journal_mode = DELETE").close()
    opened()
    mode = other("").execute("PRAGMA journal_mode").fetchone()[0]
    assert mode == "wal", f"the journal mode is {mode}"


def writer_waits_for_writer():
    store, writer = opened(), other("BEGIN IMMEDIATE")
    threading.Timer(2, writer.close).start()
    call(store.write, "second")


def as_another_opener_would():
    """The SQL with which another process makes the first table. Django also records that it did."""
    if "django" not in adapter.__module__:
        return "CREATE TABLE item (key TEXT PRIMARY KEY)"
    return """
        CREATE TABLE item (key TEXT PRIMARY KEY);
        CREATE TABLE django_migrations (id INTEGER PRIMARY KEY, app, name, applied DATETIME);
        INSERT INTO django_migrations VALUES (1, 'django_site', '0001_initial', datetime())"""


def open_safe_when_concurrent():
    """Another opener is in the middle of creating the table, and then of its own first write."""
    rival = other(f"BEGIN IMMEDIATE; {as_another_opener_would()}")
    threading.Timer(2, rival.commit).start()
    store = opened()
    rival.executescript("BEGIN IMMEDIATE; INSERT INTO item VALUES ('rival')")
    threading.Timer(2, rival.commit).start()
    call(store.write, "second")


def callers_safe_across_threads():
    """A second thread writes between the first one's look and its INSERT."""
    second = []

    def overtake(sql):
        if sql.startswith("INSERT") and "'first'" in sql and not second:
            second.append(ThreadPoolExecutor().submit(store.write, "second"))
            wait(second, timeout=1)

    on_connect(lambda db: db.set_trace_callback(overtake))
    store = opened()
    store.write("first")
    second[0].result()


def callers_safe_across_fork():
    """The child writes before and after its parent closes."""
    store, (parent, child) = opened(), socket.socketpair()
    if os.fork() == 0:
        try:
            signal.alarm(5)
            call(store.write, "before")
            signal.alarm(0)
            child.send(b".")
            child.recv(1)
            call(store.write, "after")
        finally:
            os._exit(0)
    child.close()
    assert parent.recv(1), "the child's write did not return" if os.wait()[1] else "the child's write raised"
    call(store.close)
    parent.send(b".")
    os.wait()
    assert "after" in adapter.inspect(directory), "the child's key was lost"


def migration_survives_crash():
    """Django is killed as it comes to record the second migration."""
    from django.db import connection

    def kill_at_record(execute, sql, *rest):
        if sql.startswith('INSERT INTO "django_migrations"') and "0002" in str(rest[0]):
            die()
        return execute(sql, *rest)

    def migrate():
        os.environ.update(DJANGO_SETTINGS_MODULE=adapter.settings, DATA_DIRECTORY=str(directory))
        with connection.execute_wrapper(kill_at_record):
            opened()

    killed_in(migrate)
    opened()


def checkpoint_refusal_is_not_fatal():
    store = opened()
    sibling = store.db.cursor().execute("BEGIN; CREATE TABLE pending (i INTEGER)")
    store.write("second")
    sibling.close()


def pipeline_batch_independent_of_window_io():
    store = opened()
    job = store.db.cursor().execute("BEGIN; UPDATE status SET items = items + 1")
    store.write("second")
    job.close()


class Fatal(uuid.UUID):
    """A key that kills the process when DuckDB comes to bind it."""

    def __str__(self):
        die()


def write_survives_crash():
    killed_in(lambda: opened().write_many(["a", Fatal(int=0)]))
    require_no_half_batch(opened())


write_is_atomic = write_survives_crash


def write_survives_retry():
    if "django" in adapter.__module__:
        migration_survives_crash()
        return
    killed_in(lambda: opened().write_many(["a", Fatal(int=0)]))
    store = opened()
    store.write_many(["a", "b"])
    assert store.keys().count("a") == 1, "half a batch was stored twice"


def require_no_half_batch(store):
    keys = store.keys()
    assert "a" not in keys, "half a batch remained"


def failure_leaves_nothing_behind():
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
        globals()[sys.argv[2].replace(".", "_")]()
        print("fine", flush=True)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
    os._exit(0)  # A failed call can leave a library's threads running.
