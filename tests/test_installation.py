"""Installed from a wheel or a git URL, it runs in a new project. These tests need a package index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.notes import ADAPTER, SOURCE
from tests.suite import files
from tests.suite.test_sites import SWALLOWS, TEST

ROOT = Path(__file__).parents[1]
NAME = "pytest-storage-invariants"


def run(*command, cwd):
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("PYTEST", "PYTHONPATH"))
    }
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def succeed(*command, cwd):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    succeed(sys.executable, "-m", "build", "--wheel", cwd=source)
    return next(source.glob("dist/*.whl")).as_uri()


def git_url(source):
    succeed("git", "init", cwd=source)
    succeed("git", "add", ".", cwd=source)
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.org", "-c", "commit.gpgsign=false"]
    succeed("git", *identity, "commit", "--message", "Source", cwd=source)
    return f"git+file://localhost{source}"


@pytest.mark.long
@pytest.mark.parametrize("publish", [wheel, git_url])
def test_it_runs_in_a_new_project_without_and_with_the_extra(tmp_path, publish):
    source, project, programs = tmp_path / "source", tmp_path / "new project", tmp_path / "venv/bin"
    shutil.copytree(ROOT / "pytest_storage_invariants", source / "pytest_storage_invariants")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    url = publish(source)
    shutil.copytree(ROOT / "examples/pipeline", project)
    (project / "notes.py").write_text(SOURCE)
    succeed(sys.executable, "-m", "venv", programs.parent, cwd=project)
    pipeline = ["probe", "pipeline_adapter.py:InMemory", "--only", "pipeline.batch.independent_of_window_io"]

    succeed(programs / "pip", "install", f"{NAME} @ {url}", cwd=project)
    succeed(programs / "storage-invariants", "init", "--adapter", ADAPTER, cwd=project)
    printed = succeed(programs / "pytest", "--invariants-check", "--invariants-report=run.html", cwd=project)
    assert "The gate holds." in printed
    assert "busy=1" in (project / "run.html").read_text()
    assert "No module named 'duckdb'" in run(programs / "storage-invariants", *pipeline, cwd=project).stdout

    # Only an install that is not editable makes pytest warn of a plugin that was imported before it.
    strict = {"pytest.ini": "[pytest]\nfilterwarnings = error"}
    own = files.project(tmp_path / "own tests", app=SWALLOWS.format(":memory:"), test_app=TEST, **strict)
    found = run(programs / "storage-invariants", "probe", "--only", "write.errors_surface", cwd=own)
    assert "add loses its change" in found.stdout, found.stderr

    succeed(programs / "pip", "install", f"{NAME}[duckdb] @ {url}", cwd=project)
    assert "1 covered" in succeed(programs / "storage-invariants", *pipeline, cwd=project)
