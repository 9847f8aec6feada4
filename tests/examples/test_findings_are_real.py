"""Each `failing` on a real library is confirmed without the harness, and so is its fix."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from .recipes import FINDINGS, RECIPES, fixed

pytestmark = pytest.mark.long

SYMPTOMS = (
    "database is locked",
    "already exists",
    "journal mode is delete",
    "Cannot CHECKPOINT",
    "half a batch",
    "key was lost",
    "did not return",
)


@pytest.mark.parametrize(
    ("adapter", "check"), [(a, c) for a, checks in FINDINGS.items() for c in sorted(checks)]
)
def test_finding_shows_and_its_fix_cures_it(tmp_path, adapter, check):
    def confirm(adapter):
        script = Path(__file__).with_name("confirm_findings.py")
        path = os.pathsep.join(filter(None, [str(RECIPES), os.environ.get("PYTHONPATH")]))
        (directory := tmp_path / adapter.partition(":")[2]).mkdir()
        command = [sys.executable, script, adapter, check, directory]
        return subprocess.check_output(
            command, env={**os.environ, "PYTHONPATH": path}, text=True, timeout=120
        )

    with ThreadPoolExecutor() as pool:  # Both spend most of their time waiting for a rival.
        before, after = pool.map(confirm, [adapter, fixed(adapter, check)])
    assert any(symptom in before for symptom in SYMPTOMS), before
    assert after == "fine\n"
