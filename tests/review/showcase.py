"""A project on the specimens with cells of many statuses. docs/report.png shows its report."""

import os
import subprocess
import sys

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
    command = [sys.executable, "-m", "pytest", "--invariants-report=report.html"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_ADDOPTS": ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return folder / "report.html"
