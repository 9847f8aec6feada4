from pathlib import Path

import pytest

from pytest_storage_invariants.ledger.readers.reports import read_reports

from .samples import one_cell


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The results that a report of this content gives for a registry of one cell."""
    monkeypatch.chdir(tmp_path)

    def read(content):
        Path("run.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_reports([("unit", Path("run.xml"))], one_cell()).results

    return read
