"""The `storage_scenario` fixture, in real pytest runs."""

import subprocess
import sys
import textwrap
import types

import pytest

import pytest_storage_invariants.plugin.scenario  # noqa: F401  (see tests/plugin/project.py)

SQLITE, DUCKDB = "sqlite_store:Store", "duckdb_correct:Store"


@pytest.fixture
def scenario(project):
    """Runs one marked test with this body on a specimen, and gives the run and the cell's level."""

    def run(adapter, body, *arguments):
        subjects = f"subjects:\n  store: {{adapter: 'tests.specimens.{adapter}'}}"
        project.write(
            "invariants.yaml", f"version: 1\n{subjects}\ninvariants:\n  ours: {{claim: It holds.}}\n"
        )
        header = textwrap.dedent("""
            import contextlib, pytest
            from pytest_storage_invariants import Refused

            @pytest.mark.invariant("ours")
            def test_ours(storage_scenario):
                store = storage_scenario.open()
        """)
        project.write("test_ours.py", header + textwrap.indent(textwrap.dedent(body), "    "))
        return project.pytest("--invariants-report=run.json", *arguments), project.reported("ours")

    return run


EVERY_PRIMITIVE = """
    with store.reader():
        written = store.write(2)
    with store.writer():
        assert store.keys() >= set(written)
    with store.parked({hold!r}):
        store.write()
    with pytest.raises(Refused, match="injected fault"), store.failing_change(2):
        store.call("write_many", ["a", "b"])
    store.crash("write_many", ["c", "d"], before_statement=3)
    store.reopen()
    assert not store.keys() & set("abcd")
    with store.full_disk(), pytest.raises(Refused):
        store.write()
    store.crash()
    store.require_stored()
    assert list(store.directory.iterdir())
"""


@pytest.mark.parametrize(
    ("adapter", "hold"), [(SQLITE, "upload"), (DUCKDB, "commit")], ids=["sqlite", "duckdb"]
)
def test_every_primitive_works_and_is_recorded(scenario, adapter, hold):
    run, level = scenario(adapter, EVERY_PRIMITIVE.format(hold=hold))
    assert (run.status, level["status"]) == (0, "covered"), run.text
    history = level["tests"][0]["verdicts"][0]["history"]
    assert {event["lane"] for event in history} == {"application", "background", "rival"}


ENDINGS = {
    "refused under a hold": (
        "sqlite_broken:NoWal",
        "with store.reader(): store.write()",
        "failing",
        "is locked",
    ),
    "keys lost": (
        "sqlite_broken:CommitsOnClose",
        "store.crash(); store.require_stored()",
        "failing",
        "lost key",
    ),
    "waits for the job": (
        "sqlite_broken:UploadsInsideItsTransaction",
        "with store.parked('upload'): store.write()",
        "failing",
        "write() waited",
    ),
    "own assertion": (SQLITE, "assert not store.keys()", "failing", "History:"),
    "refused with no rival": (SQLITE, "store.call('write', 'key-0004')", "inconclusive", "with no rival"),
    "hold not reached": (SQLITE, "with store.parked('nap'): pass", "inconclusive", "without reaching 'nap'"),
    "fault not fired": (SQLITE, "with store.full_disk(): store.keys()", "inconclusive", "never fired"),
    "crash not reached": (SQLITE, "store.crash('keys', before_statement=9)", "inconclusive", "fewer than 9"),
    "swallows its precondition": (
        SQLITE,
        "with contextlib.suppress(Exception), store.failing_change(): pass",
        "inconclusive",
        "never fired",
    ),
    "takes a typo for a refusal": (
        SQLITE,
        "with store.reader(), pytest.raises(Refused): store.call('wirte', 'a')",
        "inconclusive",
        "has no wirte()",
    ),
    "reopens memory": ("sqlite_correct:InMemory", "store.reopen()", "inconclusive", "in memory"),
}


@pytest.mark.parametrize(("adapter", "body", "status", "text"), ENDINGS.values(), ids=ENDINGS)
def test_ending_gives_the_status_that_a_check_would(scenario, adapter, body, status, text):
    run, level = scenario(adapter, body)
    assert (run.status, level["status"]) == (1, status)
    assert text in run.text


def test_it_works_without_a_flag_and_under_xdist(scenario, project, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=":")
    _, level = scenario("sqlite_broken:NoWal", "with store.reader(): store.write()", "-n2")
    assert level["tests"][0]["verdicts"][0]["history"][-1]["outcome"] == "raised"
    run = project.pytest()
    assert run.status == 1
    assert "while a reader held its snapshot, write() raised" in run.text


@pytest.mark.parametrize(
    ("marker", "message"),
    [("", "to name exactly one subject"), ("@pytest.mark.invariant('keeps')", "give store an adapter")],
)
def test_it_says_what_it_lacks(green, marker, message):
    green.write("tests/test_more.py", f"import pytest\n{marker}\ndef test_more(storage_scenario): ...")
    run = green.pytest()
    assert run.status == 1
    assert message in run.text


def test_public_names_are_typed_for_users(tmp_path, request):
    (tmp_path / "use.py").write_text(
        "from pytest_storage_invariants import Hold, LiveStore, Refused, Scenario\n"
        "def use(scenario: Scenario, hold: Hold, refused: Refused) -> tuple[int, str]:\n"
        "    store: LiveStore = scenario.open()\n"
        "    return store.keys(), refused.error\n"
    )
    command = [sys.executable, "-m", "mypy", f"--cache-dir={tmp_path}", tmp_path / "use.py"]
    printed = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True).stdout
    assert 'got "tuple[set[str], str]"' in printed
    assert "Found 1 error" in printed


def test_on_windows_it_says_what_probe_says(scenario, monkeypatch):
    monkeypatch.setattr("pytest_storage_invariants.adapter.run.runner.os", types.SimpleNamespace(name="nt"))
    run, level = scenario(SQLITE, "store.write()")
    assert level["status"] == "inconclusive"
    assert "the checks run on Linux and macOS only" in run.text


@pytest.mark.parametrize("adapter", [SQLITE, "sqlite_reach:Apsw", "sqlite_reach:InsertsABatchInOneStatement"])
def test_failing_change_counts_rows_on_sqlite(scenario, adapter):
    body = """
        with pytest.raises(Refused, match="injected fault"), store.failing_change(3):
            store.write()
            store.call("write_many", ["a", "b"])
        assert len(store.keys()) == 2
    """
    run, level = scenario(adapter, body)
    assert level["status"] == "covered", run.text
