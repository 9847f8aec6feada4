import json
import shlex
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS
from pytest_storage_invariants.cli.adapter_causes import failures
from pytest_storage_invariants.cli.causes import print_causes
from pytest_storage_invariants.core import clock
from pytest_storage_invariants.core.verdict import Verdict
from pytest_storage_invariants.ledger.gate.invocation import Invocation
from pytest_storage_invariants.system.process.cutoff import Cutoff
from pytest_storage_invariants.system.progress import Countdown

from .notes import ADAPTER, SILENT, SOURCE

READERS = "writer.survives_readers"
JOURNAL = "a rollback journal, with which readers and writers block each other"
NOT_ATOMIC = "a write that is not atomic"
ROLLBACK_JOURNAL = """\
import sqlite3

class Store:
    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "a.db", timeout=0, isolation_level=None)
        self.db.execute("CREATE TABLE IF NOT EXISTS t (key)")

    def write(self, key):
        self.db.execute("INSERT INTO t VALUES (?)", [key])

    def keys(self):
        return [key for (key,) in self.db.execute("SELECT key FROM t")]

    def close(self):
        self.db.close()
"""


def probe(*arguments):
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def headlines(text):
    return [line for line in text.splitlines() if line.startswith(("data: ", "outage: "))]


def test_it_explains_each_finding_and_what_would_unlock_more(project):
    project.write("notes.py", SOURCE)
    run = project.command("probe", ADAPTER)
    assert run.status == 1
    assert any(line.endswith(f"  [{SILENT}]") for line in headlines(run.text))
    assert f"To repeat it: storage-invariants probe {ADAPTER} --only {SILENT}" in run.text
    assert "  backup() and restore(): restore.yields_backup" in run.text
    assert "refusal_is_not_fatal" not in run.text.partition("would unlock")[2]
    before, _, optional = run.text.partition("Optional checks")
    assert "callers.safe_across_fork" in optional
    assert "callers.safe_across_fork" not in before
    assert sorted(path.name for path in project.path.iterdir()) == ["notes.py", "pytest.ini"]


def test_a_rollback_journal_is_one_finding_with_the_fix_for_sqlite(project):
    project.write("journal.py", ROLLBACK_JOURNAL)
    checks = ["writer.survives_readers", "reader.survives_writer"]
    run = project.command("probe", "journal.py:Store", *(f"--only={each}" for each in checks))
    (heading,) = headlines(run.text)
    assert heading.startswith("outage: a rollback journal")
    assert all(f"\n{each}: while" in run.text for each in checks)
    assert (run.text.count("History"), run.text.count("Usual fix"), "DuckDB" in run.text) == (1, 1, False)


@pytest.mark.parametrize(
    ("handler", "harm"),
    [("pass", "data"), ("self.db.execute('BEGIN IMMEDIATE'); raise", "outage")],
)
def test_the_harm_of_one_check_is_what_it_saw(project, handler, harm):
    project.write("a.py", AFTER_AN_ERROR.format(handler=handler))
    run = probe("a.py:Store", "--only", "failure.leaves_nothing_behind", "--json")
    (verdict,) = json.loads(run.stdout).values()
    assert (verdict["status"], verdict["harm"]) == ("failing", harm), verdict["reason"]


AFTER_AN_ERROR = f"""{ROLLBACK_JOURNAL}
    def write(self, key):
        self.write_many([key])

    def write_many(self, keys):
        for key in keys:
            try:
                self.db.execute("INSERT INTO t VALUES (?)", [key])
            except sqlite3.Error:
                {{handler}}
"""
IN_STEPS = f"""{ROLLBACK_JOURNAL}
    def write_many(self, keys):
        for key in keys:
            self.write(key)
"""


def test_a_write_that_is_not_atomic_is_one_finding_and_leads_the_list(project):
    project.write("steps.py", IN_STEPS)
    checks = [
        "write.survives_crash",
        "write.is_atomic",
        "failure.leaves_nothing_behind",
        "write.survives_retry",
    ]
    run = project.command("probe", "steps.py:Store", *(f"--only={each}" for each in [*checks, READERS]))
    data, outage = headlines(run.text)
    assert data.startswith(f"data: {NOT_ATOMIC}  [write.is_atomic, ")
    assert all(check_id in data for check_id in checks)
    assert outage == f"outage: {JOURNAL}  [{READERS}]"
    assert f"2 findings:\n  {data}\n  {outage}\n" in run.text


HALF = Verdict("failing", "half a batch remained", where="a.py:1", cause="partial_write", harm="data")
REPEATED = Verdict("failing", "write() left t", where="a.py:2", cause="repeated_write", harm="data")
LOST = Verdict("failing", "the store lost a", "Traceback", "Commit.", where="a.py:1", harm="data")
RAISED = Verdict("failing", "write() raised", "Traceback", "Wait.", where="a.py:3", harm="outage")
CRASH, ATOMIC, RETRY = "write.survives_crash", "write.is_atomic", "write.survives_retry"


@pytest.mark.parametrize(
    ("verdicts", "causes"),
    [
        ({CRASH: HALF, ATOMIC: Verdict("covered", "")}, [(NOT_ATOMIC, [CRASH])]),
        ({CRASH: HALF, ATOMIC: HALF}, [(NOT_ATOMIC, [ATOMIC, CRASH])]),
        ({CRASH: LOST, ATOMIC: HALF}, [(NOT_ATOMIC, [ATOMIC]), ("a.py:1", [CRASH])]),
        ({RETRY: REPEATED}, [("a.py:2", [RETRY])]),
        ({RETRY: REPEATED, ATOMIC: HALF}, [(NOT_ATOMIC, [ATOMIC, RETRY])]),
        ({READERS: RAISED}, [(JOURNAL, [READERS])]),
        ({CRASH: RAISED, SILENT: LOST}, [("a.py:1", [SILENT]), ("a.py:3", [CRASH])]),
    ],
)
def test_failures_are_grouped_by_cause_and_ordered_by_what_was_seen(verdicts, causes):
    assert [(cause.identity, list(cause.verdicts)) for cause in failures(verdicts, True)] == causes


