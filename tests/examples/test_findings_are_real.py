"""Each `failing` on a real library is confirmed without the harness, and so is its fix."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from .recipes import FINDINGS, RECIPES

SYMPTOMS = (
    "database is locked",
    "already exists",
    "journal mode is delete",
    "Cannot CHECKPOINT",
    "half a batch",
)


@pytest.mark.parametrize(
    ("adapter", "check"), [(a, c) for a, checks in FINDINGS.items() for c in sorted(checks)]
)
def test_finding_shows_by_default_and_not_when_tuned(tmp_path, adapter, check):
    def confirm(adapter):
        script = Path(__file__).with_name("confirm_findings.py")
        path = os.pathsep.join(filter(None, [str(RECIPES), os.environ.get("PYTHONPATH")]))
        (directory := tmp_path / adapter.partition(":")[2]).mkdir()
        command = [sys.executable, script, adapter, check, directory]
        return subprocess.check_output(
            command, env={**os.environ, "PYTHONPATH": path}, text=True, timeout=120
        )

    with ThreadPoolExecutor() as pool:  # Both spend most of their time waiting for a rival.
        default, tuned = pool.map(confirm, [adapter, adapter.replace("Default", "Tuned")])
    assert any(symptom in default for symptom in SYMPTOMS), default
    assert tuned == "fine\n"
