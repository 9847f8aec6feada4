"""Built-in checks as pytest items, and verdicts as evidence."""

import sys
from xml.etree import ElementTree

import pytest

from tests.adapter.conftest import ROOT

from .project import STATUS, marked

CHECK = "writer.survives_readers"
ITEM = f"invariants.yaml::{CHECK}[store]"
REGISTRY = f"""\
version: 1
levels: [unit, slow]
subjects:
  store: {{adapter: "tests/adapters.py:Store"}}
invariants:
  keeps: {{claim: It keeps its rows.}}
  {CHECK}:
"""
ADAPTER = """
    import sqlite3

    class Store:
        def __init__(self, directory):
            self.connection = sqlite3.connect(directory / "store.db", timeout=0)
            self.connection.execute("PRAGMA journal_mode=WAL")
            self.connection.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT)")

        def write(self, key):
            with self.connection:
                self.connection.execute("INSERT INTO rows VALUES (?)", (key,))

        def keys(self):
            return [key for (key,) in self.connection.execute("SELECT key FROM rows")]

        def close(self):
            self.connection.close()
"""


@pytest.fixture
def store(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests")
    project.write("invariants.yaml", REGISTRY)
    project.write("tests/adapters.py", ADAPTER)
    project.write("tests/test_keeps.py", marked("keeps"))
    project.write("tests/test_other.py", "def test_other(): pass")
    return project


@pytest.fixture
def broken(store):
    store.replace("tests/adapters.py", "=WAL", "=DELETE")
    return store


@pytest.mark.parametrize(
    ("arguments", "times"),
    [
        ((), 1),
        ((".",), 1),
        (("tests",), 1),
        (("tests", "invariants.yaml"), 1),
        ((ITEM,), 1),
        (("-k", "survives"), 1),
        (("-m", "invariant"), 1),
        (("--ignore=tests/test_other.py",), 1),
        (("tests/test_keeps.py",), 0),
        (("--ignore=invariants.yaml",), 0),
        (("--deselect=invariants.yaml",), 0),
        (("--invariants-level=slow",), 0),
    ],
    ids=str,
)
def test_checks_join_a_run_whose_arguments_span_the_suite(store, arguments, times):
    run = store.pytest("--invariants", "--collect-only", "-q", *arguments)
    assert run.status == 0
    assert run.text.splitlines().count(ITEM) == times


def test_a_registry_outside_the_rootdir_has_its_checks(store):
    store.write("tests/pytest.ini", "[pytest]\ninvariants_file = ../invariants.yaml")
    assert store.pytest("--invariants", "tests").status == 0
    assert store.status(CHECK) == "covered"


def test_a_check_that_holds_covers_its_cell(store):
    assert store.pytest("--invariants").status == 0
    assert store.status(CHECK) == "covered"


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_a_violation_is_shown_with_its_history_and_no_pytest_traceback(broken, workers):
    run = broken.pytest("--invariants", "--invariants-report=run.json", *workers)
    assert (run.status, broken.status(CHECK)) == (1, "failing")
    assert "History:" in run.text
    assert f"To repeat it: pytest --invariants '{ITEM}'" in run.text
    assert "runtest" not in run.text
    [verdict] = broken.reported(CHECK)["tests"][0]["verdicts"]
    assert {"application", "rival"} <= {event["lane"] for event in verdict["history"]}
    assert verdict["fix"] in run.text


@pytest.mark.parametrize("flag", ["-vv", "-n2", "--tb=short", "--tb=no", "--no-summary"])
def test_a_violation_is_said_once_in_the_terminal_and_in_full_in_the_files(broken, monkeypatch, flag):
    monkeypatch.setenv("CI", "true")  # pytest then cuts no line of its short summary.
    run = broken.pytest("--invariants-report=run.json", "--junitxml=run.xml", flag)
    [verdict] = broken.reported(CHECK)["tests"][0]["verdicts"]
    assert run.status == 1
    assert [run.text.count(text) for text in (verdict["reason"], verdict["fix"], "To repeat")] == [1, 1, 1]
    assert ("under FAILURES" in run.text) == ("= FAILURES =" in run.text)
    assert verdict["reason"] in broken.report()["findings"][0]["reasons"][0]
    assert verdict["reason"] in ElementTree.parse(broken.path / "run.xml").find(".//failure").get("message")


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_verbose_output_gives_a_node_id_that_can_be_copied(store, workers):
    lines = store.pytest("--invariants", "-v", workers).text.splitlines()
    assert [line for line in lines if "PASSED" in line and ITEM in line]


def test_last_failed_repeats_a_check(broken):
    broken.pytest("--invariants")
    assert "1 failed" in broken.pytest("--invariants", "--lf").text


def test_a_violation_in_a_tracked_cell_is_an_expected_failure(broken):
    broken.write("invariants.yaml", REGISTRY + "    tracked: {store: '#7'}")
    run = broken.pytest("--invariants")
    assert (run.status, broken.status(CHECK)) == (0, "failing")
    assert "1 xfailed" in run.text


def test_a_check_runs_at_the_first_level_that_it_requires(store):
    store.write("invariants.yaml", REGISTRY + "    requires: [slow]")
    assert store.pytest("--invariants").status == 0
    assert (store.status(CHECK), store.status(CHECK, level="slow")) == ("missing", "covered")


def test_an_adapter_that_cannot_be_imported_is_inconclusive(store):
    store.write("tests/adapters.py", "import absent")
    assert (store.pytest("--invariants").status, store.status(CHECK)) == (1, "inconclusive")


def test_a_check_that_does_not_fit_is_missing_with_its_reason(store):
    store.replace("invariants.yaml", CHECK, "checkpoint.never_silently_noops")
    run = store.pytest("--invariants")
    assert (run.status, store.status("checkpoint.never_silently_noops")) == (1, "missing")
    assert "checkpoint()" in run.text.partition("why: ")[2]


def test_a_marked_test_does_not_stand_in_for_a_check_that_no_shard_ran(store):
    store.write("tests/test_other.py", marked(CHECK, name="other"))
    for name in ("keeps", "other"):
        store.pytest("--invariants-shard", f"--junitxml={name}.xml", f"tests/test_{name}.py")
    run = store.command("report", "keeps.xml", "other.xml")
    assert run.status == 1
    assert "why: invariants.yaml" in run.text
    store.pytest("--invariants-shard", "--junitxml=checks.xml", "invariants.yaml")
    assert store.command("report", "keeps.xml", "other.xml", "checks.xml").status == 0


def test_a_soak_takes_its_settings_and_its_samples_reach_the_report(store):
    store.replace(
        "invariants.yaml", f"{CHECK}:", "memory.flat_under_soak: {with: {max_bytes_per_cycle: 4321}}"
    )
    store.write("tests/adapters.py", ADAPTER + "\n        def cycle(self): self.keys()")
    store.pytest("--invariants", "--invariants-report=run.json")
    [verdict] = store.reported("memory.flat_under_soak")["tests"][0]["verdicts"]
    assert verdict["memory"]
    assert "4321" in verdict["reason"].replace(",", "")


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_progress_reaches_the_terminal_although_output_is_captured(store, workers):
    store.write(
        "conftest.py",
        """
        import pytest
        from pytest_storage_invariants.core import verdict
        from pytest_storage_invariants.adapter.run import runner

        def run(self, check_id, settings, progress):
            progress("halfway")
            progress("a moment later")
            return verdict.Verdict("covered", "done")

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_call():
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(runner.Runner, "run", run)
                return (yield)
        """,
    )
    run = store.pytest("--invariants", *workers)
    assert run.status == 0
    assert f"{CHECK}[store]: halfway" in run.text.splitlines()
    assert "a moment later" not in run.text


ATTACHING = """
    from pytest_storage_invariants.core.verdict import Event, Verdict
    from pytest_storage_invariants.plugin.notes import attach_verdict

    def verdict(status):
        history = (Event("rival", "hold", 0.5, 1.5, "held", "byte \\udcff"),)
        return Verdict(status, "because", "detail", "fix", history, ((1, 4096),))
"""


@pytest.mark.parametrize(
    ("verdict", "then", "status"),
    [
        ("inconclusive", "pytest.fail()", "inconclusive"),
        ("not_applicable", "pytest.skip()", "missing"),
        ("failing", "pass", "failing"),
        ("covered", "assert 0", "failing"),
        ("covered", "pass", "covered"),
    ],
)
def test_an_attached_verdict_decides_unless_it_is_covered(green, verdict, then, status):
    body = f"attach_verdict(request.node, verdict({verdict!r}))\n{then}"
    green.write("tests/test_keeps.py", marked("keeps", body, above=ATTACHING, parameters="request"))
    green.pytest("--invariants")
    assert green.status("keeps") == status


def test_a_verdict_attached_in_teardown_survives_xdist_and_a_shard_file(green):
    body = "request.addfinalizer(lambda: attach_verdict(request.node, verdict('inconclusive')))"
    green.write("tests/test_keeps.py", marked("keeps", body, above=ATTACHING, parameters="request"))
    assert green.pytest("--invariants-shard", "--junitxml=shard.xml", "-n2").status == 0
    assert green.command("report", "shard.xml", "--report", "run.json").status == 1
    event = {
        "lane": "rival",
        "label": "hold",
        "start": 0.5,
        "end": 1.5,
        "outcome": "held",
        "detail": "byte \udcff",
        "culprit": False,
    }
    assert green.reported("keeps")["tests"][0]["verdicts"] == [
        {
            "status": "inconclusive",
            "reason": "because",
            "detail": "detail",
            "fix": "fix",
            "history": [event],
            "memory": [[1, 4096]],
            "where": "",
            "tried": {"databases": [], "operations": [], "faults": [], "unreached": []},
            "omitted_events": 0,
            "allowance": None,
            "sites": [],
            "part": None,
            "comparison": [],
            "cause": "",
            "harm": "",
        }
    ]


def test_an_item_knows_its_subjects_without_any_flag(store):
    body = """
        from pytest_storage_invariants.plugin.claims import claimed_subjects
        assert [subject.adapter for subject in claimed_subjects(request.node)] == ["tests/adapters.py:Store"]
    """
    store.write("tests/test_keeps.py", marked("keeps", body, parameters="request"))
    assert store.pytest().status == 0


@pytest.mark.parametrize(
    ("flag", "status"),
    [("--reruns=1", 1), ("--setup-show", 1), ("--setup-only", 0), ("--fixtures-per-test", 0)],
)
def test_a_check_item_gets_on_with_flags_meant_for_functions(broken, flag, status):
    run = broken.pytest("--invariants", flag)
    assert run.status == status
    assert (f"{CHECK}[store] is failing" in run.text) == bool(status)


def test_the_advice_for_a_check_of_another_engine_can_be_followed(store):
    pytest.importorskip("duckdb")
    store.write(
        "tests/duck.py",
        """
        import duckdb

        class Store:
            def __init__(self, directory):
                self.connection = duckdb.connect(str(directory / "store.duckdb"))
                self.connection.execute("CREATE TABLE IF NOT EXISTS items (key TEXT)")

            def write(self, key):
                self.connection.execute("INSERT INTO items VALUES (?)", [key])

            def keys(self):
                return [key for (key,) in self.connection.execute("SELECT key FROM items").fetchall()]

            def close(self):
                self.connection.close()
        """,
    )
    store.replace("invariants.yaml", "subjects:", 'subjects:\n  duck: {adapter: "tests/duck.py:Store"}')
    store.replace("invariants.yaml", "its rows.", "its rows., applies_to: store")
    store.replace("invariants.yaml", CHECK, "writer.waits_for_writer")
    store.replace("tests/adapters.py", "timeout=0", "timeout=5")
    run = store.pytest("--invariants")
    assert run.status == 1
    assert (
        "next: Leave duck out of this invariant: list the subjects that it fits under 'applies_to'"
        in run.text
    )
    store.replace("invariants.yaml", "waits_for_writer:", "waits_for_writer: {applies_to: store}")
    assert store.pytest("--invariants-accept").status == 0


WRITE_MANY = """
        def write_many(self, keys):
            with self.connection:
                self.connection.executemany("INSERT INTO rows VALUES (?)", [(key,) for key in keys])
"""


def test_losing_an_operation_that_a_check_exercised_is_a_weakening(store):
    store.replace("invariants.yaml", CHECK, "write.errors_surface")
    store.write("tests/adapters.py", ADAPTER + WRITE_MANY)
    assert store.pytest("--invariants").status == 0
    assert "optional operations: [write_many]" in store.read(STATUS)
    store.git("init")
    store.commit()
    for without_the_check in [("--invariants", "--invariants-level=slow"), ("--invariants", "-k", "keeps")]:
        assert store.pytest(*without_the_check).status == 0
    assert store.command("page", "--check").status == 0

    store.replace("tests/adapters.py", "write_many", "write_all")
    run = store.pytest("--invariants", "--junitxml=shard.xml")
    assert run.status == 1
    assert "write.errors_surface[store] is no longer checked through the adapter's write_many()" in run.text
    assert store.command("report", "shard.xml").status == 1
    assert store.command("report", "shard.xml", "--accept").status == 0
    run = store.command("diff", "HEAD")
    assert (run.status, "write_many" in run.text) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="forking after the import needs Linux")
def test_a_subjects_checks_share_its_imports(project):
    source = (
        "from tests.specimens.sqlite_store import Store\nwith open('imports', 'a') as log: log.write('{}')"
    )
    names = ("a", "b", "c", "d", "e")
    for name in names:
        project.write(f"{name}.py", f"import sys; sys.path.append({str(ROOT)!r})\n{source.format(name)}")
    subjects = ", ".join(f"{name}: {{adapter: '{name}.py:Store'}}" for name in names)
    checks = "{writer.survives_readers: {}, reader.survives_writer: {}}"
    project.write("invariants.yaml", f"version: 1\nsubjects: {{{subjects}}}\ninvariants: {checks}\n")
    assert project.pytest("--invariants").status == 0
    assert project.read("imports") == "aabbccddee"
