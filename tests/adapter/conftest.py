import tempfile
import textwrap
from pathlib import Path

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from tests.adapter.checking import run_check

from .leftovers import leftovers

ROOT = Path(__file__).parents[2]
HEADER = """\
import asyncio, os, sqlite3, subprocess, sys, threading, time
from pathlib import Path
from tests.specimens.sqlite_store import Store
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def verdict_of(tmp_path, scratch):
    """Runs a check on the class `App` of this source, and requires that nothing is left behind."""

    def run(source, check="writer.survives_readers", timeout=None):
        (tmp_path / "app.py").write_text(HEADER + textwrap.dedent(source))
        verdict = run_check(check, Adapter("app.py:App", tmp_path, timeout, (str(ROOT),)))
        assert leftovers(scratch) == []
        return verdict

    return run
