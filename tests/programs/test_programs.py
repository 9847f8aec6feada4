"""Verdicts on stores in other programs. `make repeatability` runs them all."""

import re
import sys

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS
from pytest_storage_invariants.core.abilities import lacking_in_program
from tests.adapter.checking import run_check
from tests.adapter.conftest import ROOT
from tests.review.programs import program

from .matrix import DUCKDB, SQLITE, adapter, matrix

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")

PIPELINE = "pipeline.batch.independent_of_window_io"
# A pair for each thing that the tracer does.
SAMPLE = {
    "Server__sqlite": (
        "checkpoint.never_silently_noops",
        "checkpoint.outlasts_short_readers",
        "failure.leaves_nothing_behind",
        "locks.never_dropped",
        "power.keeps_acknowledged_writes",
        "write.survives_crash",
        "write.survives_retry",
        "writer.waits_for_writer",
    ),
    "Command__sqlite": ("writer.survives_readers",),
    "Server__duckdb": (PIPELINE,),
}


def is_sampled(expected):
    return any(kind in expected.adapter and expected.check in checks for kind, checks in SAMPLE.items())


@pytest.mark.long
@pytest.mark.parametrize("expected", list(filter(is_sampled, matrix())), ids=str)
def test_verdict(expected):
    verdict = run_check(expected.check, Adapter(expected.adapter, ROOT), settings=dict(expected.settings))
    assert verdict.status == expected.status, verdict.describe()


@pytest.mark.parametrize(("engine", "table"), [("sqlite", SQLITE), ("duckdb", DUCKDB)])
def test_matrix_has_every_check_that_fits_a_program(engine, table):
    lacks = lacking_in_program(engine)
    fitting = {
        id for id, check in ADAPTER_CHECKS.items() if engine in check.engines and not check.obstacle(lacks)
    }
    assert table.keys() == fitting


def on_server(specimen, check):
    return run_check(check, Adapter(adapter("Server", specimen), ROOT))


def test_silent_checkpoint_is_shown_by_the_log_and_not_by_a_guess_at_its_mode():
    verdict = on_server("sqlite_broken:DropsTheResultRow", "checkpoint.never_silently_noops")
    assert "did not complete (log=6, checkpointed=0) and reported nothing" in verdict.reason


@pytest.mark.long
@pytest.mark.parametrize(
    ("specimen", "status"),
    [("PrintsJson", "covered"), ("PrintsMuchAroundItsError", "covered"), ("PrintsAtInfo", "failing")],
)
def test_disk_error_is_heard_on_output_that_the_adapter_throws_away(specimen, status):
    assert on_server(f"sqlite_reports:{specimen}", "checkpoint.errors_surface").status == status


@pytest.mark.long
@pytest.mark.parametrize(
    ("specimen", "status"),
    [
        ("StaysBusyAfterAFailedWrite", "failing"),
        ("HidesWhyAWriteFailed", "covered"),
        ("ListsFromMemory", "covered"),
    ],
)
def test_duckdb_program_is_reopened_only_if_the_engine_is_invalidated(specimen, status):
    verdict = on_server(f"duckdb_field:{specimen}", "failure.leaves_nothing_behind")
    assert verdict.status == status, verdict.describe()


@pytest.mark.long
def test_write_that_waits_for_a_connection_of_its_own_program_is_caught():
    verdict = on_server("sqlite_broken:WaitsOutItsTimeoutAndThenSucceeds", PIPELINE)
    assert verdict.status == "failing", verdict.describe()
    assert verdict.reason == "while the background job waited at 'upload', write() waited instead of going on"


@pytest.mark.long
def test_program_whose_writes_slow_down_with_or_without_its_job_is_passed():
    verdict = on_server("sqlite_correct:LimitsItsRate", PIPELINE)
    assert verdict.status == "covered", verdict.describe()


@pytest.mark.long
@pytest.mark.parametrize(
    ("specimen", "check", "says"),
    [
        ("sqlite_atomic:SkipsAStepThatFails", "write.is_atomic", "a trigger failed UPDATE 1 on meta"),
        ("sqlite_broken:NeverRollsBack", "failure.leaves_nothing_behind", "the write lock was still held"),
        ("sqlite_atomic:CommitsOutsideItsTry", "failure.leaves_nothing_behind", "a COMMIT was made to fail"),
    ],
)
def test_program_is_given_statement_errors_and_its_adapter_is_not_blamed(specimen, check, says):
    verdict = run_check(check, Adapter(adapter("ForkedServer", specimen), ROOT))
    assert (verdict.status, verdict.where) == ("failing", ""), verdict.describe()
    assert says in verdict.reason


IN_STEPS = """
    from tests.specimens.sqlite_atomic import VerifiedLedgerInSteps

    class App(VerifiedLedgerInSteps):
        pragmas = ("synchronous = FULL",)
        write_many = checkpoint = None
"""
PUTS_OFF_ITS_COMMIT = """
    class App(Store):
        write_many = checkpoint = None
        def write(self, key):
            self.db.commit()
            self.db.execute("INSERT INTO items (key) VALUES (?)", [key])
        def close(self):
            self.db.commit()
            super().close()
"""


