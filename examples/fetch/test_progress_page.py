"""An invariant of the team's own, proven with the same primitives as the built-in checks."""

import pytest

from pytest_storage_invariants import Refused


@pytest.mark.invariant("progress.counts_only_stored_pages")
def test_progress_leaves_out_a_page_that_the_disk_refused(storage_scenario):
    store = storage_scenario.open()
    store.write(2)
    with store.full_disk(), pytest.raises(Refused):
        store.write()
    with store.writer():
        assert "pages: 3 pages" in store.call("progress_page")
    store.crash()
    store.require_stored()
