"""The checks of locks that read the watched run."""

from pathlib import Path

from .test_sites import assert_only_the_marked_fail, sites_of

LOCKS = Path(__file__).with_name("locks")


def test_waits_under_the_write_lock_and_dropped_locks_are_found_in_each_stack():
    found = sites_of(LOCKS, "mailroom", checks=["locks.not_held_across_waits", "locks.never_dropped"])
    assert_only_the_marked_fail(found, LOCKS / "mailroom")
    advised = [site.site for site in found["locks.not_held_across_waits"] if site.harm == "advice"]
    assert advised == ["mailroom/plain.py:calls_what_it_is_given"]
