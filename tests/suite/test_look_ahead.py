"""Trials begin during a long watched run."""

import pytest

from pytest_storage_invariants.cli import main
from pytest_storage_invariants.engine import look_ahead, pool
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.runners.pytest.runner import PytestRunner
from pytest_storage_invariants.system.process.cutoff import Cutoff

from .files import project

CHECK = "write.errors_surface"
APP = """
import contextlib, sqlite3
def connect():
    return sqlite3.connect(":memory:").execute("CREATE TABLE t (x)").connection
def drops(db):
    with contextlib.suppress(sqlite3.Error), db:
        db.execute("INSERT INTO t VALUES (1)")
def raises(db):
    with db:
        db.execute("INSERT INTO t VALUES (2)")
"""
TEST = "import app\ndef test_it(): app.{}(app.connect())"


@pytest.fixture(autouse=True)
def long_suite(tmp_path, monkeypatch):
    monkeypatch.setattr(look_ahead, "_LEAST_WATCHED", 0)
    monkeypatch.setattr(look_ahead, "_WORTH_IT", 0)
    monkeypatch.setattr(pool, "cores", lambda: 1)
    monkeypatch.chdir(project(tmp_path, app=APP, test_a=TEST.format("drops"), test_b=TEST.format("raises")))


def test_a_failure_is_told_before_the_last_test_is_watched_and_no_verdict_changes(tmp_path, monkeypatch):
    events, plain = [], PytestRunner.watch
    monkeypatch.setattr(
        PytestRunner, "watch", lambda runner, tests: events.append(tests[0].parent) or plain(runner, tests)
    )

    def probe(looks_ahead):
        events.clear()
        options = {"on_findings": lambda _: events.append("found"), "looks_ahead": looks_ahead}
        return find_and_try_sites(Source((), tmp_path), [CHECK], len, **options), events[:3]

    usual, order = probe(False)
    assert order == ["test_a.py", "test_b.py", "found"]
    assert probe(True) == (usual, ["test_a.py", "found", "test_b.py"])


def test_a_run_that_is_stopped_while_it_watches_still_reports_its_failure(monkeypatch, capsys):
    plain = look_ahead.LookAhead.take_turn

    def interrupt_afterwards(*given):
        plain(*given)
        monkeypatch.setattr(Cutoff, "is_set", lambda _: True)

    monkeypatch.setattr(look_ahead.LookAhead, "take_turn", interrupt_afterwards)
    assert main(["probe", "--only", CHECK, "--only", "write.is_atomic"]) == 1
    printed = capsys.readouterr().out
    assert "drops loses its change to t" in printed
    assert "inconclusive    write.is_atomic" in printed
