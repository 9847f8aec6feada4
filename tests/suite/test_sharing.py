"""callers.safe_across_threads for a source, with threads and with tasks."""

from pathlib import Path

from .test_sites import assert_only_the_marked_fail, sites_of

CHECK = "callers.safe_across_threads"
SHARING = Path(__file__).with_name("sharing")


def test_callers_that_share_a_connection_fail_unless_they_take_turns():
    found = sites_of(SHARING, "kiosk", checks=[CHECK])
    assert_only_the_marked_fail(found, SHARING / "kiosk")
    statuses = {site.site.rpartition(":")[2].rpartition(".")[2]: site.status for site in found[CHECK]}
    correct = [
        "holds_a_lock",
        "only_reads",
        "logs_by_chance",
        "takes_a_cursor",
        "awaits_under_a_lock",
        "never_awaits",
    ]
    assert {name: statuses[name] for name in correct} == dict.fromkeys(correct, "covered")
    unclear = ["is_given_its_connection", "is_made_for_each_request", "shares_inside_one_call"]
    assert {name: statuses[name] for name in unclear} == dict.fromkeys(unclear, "untried")
    assert [site.harm for site in found[CHECK] if site.site.endswith(".begins_twice")] == ["data"]
    assert not {"is_never_on_a_thread", "open", "__init__"} & statuses.keys()
