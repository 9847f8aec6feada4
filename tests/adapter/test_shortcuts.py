"""A fork may stand in for an import only where nothing tells the two apart."""

import contextlib
import sys
import textwrap

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter, Runner

from .conftest import HEADER, ROOT
from .leftovers import leftovers

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux", reason="the shortcuts need Linux"),
]

CHECKS = ("writer.survives_readers", "reader.survives_writer")
SLOW = "with open('imports', 'a') as log: log.write('.')"
REPORTS = """
class App(Store):
    def migrate(self):
        with open("values", "a") as log:
            print(repr(value()), file=log)
        super().migrate()
"""


@pytest.fixture
def run(tmp_path, scratch):
    """Runs two checks on a store that imports `slow`. Gives how often, and each opening's `value()`."""

    def run(source, shortcuts=True, library=""):
        packages = tmp_path / "site-packages"
        packages.mkdir()
        (packages / "library.py").write_text(library)
        (packages / "slow.py").write_text(SLOW)
        (tmp_path / "app.py").write_text(f"import slow\n{HEADER}{textwrap.dedent(source)}\n{REPORTS}")
        adapter = Adapter("app.py:App", tmp_path, None, (str(ROOT), str(packages)), shortcuts=shortcuts)
        with contextlib.closing(Runner(adapter)) as runner:
            for verdict in map(runner.run, CHECKS):
                assert verdict.status == "covered", verdict.describe()
        assert leftovers(scratch) == []
        return len((tmp_path / "imports").read_text()), (tmp_path / "values").read_text().splitlines()

    return run


def test_constants_that_look_like_tokens_cost_no_more_imports(run):
    imports, values = run("""
        import datetime, logging, re, uuid
        KEPT = b"\\x89PNG", 2**40, 0.123456789, "a1b2c3d4e5f6", uuid.UUID(int=7), datetime.date(2020, 1, 1)
        BY_ADDRESS = {id(each): repr(each) for each in (object(), object())}, {object(), object()}
        LOG, LOCK, PATTERN, NAN = logging.getLogger("app"), threading.Lock(), re.compile("a+"), float("nan")
        value = lambda: 0
    """)
    assert imports == 2
    assert len(values) > 5


def test_every_opening_imports_when_the_shortcuts_are_off(run):
    imports, values = run("value = lambda: 0", shortcuts=False)
    assert imports == len(values)


DIFFERENT = {
    "process id": "PID = os.getpid(); value = lambda: PID",
    "uuid": "import uuid; RUN = uuid.uuid4(); value = lambda: RUN",
    "time": "import datetime; NOW = datetime.datetime.now(); value = lambda: NOW",
    "closure": "value = (lambda token: lambda: token)(os.urandom(8))",
    "default argument": "def value(token=os.urandom(8).hex()): return token",
    "key of a dictionary": "SEEN = {os.urandom(8): True}; value = lambda: SEEN",
    "deep in objects": """
        class Box:
            __slots__ = ("inner",)
        TOP = os.urandom(8)
        for _ in range(10):
            box = Box()
            box.inner, TOP = [TOP], box
        def value():
            box = TOP
            while isinstance(box, Box):
                (box,) = box.inner
            return box
    """,
    "generator of its own": "import random; DICE = random.Random(); value = DICE.random",
    "global generator": "from random import random as value",
    "shuffled list": "import random; ORDER = random.sample(range(30), 30); value = lambda: ORDER",
    "counter": "import itertools; value = itertools.count(time.monotonic_ns()).__next__",
    "environment": "os.environ['RUN'] = os.urandom(8).hex(); value = lambda: os.environ['RUN']",
    "installed package": "import library; value = lambda: library.RUN",
    "temporary file": "import tempfile; NAME = tempfile.mkdtemp(); value = lambda: NAME",
}


@pytest.mark.parametrize("source", DIFFERENT.values(), ids=DIFFERENT)
def test_what_differs_between_imports_is_new_in_each_opening(run, source):
    _, values = run(source, library="import uuid; RUN = uuid.uuid4().hex")
    assert len(set(values)) == len(values) > 5


SAME = {
    "seeded generator": "import random; random.seed(1); value = random.random",
    "thread": "T = threading.Timer(99, print); T.start(); value = T.is_alive",
    "open file": "FILE = open('app.py', 'rb', buffering=0); value = lambda: FILE.read(5)",
    "shared memory": """
        import mmap
        MEMORY = mmap.mmap(-1, 1)
        def value():
            MEMORY[0] += 1
            return MEMORY[0]
    """,
    "fork hook": "SEEN = []; os.register_at_fork(after_in_child=lambda: SEEN.append(1)); value = SEEN.copy",
    "semaphore": "import multiprocessing; LOCK = multiprocessing.Lock(); value = lambda: LOCK.acquire(False)",
    "alarm": "import signal; signal.alarm(999); value = lambda: signal.getitimer(signal.ITIMER_REAL)[0] > 0",
    "no temporary folder": "del os.environ['TMPDIR']; value = lambda: 'TMPDIR' not in os.environ",
    "child process": "CHILD = subprocess.Popen(['sleep', '99']); value = lambda: CHILD.poll() is None",
}


@pytest.mark.parametrize("source", SAME.values(), ids=SAME)
def test_what_a_fork_would_share_or_lack_is_as_after_an_import(run, source):
    _, values = run(source)
    assert len(set(values)) == 1
    assert "False" not in values


def test_a_difference_in_a_library_makes_every_opening_import(run, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "SLOW", f"import os; PID = os.getpid()\n{SLOW}")
    imports, values = run("value = lambda: slow.PID")
    assert imports >= len(set(values)) == len(values)


@pytest.mark.parametrize(("shortcuts", "reaches_kernel"), [(True, False), (False, True)])
def test_syncs_are_skipped_only_with_the_shortcuts(run, shortcuts, reaches_kernel):
    source = """
        def value():
            try:
                os.fsync(999)
            except OSError:
                return True
            return False
    """
    assert run(source, shortcuts)[1][-1] == str(reaches_kernel)
