"""Adapters that hang, crash, print, fork or confuse: each gets a clear verdict, and leaves nothing behind."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from tests.adapter.checking import run_check

from .conftest import HEADER, ROOT
from .leftovers import eventually, leftovers

pytestmark = pytest.mark.long

UNUSABLE = {
    "import error": ("import no_such_module", "No module named 'no_such_module'", 'app.py", line 4'),
    "syntax error": ("def (", "SyntaxError", "def ("),
    "no such class": ("", "has no attribute 'App'", ""),
    "exits on import": ("print('goodbye'); os._exit(7)", "exit code 7", "goodbye"),
    "lacks a method": ("class App(Store): keys = None", "it lacks keys", ""),
    "cannot open": (
        "class App(Store):\n def connect(self): raise OSError('no')",
        "OSError: no",
        "in connect",
    ),
    "cannot write": ("class App(Store):\n def write(self, key): 1 / 0", "ZeroDivisionError", "in write"),
    "exits": ("class App(Store):\n def write(self, key): sys.exit(2)", "write() raised SystemExit: 2", ""),
    "segfaults": (
        "class App(Store):\n def write(self, key): import ctypes; ctypes.string_at(0)",
        "write() died of signal 11",
        "in write",
    ),
    "stores nothing": ("class App(Store):\n def write(self, key): pass", "changed nothing in store.db", ""),
    "lists rows": (
        "class App(Store):\n def keys(self): return self.db.execute('SELECT key FROM items')",
        "keys() must give strings, and gave ('key-0001',)",
        "",
    ),
    "lists nothing": ("class App(Store):\n def keys(self): return []", "does not list key-0001", ""),
    "has no database": (
        "class App:\n __init__ = write = close = lambda *_: None\n def keys(self): return []",
        "not seen to open a database",
        "",
    ),
    "ignores its directory": (
        "class App(Store):\n def __init__(self, directory): super().__init__(Path.cwd())",
        "the store lies outside the directory",
        "",
    ),
    "deletes its file": (
        """
        class App(Store):
            def keys(self):
                keys = super().keys()
                if not self.db.total_changes:
                    self.path.unlink()
                return keys
        """,
        "could not look at the store",
        "",
    ),
    "fails later, rival or none": (
        """
        class App(Store):
            def write(self, key):
                assert len(self.keys()) < 3, "full"
                super().write(key)
        """,
        "with no rival, write() raised AssertionError: full",
        "in write",
    ),
}


@pytest.mark.parametrize(("source", "reason", "detail"), UNUSABLE.values(), ids=UNUSABLE)
def test_unusable_adapter_is_inconclusive(verdict_of, source, reason, detail):
    verdict = verdict_of(source)
    assert verdict.status == "inconclusive"
    assert reason in verdict.reason
    assert detail in verdict.detail
    if verdict.detail.startswith("Traceback"):
        assert "pytest_storage_invariants" not in verdict.detail


def test_frames_of_libraries_are_folded(verdict_of):
    verdict = verdict_of("""
        import sqlalchemy
        class App(Store):
            def write(self, key):
                sqlalchemy.create_engine("sqlite://").connect().exec_driver_sql("nonsense")
    """)
    assert len(re.findall(r"^  \.\.\. \d+ frames in sqlalchemy$", verdict.detail, re.MULTILINE)) == 2
    assert re.findall(r'File ".*/(\w+\.py)"', verdict.detail) == ["app.py", "default.py"]
    assert "sqlite3.OperationalError" in verdict.detail


HANGS = {
    "on import": "def stuck(): time.sleep(3600)\nstuck()",
    "on a lock": "def stuck(): threading.Event().wait()\nclass App(Store):\n def write(self, key): stuck()",
    "in a coroutine": """
        async def stuck(): await asyncio.Event().wait()
        class App(Store):
            async def write(self, key): await stuck()
    """,
    "holding the interpreter": """
        def stuck(): import ctypes; ctypes.PyDLL(None).sleep(3600)
        class App(Store):
            def write(self, key): stuck()
    """,
}


@pytest.mark.parametrize("source", HANGS.values(), ids=HANGS)
def test_hang_shows_where_the_application_stands(verdict_of, source):
    verdict = verdict_of(source, timeout=3)
    assert verdict.status == "inconclusive"
    assert re.search(r"within \d+s", verdict.reason)
    assert "in stuck" in verdict.detail


HARMLESS = {
    "prints a flood": """
        print("imported")
        class App(Store):
            def write(self, key):
                os.write(1, b"\\xff" * 1_000_000)
                print("x" * 1_000_000, file=sys.stderr)
                super().write(key)
    """,
    "reads standard input": "class App(Store):\n def keys(self): sys.stdin.read(); return super().keys()",
    "forks and returns twice": """
        class App(Store):
            def write(self, key):
                super().write(key)
                os.fork()
    """,
    "daemonizes": """
        class App(Store):
            def migrate(self):
                if os.fork() == 0:
                    os.setsid()
                    if os.fork() == 0:
                        time.sleep(3600)
                    os._exit(0)
                super().migrate()
    """,
    "leaves threads and temporary files": """
        import tempfile
        threading.Thread(target=time.sleep, args=(3600,)).start()
        os.chmod(tempfile.mkdtemp(prefix="invariants-"), 0)
        App = Store
    """,
    "is bound to the main thread, once for each process": """
        import signal
        opened = []
        class App(Store):
            def migrate(self):
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                opened.append(self)
                assert len(opened) == 1
                super().migrate()
    """,
    "traces its own statements": """
        class App(Store):
            def write(self, key):
                seen = []
                self.db.set_trace_callback(seen.append)
                super().write(key)
                assert "COMMIT" in seen
    """,
    "subclasses the connection, and names it `database`": """
        class Connection(sqlite3.Connection):
            pass
        class App(Store):
            def connect(self):
                sqlite3.connect(":memory:").execute("SELECT sqlite_version()")
                self.database = Connection(f"{self.path.as_uri()}?mode=rwc", uri=True)
                self.set_journal_mode(self.database)
                return self.database
    """,
    "is an async apsw store": """
        import apsw
        class App:
            def __init__(self, directory):
                self.path = str(directory / "store.db")
            async def open(self):
                self.db = await apsw.Connection.as_async(self.path)
                await self.db.pragma("journal_mode", "wal")
                await self.db.execute("CREATE TABLE IF NOT EXISTS items (key)")
            async def write(self, key):
                await self.db.execute("INSERT INTO items VALUES (?)", (key,))
            async def keys(self):
                return [key async for (key,) in await self.db.execute("SELECT key FROM items")]
            async def close(self):
                await self.db.aclose()
    """,
}


@pytest.mark.parametrize("source", HARMLESS.values(), ids=HARMLESS)
def test_harmless_habit_changes_no_verdict(verdict_of, source):
    verdict = verdict_of(source)
    assert verdict.status == "covered", verdict.describe()


TWO_FILES = """
    class App(Store):
        database = {!r}
        def __init__(self, directory):
            super().__init__(directory)
            self.audit = sqlite3.connect(directory / "audit.db", timeout=0, isolation_level=None)
            self.audit.execute("CREATE TABLE IF NOT EXISTS trail (key)")
            sqlite3.connect(directory / "idle.db").execute("CREATE TABLE IF NOT EXISTS t (i)")
        def write(self, key):
            self.audit.execute("INSERT INTO trail VALUES (?)", (key,))
            super().write(key)
