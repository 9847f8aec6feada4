"""The checks that only read the watched run, through each driver and library."""

from pathlib import Path

from .test_sites import assert_only_the_marked_fail, sites_of

WATCHED = Path(__file__).with_name("watched")


def test_lost_commits_missing_tables_and_orphans_are_told_from_their_look_alikes():
    checks = ["write.is_committed", "write.fits_schema", "delete.leaves_no_orphans"]
    found = sites_of(WATCHED, "club", checks=checks)
    assert_only_the_marked_fail(found, WATCHED / "club")
    advised = {site.site.rpartition(":")[2] for site in found[checks[0]] if site.harm == "advice"}
    assert advised == {"leaves_it_to_the_caller", "Batch.add", "is_given_a_session", "is_given_aiosqlite"}