@pytest.mark.parametrize(
    ("source", "check", "advice"),
    [
        (IN_STEPS, "power.never_corrupts", "Put every statement of the write in one transaction"),
        (IN_STEPS, "write.errors_surface", "Put every statement of the write in one transaction"),
        (PUTS_OFF_ITS_COMMIT, "power.keeps_acknowledged_writes", "Commit before `write` returns"),
        (
            "from tests.specimens.sqlite_power import NeverSyncsARename as App",
            "power.never_corrupts",
            "Sync a",
        ),
    ],
    ids=["in steps, cut", "in steps, failed", "late commit", "own file"],
)
def test_advice_follows_from_the_cause(verdict_of, source, check, advice):
    verdict = verdict_of(source, check)
    assert verdict.fix.startswith(advice), verdict.describe()
    assert "synchronous" not in verdict.reason + verdict.fix


def test_failure_beside_a_rival_says_how_long_the_call_waited(verdict_of):
    verdict = verdict_of("class App(Store): timeout = 0", "writer.waits_for_writer")
    assert re.search(r"is locked, (within 0\.1|after waiting [\d.]+) s$", verdict.reason), verdict.reason


FOSSIL = """
    class App:
        def __init__(self, directory):
            self.home, self.repository = directory, directory / "users.fossil"
            if not self.repository.exists():
                self.run("init")

        def run(self, *words):
            environment = {**os.environ, "FOSSIL_HOME": str(self.home), "USER": "admin"}
            return subprocess.check_output(["fossil", *words, self.repository], env=environment, text=True)

        def write(self, key): self.run("user", "new", key, "", "password", "-R")
        def keys(self): return self.run("user", "list", "-R").split()
        def close(self): pass
"""


def test_commit_is_torn_in_a_build_of_sqlite_that_seeks_before_it_writes(verdict_of):
    program("fossil")
    verdict = verdict_of(FOSSIL, "write.survives_crash")
    assert (verdict.status, verdict.tried.faults) == ("covered", ("a kill", "a torn commit")), (
        verdict.describe()
    )


def test_check_that_needs_a_rival_in_duckdb_says_why_it_does_not_fit():
    verdict = on_server("duckdb_correct:Store", "writer.survives_readers")
    assert verdict.status == "not_applicable"
    assert "DuckDB admits no connection from a second process" in verdict.reason


WORKER = """
    import multiprocessing

    def serve(directory, line):
        store = type("Kept", (Store,), {{"journal_mode": {mode!r}}})(directory)
        for name, *arguments in iter(line.recv, None):
            try:
                line.send(getattr(store, name)(*arguments))
            except sqlite3.Error as error:
                line.send(error)

    class App:
        def __init__(self, directory):
            self.line, theirs = multiprocessing.Pipe()
            context = multiprocessing.get_context({method!r})
            self.worker = context.Process(target=serve, args=(directory, theirs))
            self.worker.start()
            self.keys()

        def ask(self, *request):
            self.line.send(request)
            if isinstance(answer := self.line.recv(), Exception):
                raise answer
            return answer

        def write(self, key): self.ask("write", key)
        def keys(self): return self.ask("keys")
        def close(self):
            self.ask("close")
            self.line.send(None)
            self.worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(("mode", "status"), [("WAL", "covered"), ("DELETE", "failing")])
def test_multiprocessing_writer(verdict_of, method, mode, status):
    verdict = verdict_of(WORKER.format(mode=mode, method=method))
    assert verdict.status == status, verdict.describe()


UNWATCHED = """
    import _sqlite3, ctypes

    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    Texts = ctypes.POINTER(ctypes.c_char_p)
    Row = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, Texts, Texts)

    class App:
        def __init__(self, directory):
            self.db = ctypes.c_void_p()
            library.sqlite3_open(bytes(directory / "raw.db"), ctypes.byref(self.db))
            self.run("PRAGMA busy_timeout = {timeout}; CREATE TABLE IF NOT EXISTS items (key)")

        def run(self, sql):
            found = []
            collect = Row(lambda _, count, values, names: found.append(values[0].decode()) or 0)
            if code := library.sqlite3_exec(self.db, sql.encode(), collect, None, None):
                raise RuntimeError(f"SQLite error {{code}}")
            return found

        def write(self, key): self.run(f"INSERT INTO items VALUES ('{{key}}')")
        def keys(self): return self.run("SELECT key FROM items")
        def close(self): library.sqlite3_close(self.db)
"""


@pytest.mark.parametrize(("timeout", "status"), [(5000, "covered"), (0, "failing")])
def test_driver_that_is_not_watched(verdict_of, timeout, status):
    verdict = verdict_of(UNWATCHED.format(timeout=timeout), "writer.waits_for_writer")
    assert verdict.status == status, verdict.describe()