"""


@pytest.mark.parametrize(
    ("database", "status", "reason"),
    [
        (None, "failing", "on audit.db, while a reader held its snapshot"),
        ("store.db", "covered", "on store.db with"),
        ("audit.db", "failing", "database is locked"),
        ("idle.db", "inconclusive", "changed nothing in idle.db"),
        ("other.db", "inconclusive", "`database` is 'other.db', but it opened only"),
    ],
)
def test_each_written_database_is_contended_unless_one_is_chosen(verdict_of, database, status, reason):
    verdict = verdict_of(TWO_FILES.format(database))
    assert verdict.status == status
    assert reason in verdict.reason


def test_attached_database_is_found(verdict_of):
    verdict = verdict_of("""
        class App(Store):
            database = "kept"
            def __init__(self, directory):
                self.db = sqlite3.connect(directory / "main.db", timeout=0)
                self.db.execute("ATTACH ? AS kept", (str(directory / "kept.db"),))
                self.db.execute("CREATE TABLE IF NOT EXISTS kept.items (key)")
    """)
    assert verdict.status == "failing"


def test_adapter_in_a_package_may_import_relatively(tmp_path):
    package = tmp_path / "with space" / "shop"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("from tests.specimens.sqlite_store import Store")
    (package / "adapters.py").write_text("from . import Store")
    target = Adapter("with space/shop/adapters.py:Store", tmp_path, path=(str(ROOT),))
    assert run_check("writer.survives_readers", target).status == "covered"


STUCK_WITH_A_DAEMON = """
class App(Store):
    def checkpoint(self):
        daemon = subprocess.Popen(["sleep", "3600"], start_new_session=True)
        Path("daemon.tmp").write_text(str(daemon.pid))
        Path("daemon.tmp").rename("daemon")
        time.sleep(3600)
"""
CHECK = "checkpoint.never_silently_noops"
COMMANDS = {
    "pytest": ["pytest", "--invariants"],
    "xdist": ["pytest", "--invariants", "-n1"],
    "probe": ["pytest_storage_invariants", "probe", "app.py:App", "--only", CHECK],
}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_interrupted_run_leaves_nothing_behind(tmp_path, scratch, monkeypatch, command, number):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    (tmp_path / "app.py").write_text(HEADER + STUCK_WITH_A_DAEMON)
    registry = (
        f"version: 1\nsubjects:\n  app: {{adapter: app.py:App, timeout: 1h}}\ninvariants:\n  {CHECK}:\n"
    )
    (tmp_path / "invariants.yaml").write_text(registry)
    run = subprocess.Popen(
        [sys.executable, "-m", *command],
        cwd=tmp_path,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
    )
    try:
        assert eventually((tmp_path / "daemon").exists)
        daemon = psutil.Process(int((tmp_path / "daemon").read_text()))
        assert leftovers(scratch)
    finally:
        os.killpg(run.pid, number)
    assert run.wait(60) != 0
    assert eventually(lambda: not leftovers(scratch))
    assert not daemon.is_running()
    assert not (tmp_path / "docs").exists()
