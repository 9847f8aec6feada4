"""A budget: once a reader has come and gone, commits must be about as quick as in a quiet store."""

import sqlite3
from contextlib import closing

import pytest
from dashboard import Events, Janitor


@pytest.fixture
def events(tmp_path):
    with closing(Events(tmp_path)) as events:
        yield events


def test_commit_quiet(benchmark, events):
    benchmark(events.record, ["page view"])
    assert events.names()


@pytest.mark.invariant("commit.quick_after_reader", level="bench")
def test_commit_after_reader(benchmark, events):
    with closing(sqlite3.connect(events.path)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM events").fetchall()
        for _ in range(50):
            events.record(["x" * 4000] * 100)
    Janitor(events.path).sweep()
    benchmark(events.record, ["page view"])
    assert len(events.names()) > 5000
