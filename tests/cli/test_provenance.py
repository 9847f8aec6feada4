"""The HTML report names its commit and time, under pytest and from `report`."""

import re
from datetime import datetime, timezone

import pytest


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    for name in ("GITHUB_SHA", "CI_COMMIT_SHA"):
        monkeypatch.delenv(name, raising=False)


def provenance(project):
    return re.search(r'id="provenance">(.*?)</p>', project.read("run.html"))[1]


def test_in_a_checkout(green):
    green.git("init")
    green.commit()
    commit = green.git("rev-parse", "HEAD").stdout.decode().strip()
    start = datetime.now(timezone.utc).replace(microsecond=0)
    assert green.pytest("--invariants-report=run.html", "--junitxml=run.xml").status == 0
    line = provenance(green)
    assert commit in line
    assert "uncommitted" not in line
    assert (
        start <= datetime.fromisoformat(re.search('datetime="(.*?)"', line)[1]) <= datetime.now(timezone.utc)
    )
    green.replace("tests/test_keeps.py", "pass", "assert True")
    assert green.command("report", "run.xml", "--report", "run.html").status == 0
    assert commit in provenance(green)
    assert "with uncommitted changes" in provenance(green)


def test_without_git_the_commit_is_the_one_that_ci_names(green, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert green.pytest("--invariants-report=run.html").status == 0
    assert "commit" not in provenance(green)
    monkeypatch.setenv("GITHUB_SHA", "f00d" * 10)
    assert green.pytest("--invariants-report=run.html").status == 0
    assert "f00d" * 10 in provenance(green)
