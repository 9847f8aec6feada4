"""The whole catalog on real libraries."""

import json
import subprocess
import sys

import pytest

from pytest_storage_invariants.harness.catalog import CATALOG

from .recipes import FINDINGS, RECIPES


@pytest.mark.parametrize("adapter", FINDINGS)
def test_probe_finds_exactly_the_known_faults(adapter):
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", adapter, "--json"]
    run = subprocess.run(command, cwd=RECIPES, capture_output=True, text=True)
    verdicts = json.loads(run.stdout)
    assert list(verdicts) == list(CATALOG)
    red = {id: v for id, v in verdicts.items() if v["status"] not in ("covered", "not_applicable")}
    assert {id: v["status"] for id, v in red.items()} == dict.fromkeys(FINDINGS[adapter], "failing"), red
    assert sum(v["status"] == "covered" for v in verdicts.values()) >= 11
    assert run.returncode == bool(red)
