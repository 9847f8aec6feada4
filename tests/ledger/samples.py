"""Small registries and results for tests of the ledger's logic."""

from pathlib import Path
from textwrap import dedent

from hypothesis import settings

from pytest_storage_invariants.core.check import Check
from pytest_storage_invariants.core.settings import Setting
from pytest_storage_invariants.ledger.evidence import Result
from pytest_storage_invariants.ledger.registry.loader import parse_registry
from pytest_storage_invariants.ledger.registry.model import CellKey, Claim

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def built_in(claim, **keys):
    return Check(id="", claim=claim, scenario="", limits="", fix="", **keys)


BUILT_INS = {
    "memory.flat": built_in(
        "Memory stays flat.",
        class_="liveness",
        settings=(
            Setting("cycles", "count", 100, "How many.", minimum=20),
            Setting("growth", "size", 0, "How much."),
            Setting("pause", "duration", 1, "How long.", minimum=0.05),
        ),
    ),
    "writer.survives": built_in("A writer survives.", fits_source=True),
    "upgrade.opens_earlier_stores": built_in("Old stores open.", fits_source=True),
}

FULL = """\
version: 1
levels: [unit, integration]
issue_url: https://example.org/issues/{}

subjects:
  dashboard:
    kind: store
    adapter: tests/adapters.py:Dashboard
    timeout: 2m
  sink.kafka: {kind: sink, external: true}
  sink.file: {kind: sink}
  sink.noop: {kind: sink}

invariants:
  memory.flat:
    with: {cycles: 50, growth: 2KiB, pause: 50ms}
    violated_once: ["#115"]
  sink.keeps:
    claim: A failed flush keeps its rows, café or not.
    class: safety
    applies_to: sink
    requires: [integration]
    proven_by: {sink.kafka: ["*TestKafka_Keeps*"]}
    tracked: {sink.file: "#183"}
    exempt:
      sink.noop:
        reason: It has no destination.
        proven_by: "*test_noop_discards"
        until: 2027-06-30
  commit.fast:
    claim: A commit stays fast.
    applies_to: [store, sink.file]
    enforced: false
    budget: {at_most: 3x, of: "*test_quiet", stat: mean}
"""

KEY = CellKey("keeps", "store")


def load(text, folder=Path()):
    return parse_registry(dedent(text), folder / "invariants.yaml", BUILT_INS, label="invariants.yaml")


def one_cell_text(keys=""):
    """A registry of the cell KEY, with these further keys on its invariant."""
    header = "version: 1\nlevels: [unit, live]\nsubjects: {store: {}}\n"
    return f"{header}invariants:\n  keeps: {{claim: It keeps., {keys}}}\n"


def one_cell(keys="", folder=Path()):
    return load(one_cell_text(keys), folder)


def result(status, name="a", level="unit", **fields):
    return Result(name, name, (Claim(KEY, level),), status, **fields)
