"""The ledger knows the built-in checks from their own files, so only running one imports the harness."""

import subprocess
import sys

import pytest

from tests.plugin.project import REGISTRY

BUILT_IN = """\
  memory.flat_under_soak:
    applies_to: store
    with: {max_bytes_per_cycle: 100}
    tracked: It has no adapter yet.
"""
WITHOUT_THE_HARNESS = (
    "import runpy, sys; sys.modules['pytest_storage_invariants.system'] = None; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def run_without_the_harness(*arguments):
    command = [sys.executable, "-c", WITHOUT_THE_HARNESS, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [
        "pytest --invariants-check --invariants-report=run.html",
        "pytest_storage_invariants page --check",
        "pytest_storage_invariants diff HEAD",
        "pytest_storage_invariants report --check run.xml --report run.html",
    ],
)
def test_what_runs_no_check_does_not_import_the_harness(green, command):
    green.write("invariants.yaml", REGISTRY + BUILT_IN)
    green.pytest("--invariants", "--junitxml=run.xml")
    green.git("init")
    green.commit()
    done = run_without_the_harness(*command.split())
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_import_of_the_harness_would_be_noticed():
    assert "ModuleNotFoundError" in run_without_the_harness("pytest_storage_invariants", "probe").stderr