def test_failures_at_one_line_have_the_evidence_of_the_worst_and_each_fix(capsys):
    print_causes(failures({SILENT: replace(RAISED, where="a.py:1"), CRASH: LOST}, False), Invocation())
    text = capsys.readouterr().out
    assert text.startswith(f"data: the store lost a  [{CRASH}, {SILENT}]\n{SILENT}: write() raised\n")
    assert (text.count("Traceback"), text.count("Usual fix for")) == (1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="forking after the import needs Linux")
@pytest.mark.parametrize(("at_the_top", "is_named"), [("", True), ("import large\n", False)])
def test_it_names_a_large_package_that_every_opening_imports(project, at_the_top, is_named):
    project.write("large/__init__.py", "".join(f"from . import part_{n}\n" for n in range(30)))
    for n in range(30):
        project.write(f"large/part_{n}.py", "")
    lazy = ROLLBACK_JOURNAL.replace("directory):\n", "directory):\n        import large\n")
    project.write("journal.py", at_the_top + lazy)
    run = project.command("probe", "journal.py:Store", "--only=handles.released")
    assert run.status == 0
    assert ("adapter's module starts with: import large\n" in f"{run.text}\n") == is_named


def test_json_is_alone_on_standard_output_and_progress_is_not(project):
    project.write("notes.py", f"print('hello')\n{SOURCE}")
    run = probe(ADAPTER, "--json", "--only", "writer.survives_readers", "--only", "restore.yields_backup")
    assert run.returncode == 0
    assert json.loads(run.stdout) == {
        "writer.survives_readers": {
            "status": "covered",
            "reason": "each write was stored beside a reader; "
            "tried keys() and write() on notes.db with a reader",
            "tried": {
                "databases": ["notes.db"],
                "operations": ["__init__", "close", "keys", "write"],
                "faults": ["a reader"],
                "unreached": [],
            },
        },
        "restore.yields_backup": {
            "status": "not_applicable",
            "reason": "the adapter has no backup() or restore()",
        },
    }
    assert "[1/1] writer.survives_readers: covered" in run.stderr


ENDLESS = "memory.flat_under_soak"
NEVER_ENDS_A_SOAK = f"""{SOURCE}
    def cycle(self):
        import threading

        threading.Event().wait()
"""


@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_a_signal_prints_what_was_found_and_what_was_left(project, number, name):
    project.write("notes.py", NEVER_ENDS_A_SOAK)
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", ADAPTER, "--timeout", "1m"]
    with subprocess.Popen(
        [*command, "--only", ENDLESS, "--only", SILENT],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        # The other check is still running.
        assert any(line.startswith("Found") and SILENT in line for line in process.stderr)
        assert any(f"[1/2] {SILENT}: failing, about " in line for line in process.stderr)
        process.send_signal(number)
        printed, errors = process.stdout.read(), process.stderr.read()
    assert (process.returncode, errors) == (128 + number, "")
    assert (len(headlines(printed)), "\n1 failing\n" in printed) == (1, True)
    assert f"1 check not tried, as {name} stopped the run:\n  {ENDLESS}\n" in printed
    assert shlex.split(printed.splitlines()[-1])[-5:] == [ADAPTER, "--timeout", "1m", "--only", ENDLESS]


def test_what_the_budget_leaves_is_inconclusive(project):
    project.write("notes.py", NEVER_ENDS_A_SOAK)
    run = project.command("probe", ADAPTER, "--only", ENDLESS, "--budget", "300ms", "--json")
    assert run.status == 1
    assert '"status": "inconclusive",\n    "reason": "not tried, as the budget of 300ms ran out"' in run.text


@pytest.mark.parametrize(
    ("done", "budget", "phrase"),
    [
        (0, None, ""),
        (2, None, ", about 40s left"),
        (2, 25, ", about 15s left"),
        (0.5, None, ", about 3m left"),
        (10, None, ""),
    ],
)
def test_the_time_left_follows_from_the_pace_and_the_budget(monkeypatch, done, budget, phrase):
    monkeypatch.setattr(clock, "monotonic", lambda: 0)
    countdown = Countdown(10, Cutoff(budget))
    monkeypatch.setattr(clock, "monotonic", lambda: 10)
    assert countdown.after(done) == phrase


def test_unusable_adapter_is_inconclusive_for_every_check_and_shown_once(project):
    project.write("notes.py", "raise RuntimeError('no settings\\n::error::forged')")
    run = project.command("probe", ADAPTER)
    assert (run.status, run.text.count("Traceback")) == (1, 1)
    assert "\n::error::" not in run.text
    verdicts = json.loads(probe(ADAPTER, "--json", "--all").stdout)
    assert {id: v["status"] for id, v in verdicts.items()} == dict.fromkeys(ADAPTER_CHECKS, "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["notes.py"], "Write path/to/file.py:Name"),
        (["absent.py:Notes"], "absent.py: no such file"),
        ([ADAPTER, "--only", "writer.survives_reader"], "Did you mean 'writer.survives_readers'?"),
        ([ADAPTER, "--timeout", "5"], "a duration with its unit"),
        ([ADAPTER, "--budget", "0s"], "--budget is '0s'. Give a duration"),
    ],
)
def test_bad_input(project, arguments, message):
    project.write("notes.py", SOURCE)
    run = project.command("probe", *arguments)
    assert run.status == 2
    assert message in run.text
