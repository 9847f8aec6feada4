"""The recipe for a command-line program, on the sqlite3 shell."""

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from tests.adapter.checking import run_check
from tests.review.programs import program

from .recipes import RECIPES


@pytest.mark.long
@pytest.mark.parametrize(("adapter", "status"), [("Default", "failing"), ("Tuned", "covered")])
@pytest.mark.parametrize(
    "check", ["writer.survives_readers", "writer.waits_for_writer", "power.keeps_acknowledged_writes"]
)
def test_verdict(adapter, check, status):
    program("sqlite3")
    verdict = run_check(check, Adapter(f"command_line_store.py:{adapter}", RECIPES))
    assert verdict.status == status, verdict.describe()
