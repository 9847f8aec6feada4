"""Real faults. Each function gives what is seen in the controls, and then what is seen with the fault.

A store is SQL, or a function that fills a path. A call takes the path, and opens its own connection.
"""

import contextlib
import gc
import os
import re
import sqlite3
import sys
import tempfile
import threading
from unittest import mock

connect = sqlite3.connect
KILLED = 9


def confirm(findings):
    """Each is a site, the harm as a pattern, and what was seen. No control may raise or show the harm."""
    missed = 0
    for site, harm, (*controls, faulted) in findings:
        is_true = re.search(harm, faulted) and not any(re.search(f"raised|{harm}", each) for each in controls)
        missed += not is_true
        print(f"{'confirmed' if is_true else 'NOT CONFIRMED'}: {site}")
        print(*(f"  control: {each}" for each in controls), f"  fault:   {faulted}", sep="\n")
    sys.exit(bool(missed))


@contextlib.contextmanager
def filled(store):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/store.db"
        if callable(store):
            store(path)
        else:
            with contextlib.closing(connect(path)) as db:
                db.executescript(store)
        gc.collect()
        yield path


@contextlib.contextmanager
def just_before(statement, action):
    """Acts once, when a connection opened meanwhile starts a matching statement. It has no new lock yet."""
    pending = [action]

    def trace(sql):
        if pending and re.match(statement, sql.strip(), re.IGNORECASE):
            pending.pop()()

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(trace)
        return db

    with mock.patch("sqlite3.connect", traced), mock.patch("sqlite3.dbapi2.connect", traced):
        yield
    assert not pending, f"the call never ran {statement}"


def outcome(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return f"raised {type(error).__name__}: {str(error).splitlines()[0]}"
    return "returned"


def rows(path, query):
    with contextlib.closing(connect(path)) as db:
        return str(db.execute(query).fetchall()) if query else ""


def in_turn(store, call, times, query=""):
    with filled(store) as path:
        return ", ".join([*(outcome(call, path) for _ in range(times)), rows(path, query)]).rstrip(", ")


def race(store, call, before, query=""):
    """A second connection makes the whole call in the middle of the first."""
    with filled(store) as path:
        second = []
        with just_before(before, lambda: second.append(outcome(call, path))):
            first = outcome(call, path)
        seen = f"the second {second[0]}, the first {first} {rows(path, query)}".rstrip()
    return in_turn(store, call, 2, query), seen


def kill_and_retry(store, call, before, query):
    with filled(store) as path:
        if not (child := os.fork()):
            try:
                with just_before(before, lambda: os._exit(KILLED)):
                    call(path)
            finally:
                os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == KILLED, f"the call never ran {before}"
        seen = f"{outcome(call, path)}, {rows(path, query)}"
    return in_turn(store, call, 1, query), in_turn(store, call, 2, query), seen


def brief_writer(store, call, before):
    """It holds the write lock for 0.3 s. A plain write beside it is a control, and must wait and succeed."""

    def beside_writer(call, before):
        with filled(store) as path:
            rival = connect(path, check_same_thread=False)
            release = threading.Timer(0.3, rival.close)
            with just_before(before, lambda: (rival.execute("BEGIN IMMEDIATE"), release.start())):
                seen = outcome(call, path)
            release.join()
            return seen

    plain = beside_writer(lambda path: sqlite3.connect(path).execute("CREATE TABLE plain (a)"), "CREATE")
    return in_turn(store, call, 1), plain, beside_writer(call, before)


@contextlib.contextmanager
def reader(path):
    with contextlib.closing(connect(path)) as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM sqlite_master").fetchall()
        yield


def beside_reader(store, call, query):
    with filled(store) as path:
        with reader(path):
            seen = outcome(call, path)
        return in_turn(store, call, 1, query), f"{seen}, {rows(path, query)}"


def left_behind(store, opened, call, fault, next_write, query):
    """The connection outlives the call. `fault` is a context manager that takes the path."""

    def after(fault):
        with filled(store) as path, contextlib.closing(opened(path)) as db:
            with fault(path):
                seen = outcome(call, db)
            with contextlib.closing(connect(path, timeout=0.2)) as other:
                lock = outcome(other.execute, "BEGIN IMMEDIATE")
            next_write(db)
            return f"{seen}; another writer {lock}; after the next write, {rows(path, query)}"

    return after(contextlib.nullcontext), after(fault)


def refusing(event):
    """A trigger that fails the statement."""

    @contextlib.contextmanager
    def fault(path):
        with contextlib.closing(connect(path)) as db:
            db.execute(f"CREATE TRIGGER refuse BEFORE {event} BEGIN SELECT RAISE(ABORT, 'refused'); END")
        yield

    return fault
