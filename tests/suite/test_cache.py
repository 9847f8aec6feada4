"""A probe reuses earlier results, and gives the same verdicts as one that does not."""

import random
import subprocess
import sys

import pytest

from pytest_storage_invariants.cli import main
from pytest_storage_invariants.engine.cache.file_parts import MODULE, parts_of
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.runners.pytest.runner import PytestRunner

from .files import project

CHECK = "write.errors_surface"
LOCKS = "locks.not_held_across_waits"
LISTS = "statement.takes_long_list"
HEAD = """\
import importlib.util, os, pathlib, sqlite3, subprocess, threading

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
    "module": "not importlib.util.find_spec('plugins.lazy')",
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

    def probe(*arguments, cache=True, check=CHECK, **options):
        ran.clear()
        source = Source((), tmp_path, arguments, cache=cache)
        sites = find_and_try_sites(source, [check], len, **options)[check]
        return {site.site.partition(":")[2]: (site.status, site.where) for site in sites}, set(ran)

    return probe


def write(root, asks, is_strict=True):
    app = (
        HEAD + HELPERS.format(is_strict) + "".join(SAVE.format(name=n, is_strict=a) for n, a in asks.items())
    )
    project(root, app=app, **{f"test_{name}": TEST.format(name=name) for name in asks})


def test_a_change_that_only_an_error_path_sees_is_noticed(tmp_path, monkeypatch, probe):
    write(tmp_path, ASKS)
    project(tmp_path, lazy="STRICT = True", **{"plugins/__init__": ""})
    (tmp_path / "waivers").mkdir()
    for name in ("mode.txt", "other.txt"):
        (tmp_path / name).write_text("strict")
    first, _ = probe()
    assert {status for status, _ in first.values()} == {"covered"}
    assert probe() == (first, {"program"})

    write(tmp_path, ASKS, is_strict="(\n        False)")  # Every function after it moves too.
    project(tmp_path, lazy="STRICT = False", **{"plugins/lazy": ""})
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


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_give_the_same_verdicts_with_and_without_it(tmp_path, probe, seed):
    chance, asks, is_strict = random.Random(seed), {"a": "True", "b": "is_strict()", "c": "True"}, True
    for _ in range(5):
        write(tmp_path, asks, is_strict)
        assert probe()[0] == probe(cache=False)[0]
        if chance.random() < 0.4:
            is_strict = not is_strict
        asks[chance.choice("abc")] = chance.choice(["True", "False", "is_strict()", "(\n            True)"])


def test_a_function_s_body_and_a_new_test_leave_the_rest_of_a_file_alone():
    before = parts_of(b"X = 1\nclass A:\n    def f(self, y=2):\n        return 3\n", True)
    after = parts_of(
        b"def test_new(): ...\nX = 1\n\nclass A:\n    def f(self, y=2):\n        return 4\n", True
    )
    assert (after[MODULE].digest, before.moved(1, after)) == (before[MODULE].digest, 2)
    assert after["A.f"].digest != before["A.f"].digest
    default = parts_of(b"X = 1\nclass A:\n    def f(self, y=5):\n        return 3\n", True)
    assert default[MODULE].digest != before[MODULE].digest


def test_a_new_override_counts_even_if_it_is_named_like_a_test():
    before = b"class A(B):\n    x = 1\n"
    after = before + b"    def test_mode(self):\n        return True\n"
    assert parts_of(before, False)[MODULE].digest != parts_of(after, False)[MODULE].digest


@pytest.mark.parametrize(
    ("body", "is_kept"),
    [
        ("if x:\n  global Y\n  Y = load()", True),
        ("KNOWN[x] = load()", True),
        ("KNOWN.setdefault(x, load())", True),
        ("Store.known = load()", True),
        ("if self.y is None:\n  self.y = load()", True),
        ("if not hasattr(self, 'y'):\n  self.y = load()", True),
        ("try:\n  return self.y[x]\n except KeyError:\n  self.y[x] = load()", True),
        ("self.y = self.y or load()", True),
        ("self.y = load()", False),
        ("y = {}\n if x not in y:\n  y[x] = load()", False),
    ],
)
def test_a_function_that_keeps_state_is_recognised(body, is_kept):
    assert parts_of(f"def f(self, x):\n {body}".encode(), False)["f"].keeps_state == is_kept


def test_a_run_goes_on_from_one_that_tried_only_some_sites(tmp_path, probe):
    write(tmp_path, {"a": "True", "b": "True"})
    find_and_try_sites(Source((), tmp_path, cache=True), [CHECK], len, only_sites=["app.py:a"])
    assert probe()[1] == {"b"}


KEPT = """
import functools, queue, sqlite3, threading, time

def read_memoised():
    return 0 + 0
def read_lazy():
    return 0 + 0
def read_original():
    return 0 + 0
@functools.cache
def memoised():
    return read_memoised()
