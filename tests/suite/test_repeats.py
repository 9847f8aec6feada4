"""The checks that open a store again, and that give a call a long list."""

from pathlib import Path

import apsw
import pytest

from .test_sites import assert_only_the_marked_fail, sites_of

REPEATS = Path(__file__).with_name("repeats")


@pytest.fixture(scope="module")
def found():
    return sites_of(REPEATS, "depot", checks=["open.is_repeatable", "statement.takes_long_list"])


def by_name(sites):
    return {site.site.rpartition(":")[2]: site for site in sites}


def test_only_the_marked_functions_fail(found):
    assert_only_the_marked_fail(found, REPEATS / "depot")


def test_a_command_for_a_new_store_gets_advice_and_an_append_is_no_site(found):
    sites = by_name(found["open.is_repeatable"])
    assert sites["init_db"].harm == "advice"
    assert "darken" not in sites


def test_a_finding_has_the_fewest_items_that_meet_its_limit(found):
    sites = by_name(found["statement.takes_long_list"])
    rows = apsw.Connection("").limit(apsw.SQLITE_LIMIT_VARIABLE_NUMBER) // 2 + 1
    assert sites["by_rows"].reason.startswith(f"with {rows:,} items in `notes`")
    assert sites["by_union"].reason.startswith("with 501 items in `names`")
    assert sites["in_pieces"].status == sites["with_a_fallback"].status == "covered"
    assert "by_status" not in sites
