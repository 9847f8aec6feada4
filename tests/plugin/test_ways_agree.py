"""A plain run, xdist, and shards with `report` come to the same verdicts."""

import shutil
from pathlib import Path

import pytest

from tests.cli.shop import write_shop

ATOMIC = "write.is_atomic"
REGISTRY = "version: 2\nsubjects:\n  app: {{source: {source}}}\ninvariants:\n  write.is_atomic:\n"
SAMPLES = Path(__file__).parents[1] / "suite"
COMMITS_TWICE = """
def clear(db, is_logged=False):
    if is_logged:
        with db:
            db.execute("INSERT INTO cache VALUES ('clearing')")
        with db:
            db.execute("INSERT INTO log VALUES ('cleared')")
        return
    with db:
        db.execute("DELETE FROM cache")
"""
TEST_OF_THE_BRANCH = """
def test_logged_clear(tmp_path):
    db = sqlite3.connect(tmp_path / "shop.db", timeout=0)
    db.executescript("CREATE TABLE cache (key); CREATE TABLE log (line)")
    shop.clear(db, is_logged=True)
    db.close()
"""


def outcome(project, status):
    """The exit status, the gate's findings, and the status of the cell and of each site."""
    level = project.reported(ATOMIC, "app")
    (verdict,) = level["tests"][0]["verdicts"]
    sites = {site["site"]: (site["status"], site["statements"], site["through"]) for site in verdict["sites"]}
    return status, [finding["message"] for finding in project.report()["findings"]], level["status"], sites


def agreed_outcome(project, parts):
    def pytest_status(*arguments):
        """A sample's imports must not stay in this process, and only the check needs to run."""
        return project.pytester.runpytest_subprocess("-k", ATOMIC, *arguments).ret

    gate = ("--invariants-check", "--invariants-report=run.json")
    plain = outcome(project, pytest_status(*gate))
    project.remove("run.json")
    assert outcome(project, pytest_status("-n2", *gate)) == plain
    project.remove("run.json")
    shards = [f"{number}.xml" for number in range(1, parts + 1)]
    for number, shard in enumerate(shards, start=1):
        pytest_status("--invariants-shard", f"--invariants-part={number}/{parts}", f"--junitxml={shard}")
    report = project.command("report", *shards, "--check", "--report", "run.json")
    assert outcome(project, report.status) == plain
    return plain


def test_a_new_branch_that_commits_twice_fails_the_gate_in_every_way(project):
    write_shop(project)
    project.write("invariants.yaml", REGISTRY.format(source="shop.py"))
    assert project.pytest("--invariants").status == 0
    project.write("shop.py", project.read("shop.py").partition("def clear")[0] + COMMITS_TWICE)
    project.write("test_shop.py", project.read("test_shop.py") + TEST_OF_THE_BRANCH)
    status, findings, _, _ = agreed_outcome(project, parts=3)
    assert status == 1
    assert f"{ATOMIC}[app] is no longer tried at shop.py:clear" in findings


@pytest.mark.parametrize(
    ("sample", "source"),
    [
        ("shop", "shop/plain.py"),
        pytest.param("handlers", "notes/plain.py", marks=pytest.mark.long),
        pytest.param("twins", "bank/plain.py", marks=pytest.mark.long),
    ],
)
def test_every_way_agrees_on_a_sample_project(project, sample, source):
    shutil.copytree(SAMPLES / sample, project.path, dirs_exist_ok=True)
    project.write("invariants.yaml", REGISTRY.format(source=source))
    _, _, _, sites = agreed_outcome(project, parts=2)
    assert "covered" in {status for status, _, _ in sites.values()}
