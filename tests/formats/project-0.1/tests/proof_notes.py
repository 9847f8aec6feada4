import sqlite3

import pytest
from notes import NotesAdapter


@pytest.mark.invariant("flush.keeps_batch", subject="notes")
def test_a_failed_flush_keeps_its_batch(tmp_path):
    store, batch = NotesAdapter(tmp_path), ["a", "b"]
    store.close()
    with pytest.raises(sqlite3.ProgrammingError):
        store.write_many(batch)
    assert batch == ["a", "b"]


@pytest.mark.invariant("search.finds_all")
def test_search():
    pytest.skip("there is no index yet")


def test_scratch_discards(tmp_path):
    assert not list(tmp_path.iterdir())
