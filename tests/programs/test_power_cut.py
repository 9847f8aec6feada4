"""`LiveStore.power_cut()`, in real pytest runs."""

import sys

import pytest

from tests.plugin.test_scenario import scenario

__all__ = ["scenario"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")

TWO_CUTS = """
    store.write(2)
    store.reopen()
    store.write(2)
    store.power_cut()
    store.reopen()
    store.write(2)
    store.crash()
    store.reopen()
    store.write()
    store.power_cut()
    store.require_stored()
    assert len(store.keys()) == 8
"""


@pytest.mark.parametrize(
    "adapter", ["sqlite_power:WalFull", "sqlite_power:DeleteExtra", "duckdb_correct:Store"]
)
def test_store_that_syncs_keeps_its_keys_through_reopenings_and_two_cuts(scenario, adapter):
    run, level = scenario(adapter, TWO_CUTS)
    assert level["status"] == "covered", run.text


def test_each_cut_drops_what_was_not_synced_even_by_an_earlier_process(scenario):
    body = """
        store.reopen()
        kept = store.keys() | set(store.write())
        store.call("checkpoint")
        for _ in range(2):
            lost = store.write(2)
            store.crash()
            store.reopen()
            assert store.keys() == kept | set(lost)
            store.power_cut()
            store.reopen()
            assert store.keys() == kept
    """
    run, level = scenario("sqlite_power:WalNormal", body)
    assert level["status"] == "covered", run.text


def test_key_that_a_cut_loses_fails_the_test(scenario):
    run, level = scenario(
        "sqlite_power:DeleteFull", "store.write()\nstore.power_cut()\nstore.require_stored()"
    )
    assert level["status"] == "failing"
    assert "the power was cut" in run.text


def test_what_the_model_cannot_replay_is_inconclusive(scenario):
    run, level = scenario("sqlite_power:CountsThroughMmap", "store.write()\nstore.power_cut()")
    assert level["status"] == "inconclusive"
    assert "does not give the real counter" in run.text


def test_store_in_memory_has_no_power_to_cut(scenario):
    run, level = scenario("duckdb_correct:InMemory", "store.power_cut()")
    assert level["status"] != "covered"
    assert "not_applicable: power_cut() cannot be done: a store in memory has no disk" in run.text
