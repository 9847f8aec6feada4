"""A probe reuses earlier results, and gives the same verdicts as one that does not."""

import random

import pytest

from pytest_storage_invariants.engine.cache.file_parts import MODULE, parts_of
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.runners.pytest.runner import PytestRunner

from .files import project

CHECK = "write.errors_surface"
HEAD = """\
import os, pathlib, sqlite3, subprocess, threading

HERE = pathlib.Path(__file__).parent
"""
SAVE = """
def {name}(db):
    try:
        with db:
            db.execute("INSERT INTO t VALUES (1)")
    except sqlite3.Error:
        if {is_strict}:
            raise
"""
TEST = """
import sqlite3, app

def test_it():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (x)")
    app.{name}(db)
"""
# Each is asked only on the error path, which no test takes by itself.
ASKS = {
    "helper": "is_strict()",
    "thread": "on_a_thread()",
    "constant": "__import__('lazy').STRICT",
    "file": "(HERE / 'mode.txt').read_text() == 'strict'",
    "flag": "not (HERE / 'lenient.flag').exists()",
    "folder": "not os.listdir(HERE / 'waivers')",
    "variable": "not os.environ.get('LENIENT')",
    "program": "subprocess.run(['grep', '-q', 'strict', HERE / 'other.txt']).returncode == 0",
    "untouched": "True",
}
HELPERS = """
def is_strict():
    return {0}

def answer(found):
    found.append({0})

def on_a_thread():
    thread = threading.Thread(target=answer, args=[found := []])
    thread.start(), thread.join()
    return found[0]
"""


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """Returns each site's verdict, and the files whose tests were run."""
    ran = set()
    for name in ("run", "watch"):

        def spy(runner, tests, *plan, plain=getattr(PytestRunner, name)):  # noqa: B008
            ran.update(test.id.partition(".")[0][5:] for test in ([tests] if plan else tests))
            return plain(runner, tests, *plan)

        monkeypatch.setattr(PytestRunner, name, spy)

    def probe(*arguments, cache=True):
        ran.clear()
        sites = find_and_try_sites(Source((), tmp_path, arguments, cache=cache), [CHECK], len)[CHECK]
        return {site.site.partition(":")[2]: (site.status, site.where) for site in sites}, set(ran)

    return probe


def write(root, asks, is_strict=True):
    app = (
        HEAD + HELPERS.format(is_strict) + "".join(SAVE.format(name=n, is_strict=a) for n, a in asks.items())
    )
    project(root, app=app, **{f"test_{name}": TEST.format(name=name) for name in asks})


def test_a_change_that_only_an_error_path_sees_is_noticed(tmp_path, monkeypatch, probe):
    write(tmp_path, ASKS)
    project(tmp_path, lazy="STRICT = True")
    (tmp_path / "waivers").mkdir()
    for name in ("mode.txt", "other.txt"):
        (tmp_path / name).write_text("strict")
    first, _ = probe()
    assert {status for status, _ in first.values()} == {"covered"}
    assert probe() == (first, {"program"})

    write(tmp_path, ASKS, is_strict="(\n        False)")  # Every function after it moves too.
    project(tmp_path, lazy="STRICT = False")
    for name in ("mode.txt", "other.txt", "lenient.flag", "waivers/one"):
        (tmp_path / name).write_text("lenient")
    monkeypatch.setenv("LENIENT", "1")
    changed, ran = probe()
    assert {name for name, (status, _) in changed.items() if status == "covered"} == {"untouched"}
    assert ran == ASKS.keys() - {"untouched"}
    assert changed["untouched"] == ("covered", f"app.py:{int(first['untouched'][1][7:]) + 2}")
    assert probe() == (changed, ran)  # Failures are run again.


def test_a_cache_that_is_damaged_cleared_or_off_is_not_used(tmp_path, probe):
    write(tmp_path, {"save": "True"})
    fresh = probe()
    assert (fresh[1], probe()[1]) == ({"save"}, set())
    for path in (tmp_path / ".pytest_cache/d/storage-invariants").glob("[!.]*"):
        path.write_bytes(path.read_bytes()[:-5])
    assert probe() == fresh
    for arguments in (("--cache-clear",), ("-p", "no:cacheprovider")):
        assert probe(*arguments) == probe(*arguments) == fresh


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.long)])
def test_random_edits_give_the_same_verdicts_with_and_without_it(tmp_path, probe, seed):
    chance, asks, is_strict = random.Random(seed), {"a": "True", "b": "is_strict()", "c": "True"}, True
    for _ in range(5):
        write(tmp_path, asks, is_strict)
        assert probe()[0] == probe(cache=False)[0]
        if chance.random() < 0.4:
            is_strict = not is_strict
        asks[chance.choice("abc")] = chance.choice(["True", "False", "is_strict()", "(\n            True)"])


def test_a_function_s_body_and_a_new_test_leave_the_rest_of_a_file_alone():
    before = parts_of(b"X = 1\nclass A:\n    def f(self, y=2):\n        return 3\n")
    after = parts_of(b"def test_new(): ...\nX = 1\n\nclass A:\n    def f(self, y=2):\n        return 4\n")
    assert (after[MODULE].digest, before.moved(1, after)) == (before[MODULE].digest, 2)
    assert after["A.f"].digest != before["A.f"].digest
    default = parts_of(b"X = 1\nclass A:\n    def f(self, y=5):\n        return 3\n")
    assert default[MODULE].digest != before[MODULE].digest


def test_a_run_goes_on_from_one_that_tried_only_some_sites(tmp_path, probe):
    write(tmp_path, {"a": "True", "b": "True"})
    find_and_try_sites(Source((), tmp_path, cache=True), [CHECK], len, only_sites=["app.py:a"])
    assert probe()[1] == {"b"}
