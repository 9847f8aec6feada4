"""The repository's own registry leaves out no check that fits an example."""

import pytest

from pytest_storage_invariants.adapter.run.catalog import SCRIPTS
from pytest_storage_invariants.adapter.run.runner import Adapter, misfit, surveyed
from pytest_storage_invariants.built_ins import BUILT_INS
from pytest_storage_invariants.ledger.registry.loader import load_registry

from .incidents import EXAMPLES

REGISTRY = load_registry(EXAMPLES.parent / "invariants.yaml", BUILT_INS)


@pytest.mark.parametrize("subject", REGISTRY.subjects.values(), ids=REGISTRY.subjects)
def test_every_check_that_fits_is_enforced(subject):
    with surveyed(Adapter(subject.adapter, REGISTRY.folder)) as (_, survey):
        fitting = {id for id, script in SCRIPTS.items() if not misfit(script, survey)}
    if subject.name == "dashboard":  # Only running the check shows that it refuses a second thread.
        fitting.remove("callers.safe_across_threads")
    cells = [cell for cell in REGISTRY.cells.values() if cell.subject == subject and cell.has_check]
    assert {cell.invariant.id for cell in cells if cell.gate == "enforced"} == fitting
