"""`probe` and `init` with no adapter."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from .shop import PUT, SURFACE, make_clear_careless, write_shop
from .test_probe import probe

WAITS = "writer.waits_for_writer"


def test_bare_probe_says_each_function_once_and_its_command_repeats_it(project):
    write_shop(project)
    run = project.command("probe", "--", "-k", "put")
    assert run.status == 1
    headings = [line for line in run.text.splitlines() if line.startswith(("data: ", "outage: "))]
    assert headings == [
        f"data: when its INSERT fails, put loses its change to cache and tells nobody  [{SURFACE}]"
    ]
    assert re.search(r"except .*\n +\| \^+ the error ends here\n", run.text)
    assert f"Not tried for {WAITS}, as it has a short busy timeout, which the source did not" in run.text
    assert re.search(f"{SURFACE} +tried 2 of 2 sites: 1 failing", run.text)
    assert re.search(f"{WAITS} +tried 0 of 2 sites", run.text)
    assert run.text.endswith("\n1 finding: 1 data.\n")
    assert sorted(path.name for path in project.path.glob("[!.]*")) == [
        "pytest.ini",
        "shop.py",
        "test_shop.py",
    ]

    command = shlex.split(run.text.partition("Repeat: ")[2].splitlines()[0])
    assert command[-3:] == ["--", "-k", "put"]
    again = project.command(*command[1:])
    assert headings[0] in again.text
    assert "tried 1 of 1 site: 1 failing" in again.text


def test_json_has_the_sites(project):
    write_shop(project)
    run = probe("--source", "shop", "--only", SURFACE, "--json")
    ((check_id, verdict),) = json.loads(run.stdout).items()
    assert (run.returncode, check_id, verdict["status"]) == (1, SURFACE, "failing")
    clear, put = verdict["sites"]
    assert clear["status"] == "covered"
    assert "tells nobody" in put.pop("reason")
    assert put == {
        "site": PUT,
        "status": "failing",
        "harm": "data",
        "where": "shop.py:7",
        "entry_points": [PUT],
        "test": "test_shop.py::test_put_and_clear",
    }


def test_it_says_what_could_not_be_tried(project):
    write_shop(project)
    project.replace("test_shop.py", "db.close()", "assert False")
    run = project.command("probe", "--only", SURFACE)
    assert run.status == 1
    assert f"Not tried, as no test that reaches it passes:\n  shop.py:clear, {PUT}\n" in run.text
    assert run.text.endswith("tried 0 of 2 sites\n\n0 findings.\n")


def test_a_setting_of_the_source_is_one_finding(project):
    write_shop(project)
    project.write("shop.py", project.read("shop.py") + "def connect(path): return sqlite3.connect(path)\n")
    project.replace(
        "test_shop.py", 'sqlite3.connect(tmp_path / "shop.db", timeout=0)', 'shop.connect(tmp_path / "a")'
    )
    run = project.command("probe", "--only", "writer.survives_readers")
    assert (run.status, run.text.count("Fix: ")) == (1, 1)
    assert "The same at 1 more site (a rollback journal in what shop.py:connect opens):" in run.text


def test_correct_code_whose_tests_keep_their_database_in_memory_exits_0(project):
    write_shop(project)
    project.replace("shop.py", "pass", "raise")
    project.replace("test_shop.py", 'tmp_path / "shop.db", timeout=0', '":memory:"')
    run = project.command("probe")
    assert (run.status, "its test keeps the database in memory" in run.text) == (0, True)


def test_init_excepts_todays_faults_and_a_new_one_fails_the_gate(project):
    write_shop(project)
    run = project.command("init", "--source", "shop.py", "--only", SURFACE, "--file", "ci/invariants.yaml")
    assert (run.status, "1 enforced, 0 tracked." in run.text) == (0, True)
    assert "shop: ['../shop.py:put']" in project.read("ci/invariants.yaml")
    assert " held, 1 known fault" in project.read("ci/docs/coverage/README.md")
    gate = ("--invariants-check", "--invariants-file=ci/invariants.yaml")
    assert project.pytest(*gate).status == 0

    make_clear_careless(project)
    run = project.pytest(*gate)
    assert run.status == 1
    assert [line for line in run.text.splitlines() if "  at: " in line] == ["    at: shop.py:15"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["probe"], "pytest found no tests"),
        (["init", "--source", "absent"], "'absent' matches nothing"),
        (["probe", "--only", "handles.released"], "handles.released needs an adapter"),
        (["probe", "src/shop"], "put --source before it"),
        (["probe", "a.py:A", "--source", "shop"], "is taken for an adapter"),
        (["probe", "a.py:A", "--reachable", "localhost"], "is taken for an adapter"),
        (["probe", "a.py:A", "--unconfined"], "is taken for an adapter"),
        (["init", "--reachable", "localhost"], "--reachable is for the tests of a source"),
        (["init", "--adapter", "a.py:A", "--unconfined"], "--unconfined is for the tests of a source"),
    ],
)
def test_bad_input(project, arguments, message):
    project.write("shop.py", "")
    run = project.command(*arguments)
    assert (run.status, run.text.count("error: ")) == (2, 1)
    assert message in run.text
    assert not (project.path / "invariants.yaml").exists()


def test_a_finding_is_printed_at_once_and_a_signal_leaves_the_rest_untried(project):
    write_shop(project)
    # The second test ends only in the watched run, which has no trace function.
    tests = project.read("test_shop.py")
    waits = "import sys, threading; sys.gettrace() and threading.Event().wait(); shop.clear(db)"
    project.write("test_shop.py", tests.replace("shop.clear(db)", "pass"))
    project.write(
        "test_waits.py", tests.replace('shop.put(db, "a")', "pass").replace("shop.clear(db)", waits)
    )
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", "--only", SURFACE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "put loses its change" in next(line for line in process.stderr if line.startswith("Found at "))
        process.terminate()
        rest = process.stdout.read()
    assert process.returncode == 143
    assert "Not tried, as SIGTERM stopped the run:\n  shop.py:clear\n" in rest
    assert rest.endswith("1 finding: 1 data.\n")


def test_a_budget_that_runs_out_is_never_covered(project):
    write_shop(project)
    run = probe("--only", SURFACE, "--budget", "1ms", "--json")
    assert (run.returncode, json.loads(run.stdout)[SURFACE]["status"]) == (1, "inconclusive")
