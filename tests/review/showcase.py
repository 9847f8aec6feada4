"""A project on the specimens with cells of many statuses. docs/report.png shows its report."""

import os
import shlex
import subprocess
import sys

from tests.cli import shop

from . import ROOT

REGISTRY = """\
version: 1
issue_url: https://example.org/issues/{}
subjects:
  dashboard: {kind: store, adapter: "tests.specimens.sqlite_broken:DropsTheResultRow"}
  pipeline: {kind: store, adapter: "tests.specimens.duckdb_broken:FailsTheBatch"}
  sessions: {kind: store, adapter: "tests.specimens.sqlite_broken:KeepsEveryResult"}
  sink.file: {kind: sink}
  sink.http: {kind: sink}
  sink.kafka: {kind: sink, external: true}
  sink.noop: {kind: sink}
invariants:
  checkpoint.never_silently_noops:
    applies_to: [dashboard, sessions]
    violated_once: ["#115"]
  pipeline.batch.independent_of_window_io:
    applies_to: pipeline
  memory.flat_under_soak:
    applies_to: sessions
    with: {cycles: 400}
    tracked: {sessions: "#183"}
  sink.flush.keeps_batch:
    claim: A failed flush leaves every undelivered row buffered.
    applies_to: sink
    exempt:
      sink.noop: {reason: It has no destination.}
  sink.close.flushes:
    claim: Closing a sink delivers what it has buffered.
    applies_to: [sink.file, sink.http]
    enforced: false
"""

TESTS = """\
import pytest

@pytest.mark.invariant("sink.flush.keeps_batch", subject="sink.file")
def test_file_keeps_batch():
    pass

@pytest.mark.invariant("sink.flush.keeps_batch", subject="sink.http")
def test_http_keeps_batch():
    pytest.skip("the server is not running")
"""


def run_showcase(folder):
    """Run it with the real checks, and give its HTML report."""
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "invariants.yaml").write_text(REGISTRY)
    (folder / "test_sinks.py").write_text(TESTS)
    done = paste("pytest --invariants-report=report.html", folder)
    assert done.returncode == 1, done.stdout
    return folder / "report.html"


SHOP_REGISTRY = """\
version: 1
subjects:
  shop: {source: ../shop.py}
  outbox: {}
invariants:
  write.errors_surface:
    except_at: {shop: ["../shop.py:put"]}
    tracked: {shop: Later.}
  write.is_atomic:
  checkpoint.never_silently_noops:
  outbox.keeps: {claim: It keeps., applies_to: outbox}
"""
OWN_TEST = """\
import pytest

@pytest.mark.invariant("outbox.keeps")
def test_keeps():
    assert 1 == 2
"""


def run_shop(folder):
    """A source with a known fault, a new one and an untried site. Its registry is not at the default path."""
    (folder / "ci").mkdir()
    (folder / "ci/invariants.yaml").write_text(SHOP_REGISTRY)
    (folder / "pytest.ini").write_text("[pytest]\n")
    unreached = "\ndef trim(db):\n    db.execute('DELETE FROM cache')\n"
    (folder / "shop.py").write_text(
        shop.SOURCE.rpartition("    with db:")[0] + shop.CARELESS_CLEAR + unreached
    )
    (folder / "test_shop.py").write_text(shop.TESTS)
    (folder / "test_outbox.py").write_text(OWN_TEST)
    done = paste("pytest --invariants-file=ci/invariants.yaml --invariants-report=report.html", folder)
    assert done.returncode == 1, done.stdout
    return folder / "report.html"


def paste(command, folder):
    """Run a command as a report gives it."""
    program, *arguments = shlex.split(command)
    module = {"pytest": "pytest", "storage-invariants": "pytest_storage_invariants"}[program]
    return subprocess.run(
        [sys.executable, "-m", module, *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_ADDOPTS": "-p no:hypothesispytest"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