class Settings:
    pause = None
    def get(self):
        if self.pause is None:
            self.pause = read_lazy()
        return self.pause
lazy = Settings().get
def pauses():
    while True:
        yield 0 + 0
generator = pauses().__next__
def serve():
    while asked.get():
        answers.put(0 + 0)
asked, answers = queue.Queue(), queue.Queue()
def thread():
    if "worker" not in [it.name for it in threading.enumerate()]:
        threading.Thread(target=serve, name="worker", daemon=True).start()
    asked.put(True)
    return answers.get()
def original():
    read_original()
    return 0
"""
PAUSES = """
def save_{0}(db):
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("INSERT INTO t VALUES (1)")
        time.sleep({0}())
"""
PAUSES_TEST = """
import sqlite3, app

def test_it(tmp_path, monkeypatch):
    monkeypatch.setattr(app, "original", lambda: 0)
    db = sqlite3.connect(tmp_path / "db")
    db.execute("CREATE TABLE t (x)")
    app.save_{0}(db)
"""


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("memoised", "read_memoised():\n    return 0 + 0", "read_memoised():\n    return 0.01"),
        ("lazy", "read_lazy():\n    return 0 + 0", "read_lazy():\n    return 0.01"),
        ("generator", "yield 0 + 0", "yield 0.01"),
        ("thread", "put(0 + 0)", "put(0.01)"),
        ("original", "read_original():\n    return 0 + 0", "read_original():\n    time.sleep(1)"),
    ],
    ids=["memoised", "lazy", "generator", "thread", "original"],
)
def test_code_that_a_test_rests_on_and_does_not_call_is_noticed(tmp_path, probe, name, old, new):
    """An earlier test has called it, or a stand-in has taken its place."""
    app = KEPT + PAUSES.format(name)
    project(
        tmp_path, app=app, test_a=f"import app\ndef test_it(): app.{name}()", test_b=PAUSES_TEST.format(name)
    )
    assert "failing" not in str(probe(check=LOCKS))
    project(tmp_path, app=app.replace(old, new))
    assert probe(check=LOCKS)[0][f"save_{name}"][0] == "failing"


TEMPLATES = """
import time, jinja2

FILES = jinja2.Environment(loader=jinja2.FileSystemLoader("."), auto_reload=False)
original = None

def pause():
    return float(FILES.get_template("pause.txt").render())
"""


def test_a_file_that_a_library_kept_from_an_earlier_test_is_noticed(tmp_path, probe):
    first = "import app\ndef test_it(): app.FILES.get_template('pause.txt')"
    project(
        tmp_path, app=TEMPLATES + PAUSES.format("pause"), test_a=first, test_b=PAUSES_TEST.format("pause")
    )
    (tmp_path / "pause.txt").write_text("0")
    assert "failing" not in str(probe(check=LOCKS))
    (tmp_path / "pause.txt").write_text("0.01")
    assert probe(check=LOCKS)[0]["save_pause"][0] == "failing"


EXTRA_CALLS = """
import sqlite3

def connect(path):
    db = sqlite3.connect(path, check_same_thread=False)
    db.execute("CREATE TABLE IF NOT EXISTS t (x)")
    return db

def pieces(ids):
    return [ids[start : start + 500] for start in range(0, len(ids), 500)]

def delete(db, ids):
    for piece in pieces(ids) if len(ids) > 500 else [ids]:
        with db:
            db.execute(f"DELETE FROM t WHERE x IN ({', '.join('?' * len(piece))})", piece)
"""


def test_a_function_that_only_a_long_list_reaches_is_noticed(tmp_path, probe):
    test = "import app\ndef test_it(tmp_path): app.delete(app.connect(tmp_path / 'db'), [1, 2, 3])"
    project(tmp_path, app=EXTRA_CALLS, test_app=test)
    assert probe(check=LISTS)[0]["delete"][0] == "covered"
    project(tmp_path, app=EXTRA_CALLS.replace("return [ids[start", "return [ids] or [ids[start"))
    assert probe(check=LISTS)[0]["delete"][0] == "failing"


SHARED = """
import sqlite3, threading

def connect(path):
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (0)")
    return db

class Counter:
    def __init__(self, db):
        self.db, self.lock = db, threading.Lock()
    def wait(self):
        return self.lock.acquire()
    def bump(self):
        has_lock = self.lock.acquire(blocking=False) or self.wait()
        (count,) = self.db.execute("SELECT x FROM t").fetchone()
        self.db.execute("UPDATE t SET x = ?", [count + 1])
        self.db.commit()
        if has_lock:
            self.lock.release()

def never_called(g):
    pass
