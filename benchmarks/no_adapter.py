"""What the checks with no adapter cost: python -m benchmarks.no_adapter [watching] [experiments]"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

from pytest_storage_invariants.harness.suite.checks import SOURCE_CHECKS
from pytest_storage_invariants.harness.suite.runner import Source, find_and_try_sites
from pytest_storage_invariants.harness.suite.workers import Worker

ROUNDS = 3
TESTS = 10
BARE = """
import sqlite3

def connect():
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.execute("CREATE TABLE item (id INTEGER PRIMARY KEY, name TEXT)")
    return db

def put(db, key):
    db.execute("INSERT INTO item VALUES (?, 'name')", (key,))

def get(db, key):
    return db.execute("SELECT name FROM item WHERE id = ?", (key,)).fetchone()[0]
"""
ORM = """
import peewee

class Item(peewee.Model):
    name = peewee.TextField()

def connect():
    db = peewee.SqliteDatabase(":memory:")
    db.bind([Item])
    db.create_tables([Item])
    return db

def put(db, key):
    Item.create(id=key, name="name")

def get(db, key):
    return Item.get_by_id(key).name
"""
# Each test records its own CPU time, which leaves pytest's start out and ignores other load.
SUITE = """
import time, pytest, store

@pytest.mark.parametrize("number", range({tests}))
def test_rows(number):
    began = time.process_time()
    db = store.connect()
    for key in range({rows}):
        store.put(db, key)
        assert store.get(db, key) == "name"
    db.close()
    with open("seconds", "a") as file:
        print(time.process_time() - began, file=file)
"""


def project(root: Path, store: str, tests: int, rows: int) -> Source:
    (root / "store.py").write_text(store)
    (root / "test_store.py").write_text(SUITE.format(tests=tests, rows=rows))
    return Source(("store.py",), root)


def take_seconds(root: Path) -> float:
    seconds = [float(line) for line in (root / "seconds").read_text().split()]
    (root / "seconds").unlink()
    if len(seconds) != TESTS:
        sys.exit(f"Only {len(seconds)} of {TESTS} tests passed.")
    return sum(seconds)


def watching() -> None:
    for name, store, rows in (("sqlite3", BARE, 3000), ("peewee", ORM, 200)):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            source, ratios, extra = project(root, store, TESTS, rows), [], []
            for _ in range(ROUNDS):
                subprocess.run([sys.executable, "-m", "pytest"], cwd=root, check=True, capture_output=True)
                plain = take_seconds(root)
                with contextlib.closing(Worker(source, threading.Event())) as worker:
                    worker.collect()
                    worker.watch(lambda line: None)
                watched = take_seconds(root)
                ratios.append(watched / plain)
                extra.append((watched - plain) / (TESTS * rows * 2) * 1e6)
        print(
            f"Watching through {name}: {statistics.median(ratios):.2f}x, from {min(ratios):.2f} to "
            f"{max(ratios):.2f} (target 1.15x); {statistics.median(extra):.0f} microseconds a statement",
            flush=True,
        )


def experiments() -> None:
    for tests in (TESTS, 10 * TESTS):
        counting = mock.patch.object(Worker, "run", autospec=True, side_effect=Worker.run)
        with tempfile.TemporaryDirectory() as folder, counting as run:
            source = project(Path(folder), BARE, tests, 1)
            find_and_try_sites(source, list(SOURCE_CHECKS), lambda line: None)
        print(f"{tests} tests on the same sites: {len(run.call_args_list)} experiments", flush=True)


if __name__ == "__main__":
    for part in (watching, experiments):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
