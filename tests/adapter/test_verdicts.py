"""What a verdict says, and what may never be taken for evidence."""

import pytest

from pytest_storage_invariants.adapter.run.catalog import SCRIPTS
from pytest_storage_invariants.adapter.scene.script import Script
from pytest_storage_invariants.core.endings import Inconclusive, Mishap
from pytest_storage_invariants.core.faults import Reader
from pytest_storage_invariants.core.verdict import Tried

WHERE = {
    "a dropped answer": (
        "checkpoint.never_silently_noops",
        "def checkpoint(self):\n  print('sweeping')\n"
        "  self.db.execute('PRAGMA wal_checkpoint')  # here\n  self.keys()",
    ),
    "a swallowed error": (
        "write.errors_surface",
        """def write(self, key):
            print('sweeping')
            try:
                self.db.execute('INSERT INTO items (key) VALUES (?)', [key])
                self.db.commit()  # here
            except sqlite3.Error:
                pass""",
    ),
    "a raised error": (
        "writer.survives_readers",
        "def write(self, key):\n  print('sweeping')\n"
        "  Store.write(self, key)\n  assert self.checkpoint()  # here",
    ),
    "a wait": (
        "reader.survives_writer",
        "def keys(self):\n  print('sweeping')\n  self.db.executescript('BEGIN IMMEDIATE; END')  # here\n"
        "  return Store.keys(self)",
    ),
}


@pytest.mark.parametrize(("check", "method"), WHERE.values(), ids=WHERE)
def test_a_failure_gives_its_line_its_culprit_and_what_was_printed(verdict_of, tmp_path, check, method):
    verdict = verdict_of(f"class App(Store):\n {method}", check)
    file, line = verdict.where.split(":")
    assert (verdict.status, file) == ("failing", "app.py")
    assert (tmp_path / file).read_text().splitlines()[int(line) - 1].endswith("# here")
    assert sum(event.culprit for event in verdict.history) == 1
    assert "The application printed:\nsweeping" in verdict.detail


def test_only_the_end_of_a_long_output_is_shown(verdict_of):
    method = "def write(self, key): print(*range(300), sep='\\n'); raise OSError"
    printed = verdict_of(f"class App(Store):\n {method}", "write.errors_surface").detail
    assert printed.partition("printed (the last 30 lines):\n")[2].split() == [*map(str, range(270, 300))]


def test_a_pass_says_what_it_tried(verdict_of):
    verdict = verdict_of("App = Store", "write.errors_surface")
    assert verdict.tried == Tried(
        databases=("store.db",),
        operations=("__init__", "keys", "write", "write_many"),
        faults=("a failing disk", "a full disk", "a writer", "a failed sync"),
    )
    assert "tried keys(), write() and write_many() on store.db with a failing disk" in verdict.reason


@pytest.fixture
def verdict_of_script(verdict_of, monkeypatch):
    def run(script):
        check = "writer.survives_readers"
        monkeypatch.setitem(SCRIPTS, check, Script(SCRIPTS[check].check, script))
        return verdict_of("App = Store", check)

    return run


@pytest.mark.parametrize("then", [None, Mishap("it broke")], ids=["passes", "fails"])
def test_nothing_beside_a_dead_rival_is_evidence(verdict_of_script, then):
    def script(scene):
        with scene.inject(Reader(), scene.open()):
            scene.workload.family.rival.end()
            if then:
                raise then
        return "it held"

    verdict = verdict_of_script(script)
    assert verdict.status == "inconclusive"
    assert "the harness's rival died" in verdict.reason


@pytest.mark.parametrize(
    ("control_ends", "status", "says"),
    [
        (None, "failing", "it broke"),
        (Mishap("it broke again"), "inconclusive", "with no rival, it broke again"),
        (Inconclusive("it stopped early"), "inconclusive", "could not be finished: it stopped early"),
    ],
    ids=["clean", "reproduced", "incomplete"],
)
def test_only_a_clean_control_run_blames_the_fault(verdict_of_script, control_ends, status, says):
    endings = [control_ends, Mishap("it broke")]

    def script(scene):
        with scene.inject(Reader(), scene.open()):
            if ending := endings.pop():
                raise ending
        return ""

    verdict = verdict_of_script(script)
    assert verdict.status == status
    assert says in verdict.reason


def test_the_application_keeps_its_asserts_when_the_harness_has_none(verdict_of, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    assert verdict_of(f"class App(Store):\n {WHERE['a raised error'][1]}").status == "failing"
