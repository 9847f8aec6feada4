"""The crash model on literal records. The folder is 0, and the files `db` and `log` are 1 and 2."""

import pytest

from pytest_storage_invariants.adapter.power import account
from pytest_storage_invariants.adapter.power.model import ROOT, Record, State

DB, LOG, NEW, FOLDER = 1, 2, 3, 4


def record(*entries):
    return Record({(ROOT, "db"): DB, (ROOT, "log"): LOG}, {ROOT, FOLDER}, list(entries))


def page(file, number):
    return ("write", file, number * 4096, b"x" * 4096)


def survivors(*entries):
    """For each state that a cut at the end may leave, the entries other than syncs that are on the disk."""
    changes = [index for index, entry in enumerate(entries) if not entry[0].startswith("sync")]
    states = record(*entries).states_at(len(entries))
    return {"".join(str(index) for index in changes if index not in state.dropped) for state in states}


CREATE, RENAME = ("create", ROOT, "new", NEW, False), ("rename", ROOT, "new", ROOT, "db")
UNLINK = ("unlink", ROOT, "log")
CASES = {
    "each prefix and each single loss": (
        [page(DB, 0), page(DB, 1), page(DB, 2)],
        {"", "0", "01", "012", "12", "02"},
    ),
    "a page never holds a later write alone": ([page(DB, 0), page(DB, 0)], {"", "0", "01"}),
    "the same page of two files": ([page(DB, 0), page(LOG, 0)], {"", "0", "1", "01"}),
    "a sync covers its own file only": ([page(DB, 0), page(LOG, 0), ("sync", DB)], {"0", "01"}),
    "a sync of a range covers its pages": ([page(DB, 0), page(DB, 1), ("sync", DB, 4096, 1)], {"1", "01"}),
    "a sync covers nothing after it": ([("sync", DB), page(DB, 0)], {"", "1"}),
    "syncing everything": ([page(DB, 0), UNLINK, ("sync all",)], {"01"}),
    "names arrive in order": ([CREATE, UNLINK], {"", "0", "01"}),
    "a file's sync covers its creation and earlier names": ([UNLINK, CREATE, ("sync", NEW)], {"01"}),
    "a file's sync does not cover its renaming": ([CREATE, RENAME, ("sync", NEW)], {"0", "01"}),
    "a deletion needs the folder's sync": ([UNLINK, ("sync", DB)], {"", "0"}),
    "a folder's sync covers names and not bytes": ([CREATE, page(NEW, 0), ("sync", ROOT)], {"0", "01"}),
    "a rename may overtake the bytes": ([CREATE, page(NEW, 0), RENAME], {"", "0", "1", "01", "02", "012"}),
    "another folder's sync covers nothing": ([UNLINK, ("sync", FOLDER)], {"", "0"}),
}


@pytest.mark.parametrize(("entries", "expected"), CASES.values(), ids=CASES)
def test_states_that_a_cut_may_leave(entries, expected):
    assert survivors(*entries) == expected


def test_cuts_are_before_each_sync_at_each_acknowledgement_and_at_the_end():
    assert record(page(DB, 0), ("sync", DB), page(DB, 1), page(DB, 2), UNLINK).cuts([3]) == [1, 3, 5]


def test_file_goes_with_the_folder_that_was_lost():
    made = record(("create", ROOT, "sub", FOLDER, True), ("create", FOLDER, "body", NEW, False))
    assert made.paths(State(2))["sub/body"] == NEW
    assert made.paths(State(2, frozenset({0}))) == {".": ROOT, "db": DB, "log": LOG}


def test_rename_replaces_the_file_of_that_name():
    assert record(CREATE, RENAME).paths(State(2)) == {".": ROOT, "db": NEW, "log": LOG}


def test_states_that_differ_only_in_a_deleted_file_have_one_image():
    made = record(page(LOG, 0), UNLINK)
    assert made.image(State(2)) == made.image(State(2, frozenset({0}))) != made.image(State(1))


def test_account_says_what_was_synced_and_dropped():
    made = record(page(LOG, 0), ("sync", LOG), page(DB, 0), page(DB, 1), UNLINK)
    said = account.describe(made, made.synced(5))
    assert said == "synced: log; dropped: 2 writes to db and the deletion of log"
