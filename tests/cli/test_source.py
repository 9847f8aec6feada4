"""`probe` and `init` with no adapter."""

import json
import shlex

import pytest

from .shop import PUT, SURFACE, make_clear_careless, write_shop
from .test_probe import probe

WAITS = "writer.waits_for_writer"


def test_bare_probe_says_each_function_once_and_its_command_repeats_it(project):
    write_shop(project)
    run = project.command("probe", "--", "-k", "put")
    assert run.status == 1
    headings = [line for line in run.text.splitlines() if line.startswith("===")]
    assert headings == [f"=== {PUT}: failing ===", "=== shop.py:clear: failing ==="]
    first = run.text.split("=== ")[1]
    for part in (f"{SURFACE}: ", f"{WAITS}: ", "at shop.py:7", "test_shop.py::test_put_and_clear", "History"):
        assert part in first
    assert run.text.count("Set a busy timeout") == 1
    assert run.text.endswith("Tried 2 of 2 sites: 2 failing.\n")
    assert sorted(path.name for path in project.path.glob("[!.]*")) == [
        "pytest.ini",
        "shop.py",
        "test_shop.py",
    ]

    command = shlex.split(first.partition("To repeat it: ")[2])
    assert command[-3:] == ["--", "-k", "put"]
    again = project.command(*command[1:])
    assert headings[0] in again.text
    assert again.text.endswith("Tried 1 of 1 site: 1 failing.\n")


def test_json_has_the_sites(project):
    write_shop(project)
    run = probe("--source", "shop", "--only", SURFACE, "--json")
    ((check_id, verdict),) = json.loads(run.stdout).items()
    assert (run.returncode, check_id, verdict["status"]) == (1, SURFACE, "failing")
    clear, put = verdict["sites"]
    assert clear["status"] == "covered"
    assert "reported nothing" in put.pop("reason")
    assert put == {
        "site": PUT,
        "status": "failing",
        "where": "shop.py:7",
        "entry_points": [PUT],
        "test": "test_shop.py::test_put_and_clear",
    }


def test_it_says_what_could_not_be_tried(project):
    write_shop(project)
    project.replace("test_shop.py", "db.close()", "assert False")
    run = project.command("probe", "--only", SURFACE)
    assert run.status == 1
    assert f"Not tried, as no test that reaches it passes:\n  shop.py:clear\n  {PUT}\n" in run.text
    assert run.text.endswith("Tried 0 of 2 sites: 0 failing.\n")


def test_init_excepts_todays_faults_and_a_new_one_fails_the_gate(project):
    write_shop(project)
    run = project.command("init", "--source", "shop.py", "--only", SURFACE, "--file", "ci/invariants.yaml")
    assert (run.status, "1 enforced, 0 tracked." in run.text) == (0, True)
    assert "shop: ['../shop.py:put']" in project.read("ci/invariants.yaml")
    assert "✓ except at 1 site" in project.read("ci/docs/coverage/README.md")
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
        (["probe", "--", "absent.py:A"], "absent.py: no such file"),
    ],
)
def test_bad_input(project, arguments, message):
    project.write("shop.py", "")
    run = project.command(*arguments)
    assert (run.status, run.text.count("error: ")) == (2, 1)
    assert message in run.text
    assert not (project.path / "invariants.yaml").exists()
