"""This project's workflow and actions, and the documented workflows: lint, and what the jobs would run."""

import shutil
import subprocess

import pytest
import yaml

from . import ROOT
from .ci_page import FIRST_JOB, ONE_JOB, SHARDS
from .origin import shell
from .programs import program
from .runner import VENDORED, git

WORKFLOW = (ROOT / ".github/workflows/ci.yml").read_text()
JOBS = yaml.safe_load(WORKFLOW)["jobs"]


def as_workflow(name):
    """actionlint does not look into an action's steps, so they are given to it as a reusable workflow."""
    action = yaml.safe_load((ROOT / ".github/actions" / name / "action.yml").read_text())
    inputs = {key: {"type": "string"} for key in action.get("inputs", {})}
    outputs = {key: output["value"] for key, output in action.get("outputs", {}).items()}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    job |= {"outputs": outputs} if outputs else {}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})


WORKFLOWS = {
    "ci": WORKFLOW,
    "gate": as_workflow("gate"),
    "test-tools": as_workflow("test-tools"),
    "first job": FIRST_JOB,
    "one job": ONE_JOB,
    "shards": SHARDS,
}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_actionlint_finds_nothing(tmp_path, name):
    actionlint = program("actionlint")
    git(tmp_path, "init")
    for copy in (tmp_path, tmp_path / VENDORED):
        shutil.copytree(ROOT / ".github", copy / ".github")
    (tmp_path / ".github/workflows/ci.yml").write_text(WORKFLOWS[name])
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_value_is_interpolated_into_a_shell(name):
    jobs = yaml.safe_load(WORKFLOWS[name])["jobs"].values()
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert scripts
    assert [script for script in scripts if "${{" in script] == []


@pytest.mark.parametrize("name", ["ci", "first job", "one job", "shards"])
def test_only_read_permission_is_asked_for(name):
    assert yaml.safe_load(WORKFLOWS[name])["permissions"] == {"contents": "read"}


@pytest.mark.parametrize(
    ("job", "value", "expected"),
    [
        ("lint", "", ["ruff", "mypy", "lint-imports"]),
        ("test", "8", ["pytest==8.*", "--invariants-check", "-m 'not long'", "-m long"]),
        ("duckdb", "1.4", ["in 1.4;", "duckdb=="]),
    ],
)
def test_a_jobs_step_reaches_its_target_in_the_makefile(tmp_path, job, value, expected):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    step = JOBS[job]["steps"][-1]
    environment = {
        name: text.replace("${{ matrix.pytest }}", value).replace("${{ matrix.duckdb }}", value)
        for name, text in step.get("env", {}).items()
    }
    # A dry run: the real one would run this test again.
    done = shell(tmp_path, step["run"], MAKEFLAGS="n", **environment)
    assert done.returncode == 0, done.stdout
    assert [text for text in expected if text not in done.stdout] == []