"""


def test_code_that_only_a_second_caller_runs_or_a_check_only_reads_is_noticed(tmp_path, probe):
    def status(app):
        test = "import app\ndef test_it(tmp_path): app.Counter(app.connect(tmp_path / 'db')).bump()"
        project(tmp_path, app=app, test_app=test)
        return probe(check="callers.safe_across_threads")[0]["Counter.bump"][0]

    assert status(SHARED) == "covered"
    assert status(SHARED.replace("    pass", "    g.db = connect('db')")) == "untried"
    assert status(SHARED) == "covered"
    assert status(SHARED.replace("return self.lock.acquire()", "return False")) == "failing"


def test_the_gate_notices_a_fixture_that_a_test_does_not_name(tmp_path, monkeypatch):
    def gate(is_strict):
        fixture = f"@pytest.fixture(autouse=True)\ndef mode():\n    app.is_strict = lambda: {is_strict}"
        project(tmp_path, conftest=f"import pytest, app\n{fixture}")
        command = [sys.executable, "-B", "-m", "pytest", "--invariants-check"]
        return subprocess.run(command, capture_output=True, text=True)

    write(tmp_path, {"save": "is_strict()"})
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--source", "app.py", "--only", CHECK]) == 0
    assert gate(True).returncode == 0
    failed = gate(False)
    assert (failed.returncode, "app.py:save" in failed.stdout) == (1, True), failed.stdout


def test_a_kept_store_is_opened_again_only_when_the_code_or_the_store_has_changed(tmp_path, monkeypatch):
    app = """
        import sqlite3

        def save(path):
            with sqlite3.connect(path) as db:
                db.execute("CREATE TABLE IF NOT EXISTS t ({})")
                db.execute("INSERT INTO t (a) VALUES (1)")
    """
    test = "import app\ndef test_it(tmp_path): app.save(tmp_path / 'a.db')"
    monkeypatch.chdir(project(tmp_path, app=app.format("a"), test_app=test))
    assert main(["keep", "stores"]) == 0
    runs, plain = [], PytestRunner.run
    monkeypatch.setattr(PytestRunner, "run", lambda *given: runs.append(1) or plain(*given))

    def opened():
        runs.clear()
        check, source = (
            "upgrade.opens_earlier_stores",
            Source((), tmp_path, upgrades_from=("stores",), cache=True),
        )
        (site,) = find_and_try_sites(source, [check], len)[check]
        return site.status, bool(runs)

    assert [opened(), opened()] == [("covered", True), ("covered", False)]
    (store,) = tmp_path.glob("stores/*.sql")
    store.write_text(store.read_text() + "\n")
    assert opened() == ("covered", True)
    project(tmp_path, app=app.format("a, b"))
    assert opened() == ("failing", True)


def test_a_known_fault_is_reused_until_its_code_changes(tmp_path, probe):
    known = [(CHECK, "app.py:save")]
    write(tmp_path, {"save": "is_strict()"}, is_strict=False)
    failing, _ = probe()
    assert failing["save"][0] == "failing"
    assert probe(known_faults=known) == (failing, set())
    write(tmp_path, {"save": "is_strict()"})
    assert probe(known_faults=known)[0]["save"][0] == "covered"


def test_wsgiref_s_copy_of_the_environment_counts_only_where_it_is_used(tmp_path, monkeypatch, probe):
    asks = "'LENIENT' not in wsgiref.handlers.BaseHandler.os_environ.copy()"
    write(tmp_path, {"serves": asks, "untouched": "True"})
    (tmp_path / "app.py").write_text("import wsgiref.handlers\n" + (tmp_path / "app.py").read_text())
    assert probe()[0]["serves"][0] == "covered"
    monkeypatch.setenv("LENIENT", "1")
    changed, ran = probe()
    assert (changed["serves"][0], ran) == ("failing", {"serves"})


def test_a_growing_log_and_a_search_for_a_library_repeat_nothing(tmp_path, probe):
    logs = "__import__('logging.handlers').handlers.RotatingFileHandler(HERE / 'app.log', maxBytes=9999)"
    searches = "not __import__('ctypes.util').util.find_library('no_such_library')"
    write(tmp_path, {"logs": logs, "searches": searches, "reads": "(HERE / 'app.log').read_text()"})
    (tmp_path / "app.log").write_text("one")
    first, _ = probe()
    (tmp_path / "app.log").write_text("one two")
    assert probe() == (first, {"reads"})


def test_bytecode_in_a_listed_package_repeats_nothing(tmp_path, probe):
    write(tmp_path, {"lists": "not list(__import__('pkgutil').iter_modules([str(HERE / 'plugins')]))"})
    (bytecode := tmp_path / "plugins" / "__pycache__").mkdir(parents=True)
    first, _ = probe()
    (bytecode / "old.pyc").touch()
    assert probe() == (first, set())


def test_a_database_s_log_counts_unless_it_is_empty(tmp_path, probe):
    write(tmp_path, {"reads": "(HERE / 'modes.db').exists()"})
    (tmp_path / "modes.db").touch()
    first, _ = probe()
    (tmp_path / "modes.db-wal").touch()
    assert probe() == (first, set())
    (tmp_path / "modes.db-wal").write_text("a commit")
    assert probe() == (first, {"reads"})
