"""The tracer's rights, its limits, and what it leaves behind."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import sysconfig

import psutil
import pytest

from tests.adapter.conftest import HEADER, ROOT
from tests.adapter.leftovers import eventually, leftovers

from .matrix import adapter

pytestmark = [pytest.mark.long, pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")]

SERVER, IN_PROCESS = adapter("Server", "sqlite_store:Store"), "tests.specimens.sqlite_store:Store"
DURABLE = "power.keeps_acknowledged_writes"
NOBODY = 65534


def confined(denied, target, *checks, python=sys.executable, **options):
    command = [python, "-m", "tests.programs.confined", denied, target, *checks]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, **options).stdout)


def as_ordinary_user():
    """For root: how to run as nobody. The checkout's own Python may lie in root's home."""
    path = os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")])
    options = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": {"PYTHONPATH": path}}
    for python in (sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}"):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import tests.specimens, apsw"], check=True, **options)
            return {"python": python, **options}
    pytest.skip("the user nobody cannot run this checkout")


def test_ordinary_user_can_trace():
    options = as_ordinary_user() if os.getuid() == 0 else {}
    (verdict,) = confined("nothing", adapter("Server", "sqlite_power:WalNormal"), DURABLE, **options)
    assert verdict.startswith("failing")
    assert "synchronous = FULL" in verdict


@pytest.mark.parametrize(("call", "cause"), [("ptrace", "ptrace"), ("seccomp", "a seccomp filter")])
def test_kernel_that_refuses_is_named_and_the_rest_still_runs(call, cause):
    refusal = f"tracing is not available: the kernel refused {cause}: Operation not permitted"
    power, errors = confined(call, IN_PROCESS, DURABLE, "write.errors_surface")
    assert power == f"not_applicable: {refusal}"
    assert errors.startswith("covered")
    assert f"not reached: a failed sync, as {refusal}" in errors
    crash, backup = confined(call, SERVER, "write.survives_crash", "backup.holds_acknowledged_writes")
    assert crash == f"not_applicable: the store is in another program, and {refusal}"
    assert backup.startswith("covered")


STOPS_AND_DETACHES = """
import signal
from tests.programs.adapters import Server__sqlite_store__Store as Server

class App(Server):
    def checkpoint(self):
        daemon = subprocess.Popen(["sleep", "3600"], start_new_session=True)
        stopped = subprocess.Popen(["sleep", "3600"], start_new_session=True)
        stopped.send_signal(signal.SIGSTOP)
        Path("pids.tmp").write_text(f"{os.getpid()} {self.process.pid} {daemon.pid} {stopped.pid}")
        Path("pids.tmp").rename("pids")
        time.sleep(3600)
"""


def tracer_of(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("TracerPid:"))


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill", "kill the tracer"])
def test_interrupted_run_leaves_no_traced_process(tmp_path, scratch, monkeypatch, ending):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    (tmp_path / "app.py").write_text(HEADER + STOPS_AND_DETACHES)
    probe = ["pytest_storage_invariants", "probe", "app.py:App", "--only=checkpoint.never_silently_noops"]
    run = subprocess.Popen(
        [sys.executable, "-m", *probe],
        cwd=tmp_path,
        start_new_session=True,
        stdout=subprocess.PIPE,
    )
    try:
        assert eventually((tmp_path / "pids").exists)
        traced = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        (tracer,) = {psutil.Process(tracer_of(process)) for process in traced}
        assert tracer in psutil.Process(run.pid).children(recursive=True)
    except BaseException:
        run.kill()
        raise
    if ending == "kill the tracer":
        tracer.kill()
    else:
        os.killpg(run.pid, signal.SIGINT if ending == "Ctrl-C" else signal.SIGKILL)
    output, _ = run.communicate(timeout=60)
    assert run.returncode != 0
    assert b"failing" not in output
    assert eventually(lambda: not leftovers(scratch))
    assert eventually(lambda: not any(process.is_running() for process in (*traced, tracer)))


CHANGES = {
    "insert": "sqlite3.connect(path, isolation_level=None).execute('INSERT INTO items VALUES (1)')",
    "through a link": "os.symlink(path, link); open(link, 'r+b').write(b'x')",
    "through a hard link": "os.link(path, link); open(link, 'r+b').write(b'x')",
    "delete": "os.unlink(path)",
    "truncate": "os.truncate(path, 0)",
    "replace": "open(link, 'w').close(); os.replace(link, path)",
    "move its folder": "os.rename(os.path.dirname(path), link)",
    "plant a log": "open(path + '-wal', 'w')",
}


@pytest.fixture
def production(tmp_path):
    path = tmp_path / "production" / "real.db"
    path.parent.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE items (key)")
    before = path.read_bytes()
    yield path
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, before)]


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_program_cannot_change_a_database_outside_the_directory(verdict_of, production, change):
    script = f"import os, sqlite3, sys; path, link = sys.argv[1:]; {change}"
    verdict = verdict_of(f"""
        class App(Store):
            def write(self, key):
                link = self.path.with_name(key)
                subprocess.run([sys.executable, "-c", {script!r}, {str(production)!r}, link], check=True)
    """)
    assert verdict.status == "inconclusive"
    assert f"it tried to change {production}" in verdict.reason


@pytest.mark.parametrize("check", ["writer.survives_readers", "callers.safe_across_fork"])
def test_nor_can_a_helper_of_a_store_in_the_adapters_own_process(verdict_of, production, check):
    source = f"""
        from tests.specimens.sqlite_callers import HasNoConnectionToInherit

        class App(HasNoConnectionToInherit):
            def __init__(self, directory):
                subprocess.run(["rm", "-f", {str(production)!r}])
                super().__init__(directory)
    """
    verdict = verdict_of(source, check)
    assert verdict.status == "covered", verdict.describe()
