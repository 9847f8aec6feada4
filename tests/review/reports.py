"""Run reports from a registry's text and given evidence, through the real gate."""

import json

from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.registry.loader import load_registry
from pytest_storage_invariants.ledger.registry.model import CellKey, Claim


def result(invariant="keeps", subject="store", status="covered", *, level="unit", name="test", **fields):
    return Result(name, name, (Claim(CellKey(invariant, subject), level),), status, **fields)


def report_of(folder, results, *, judged=None, uncollected=(), **registry):
    document = {"version": 1, "subjects": {"store": {}}, "invariants": {"keeps": {"claim": "It keeps rows."}}}
    path = folder / "invariants.yaml"
    path.write_text(json.dumps(document | registry, indent=1))
    loaded = load_registry(path, BUILT_INS)
    scope = Scope(judged or loaded.levels, external=False)
    return settle(loaded, Evidence(tuple(results), uncollected), scope, Policy("pytest"))


def grid(folder, invariants, subjects):
    """A full matrix, in which one cell in 37 fails and one in 37 is skipped."""
    rows = {f"rule.{row:03}": {"claim": f"Rule {row} holds."} for row in range(invariants)}
    columns = {f"store-{column:02}": {} for column in range(subjects)}
    keys = [(row, column) for row in rows for column in columns]
    statuses = {3: "failing", 20: "skipped"}
    results = [result(*key, statuses.get(index % 37, "covered")) for index, key in enumerate(keys)]
    return report_of(folder, results, subjects=columns, invariants=rows)
