"""`--writable`, `--reachable` and `--unconfined`: how they are passed on, repeated and written down."""

from pathlib import Path

import pytest

from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.cli import earlier, main, sites
from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.core.verdict import SiteVerdict
from pytest_storage_invariants.engine import probe
from pytest_storage_invariants.ledger.registry.loader import load_registry

from .shop import PUT, SURFACE, write_shop

FLAGS = ["--writable", "build", "--reachable", "localhost:6379", "--reachable", "run/db.sock", "--unconfined"]


@pytest.fixture
def sources(project, monkeypatch):
    """Replace the harness with one that finds a failing site. Return the sources that it is given."""
    write_shop(project)
    given = []
    failing = SiteVerdict(PUT, "failing", "lost", "shop.py:7", (PUT,), "test_shop.py::test_put", "stack")
    found = {SURFACE: [failing]}

    def find_and_try_sites(source, *_arguments, **_keywords):
        given.append(source)
        return found

    def find_and_show_sites(source, _check_ids, _show, _only, _warn, _cutoff, on_findings, *_stores):
        on_findings(found)
        return find_and_try_sites(source)

    def filled_stores(source, *_arguments):
        given.append(source)
        return []

    monkeypatch.setattr(probe, "find_and_try_sites", find_and_try_sites)
    monkeypatch.setattr(sites, "find_and_try_sites", find_and_show_sites)
    monkeypatch.setattr(earlier, "filled_stores", filled_stores)
    return given


def permissions(holder):
    return holder.writable, holder.reachable, holder.unconfined


@pytest.mark.parametrize(
    "command", [["probe", "--only", SURFACE], ["init", "--only", SURFACE], ["keep", "stores"]]
)
def test_each_command_passes_the_flags_to_the_harness(sources, command):
    main([*command, "--source", "shop.py", *FLAGS])
    assert [*map(permissions, sources)] == [(("build",), ("localhost:6379", "run/db.sock"), True)]


def test_the_terminal_and_the_html_report_repeat_every_flag(project, sources, capsys):
    project.git("init")
    project.commit()
    arguments = ["--source", "shop.py", "--since", "HEAD", *FLAGS]
    assert main(["probe", *arguments, "--only", SURFACE, "--html", "probe.html"]) == 1
    command = f"storage-invariants probe {' '.join(arguments)} --only {SURFACE} --site {PUT}"
    assert command in capsys.readouterr().out
    assert command in project.read("probe.html")


def test_the_tests_of_an_earlier_commit_reach_the_socket_in_the_working_tree(project, sources):
    project.git("init")
    project.commit()
    main(["keep", "stores", "--from", "HEAD", *FLAGS])
    assert sources[0].reachable == ("localhost:6379", str(Path.cwd() / "run/db.sock"))


def test_init_writes_the_flags_for_the_gate_to_pass_on(project, sources, capsys):
    spellings = {
        "localhost:6379": "localhost:6379",
        "[::1]:80": "[::1]:80",
        "run/db.sock": "../run/db.sock",
        "ci/db.sock": "./db.sock",
        "@abstract/name": "@abstract/name",
    }
    flags = [word for server in spellings for word in ("--reachable", server)]
    arguments = ["--source", "shop.py", "--only", SURFACE, "--file", "ci/invariants.yaml"]
    assert main(["init", *arguments, *flags, "--unconfined"]) == 0
    printed = capsys.readouterr().out
    assert "--reachable @abstract/name --unconfined\n" in printed
    assert f"--reachable @abstract/name --unconfined --only {SURFACE} --site {PUT}\n" in printed
    expected = ((), tuple(spellings.values()), True)
    assert permissions(load_registry(Path("ci/invariants.yaml"), BUILT_INS).subjects["shop"]) == expected

    project.pytest("--invariants-check", "--invariants-file=ci/invariants.yaml")
    assert [*map(permissions, sources)] == [expected, expected]


def test_init_adds_a_check_with_the_permissions_that_its_subject_has(project, sources):
    subject = "{source: shop.py, writable: build, reachable: 'localhost:6379', unconfined: true}"
    project.write("invariants.yaml", f"version: 2\nsubjects: {{shop: {subject}}}\ninvariants:\n")
    assert main(["init", "--source", "shop.py", "--only", SURFACE]) == 0
    assert [*map(permissions, sources)] == [(("build",), ("localhost:6379",), True)]


def test_init_does_not_take_a_url_for_a_path(sources):
    main(["init", "--source", "shop.py", "--only", SURFACE, "--reachable", "redis://localhost"])
    with pytest.raises(BadInput, match="redis://localhost"):
        sources[0].permissions()
