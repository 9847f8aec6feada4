"""The checkers, on literal histories."""

import pytest

from pytest_storage_invariants.adapter.judge import checkers, differences, growth
from pytest_storage_invariants.core import merge as verdicts
from pytest_storage_invariants.core import reports
from pytest_storage_invariants.core.history import Disturbance, History, Operation
from pytest_storage_invariants.core.snapshot import Snapshot, Table
from pytest_storage_invariants.core.verdict import Rows, Tried, Verdict


def heard(*pieces):
    listener = reports.ReportCollector()
    for piece in pieces:
        listener.output(piece)
    return listener.take()


def write(key, outcome="ok", **fields):
    return Operation("write", (key,), outcome, **fields)


def keys(*found, **fields):
    return Operation("keys", (), "ok", list(found), **fields)


def texts(anomalies):
    return [anomaly.text for anomaly in anomalies]


def test_only_an_acknowledged_key_can_be_lost():
    lost, listing = write("b"), keys("a")
    history = History([write("a"), lost, write("c", "refused"), write("d", "unknown"), listing])
    assert list(checkers.lost_keys(history, listing)) == [
        checkers.Anomaly(
            "the store lost b, which had been acknowledged",
            lost,
            Rows("Acknowledged keys", ("b", "a"), ("a",)),
            harm="data",
        )
    ]
    assert not list(checkers.lost_keys(history, listing, excused={"b"}))


def test_a_listing_owes_nothing_to_a_later_write_or_to_another_store():
    listing = keys(start=1)
    history = History([write("a", store="other"), write("b", start=0, end=2), listing])
    assert not list(checkers.lost_keys(history, listing))


def test_keys_of_a_batch_and_of_an_old_store_are_acknowledged():
    history = History(
        [Operation("create_old", ("dir", ["a"]), "ok"), Operation("write_many", (["b"],), "ok")]
    )
    assert list(checkers.acknowledged(history, "store")) == ["a", "b"]


@pytest.mark.parametrize(("found", "count"), [("", 0), ("ab", 0), ("a", 1), ("bz", 1)])
def test_a_batch_is_whole_or_absent(found, count):
    batch = Operation("write_many", (["a", "b"],), "unknown")
    assert len(list(checkers.half_batch(batch, keys(*found)))) == count


def test_an_error_is_swallowed_only_by_a_write_that_returned():
    assert not list(checkers.swallowed_error(write("a", "refused"), keys(), "locked"))
    assert not list(checkers.swallowed_error(write("a"), keys("a"), "locked"))
    assert texts(checkers.swallowed_error(write("a"), keys(), "locked")) == [
        "write() returned normally (locked), but its key was not stored"
    ]


@pytest.mark.parametrize(("found", "says"), [("a", None), ("ab", "holds b"), ("", "lacks a")])
def test_a_restore_gives_exactly_the_backup(found, says):
    anomalies = texts(checkers.differs_from_backup(keys("a"), Operation("restore"), keys(*found)))
    assert [says in text for text in anomalies] == ([True] if says else [])


def checkpoint(output="", result=None, outcome="ok"):
    return Operation("checkpoint", (), outcome, result, reports=tuple(heard(output.encode())))


@pytest.mark.parametrize(
    ("quiet", "defeated", "signals"),
    [
        (checkpoint(), checkpoint(), set()),
        (checkpoint(), checkpoint(result=False), {"returned False"}),
        (checkpoint(result=False), checkpoint(result=False), set()),
        (checkpoint(), checkpoint(outcome="refused"), {"raised"}),
        (checkpoint("WARN took 12ms"), checkpoint("WARN took 5003ms"), set()),
        (checkpoint("WARN no schedule"), checkpoint("WARN no schedule\nWARN busy"), {"printed a warning"}),
    ],
)
def test_a_signal_counts_unless_an_undisturbed_call_gave_it(quiet, defeated, signals):
    history = History([quiet, defeated])
    assert checkers.new_signals(history, [quiet], [defeated]) == signals
    assert bool(list(checkers.silent_skip(history, [quiet], [defeated], "busy=1"))) == (not signals)


@pytest.mark.parametrize(("after", "signals"), [(3, set()), (4, {"counted a skip"})])
def test_a_skip_is_counted_by_a_rise(after, signals):
    call, (before, later) = checkpoint(), [Operation("skipped_checkpoints", (), "ok", n) for n in (3, after)]
    assert checkers.new_signals(History([before, call, later]), [], [call]) == signals


@pytest.mark.parametrize(
    ("output", "hidden"), [("", True), ("ERROR skipped", True), ("ERROR skipped: disk I/O error", False)]
)
def test_a_disk_error_needs_the_engines_text(output, hidden):
    assert (
        bool(list(checkers.hidden_disk_error(checkpoint(), checkpoint(output), "disk I/O error"))) == hidden
    )


LOUD = [
    "2026-01-01 10:00:00.123 | WARNING  | app:sweep:12 - skipped",
    "2026-01-01 10:00:00 [warning  ] skipped",
    "\x1b[33mWRN\x1b[0m skipped",
    'time=1 level=ERROR msg="info lost"',
    '{"event": "debug page is slow", "level": "warn"}',
    "app.py:3: RuntimeWarning: skipped\n  warnings.warn(text)",
    "Error: database is locked",
    "2026/01/01 10:00:00 a reader is in the way",
    "2026/01/01 10:00:00 WARN skipped busy=1",
    "W0101 10:00:00.000123    7 store.go:12] skipped",
    "WARNING: 0 of 3 frames were copied",
    "Traceback (most recent call last):\n  File 'x'\nOSError: no",
]
QUIET = [
    "skipped",
    "INFO skipped: error 5",
    "2026/01/01 10:00:00 INFO skipped busy=1",
    "I0101 10:00:00.000123    7 store.go:12] skipped: error 5",
    'level=info msg="warning ignored"',
    "done, errors=0",
    "done error=None",
    '{"error": null}',
    "no error",
    "wrote /var/log/error.log",
    "DEBUG failed\nTraceback (most recent call last):\n  File 'x'\nsqlite3.OperationalError: disk I/O error",
]


@pytest.mark.parametrize("output", LOUD + QUIET)
def test_output_is_a_report_only_if_it_calls_itself_one(output):
    assert len(heard(output.encode())) == (output in LOUD)


@pytest.mark.parametrize("output", LOUD + QUIET)
def test_long_output_gives_the_same_reports_wherever_it_is_cut(output):
    before, said = b"loading".ljust(70_000) + b"\n", f"{output}\n".encode()
    for cut in range(len(said)):
        assert heard(before + said[:cut], said[cut:], before) == heard(said)


def test_a_flood_of_reports_that_differ_in_their_numbers_is_kept_as_one():
    flood = (b"ERROR attempt %d failed\n" % number for number in range(10_000))
    found = heard(*flood, b"ERROR attempt 0 failed\n  as the disk is full")
    assert [each.text for each in found] == [
        "ERROR attempt 0 failed",
        "ERROR attempt 0 failed\n  as the disk is full",
    ]


@pytest.mark.parametrize(
    ("counts", "levelled"),
    [
        ([3], False),
        ([3, 3], True),
        ([3, 4], False),
        ([3, 4, 4], False),
        ([3, 4, 4, 4], True),
        ([3, 4, 4, 5], False),
    ],
)
def test_a_pool_has_filled_when_it_has_been_flat_for_as_long_as_it_grew(counts, levelled):
    assert growth.has_levelled_off(counts) == levelled


def test_growth_is_measured_from_the_highest_earlier_window():
    assert growth.rises([5, 9, 7, 10, 10], warm_up=2) == [-2, 1, 0]
    assert growth.flat_windows([0, 9, 1, 0], allowed=1) == 2
    trends = [growth.trend(rises, 1)[0] for rises in ([0] * 8, [5] * 8, [9, 0, 0, 0] * 2)]
    assert trends == ["flat", "growing", "uneven"]


@pytest.mark.parametrize(
    ("rises", "needed"),
    [([0] * 4, 4), ([9] * 9, 4), ([0, 0, 0, 99], 7), ([0, 0, 0, 5], 4), ([99, 0, 0, 9, 0, 0, 99], 7)],
)
def test_memory_must_stay_flat_for_longer_than_a_large_step_took_to_come(rises, needed):
    assert growth.flat_windows_needed(rises, allowed=1, warm_up=2) == needed


@pytest.mark.parametrize(
    ("outcomes", "listed", "plain", "says"),
    [
        (["ok", "ok"], "kk", (2, False), ""),
        (["ok", "refused"], "k", (1, True), ""),
        (["ok", "ok"], "k", (2, False), "was kept once; two plain writes keep it twice"),
        (["ok", "ok"], "kk", (1, True), "was kept twice; two plain writes refuse the second"),
        (["ok", "refused"], "", (1, True), "was lost; two plain writes refuse the second"),
    ],
)
def test_a_repeated_key_is_kept_as_often_as_after_two_plain_writes(outcomes, listed, plain, says):
    writes = [Operation("write", ("k",), outcome) for outcome in outcomes]
    found = checkers.miscounted_repeat(
        writes, Operation("keys", result=[*listed]), checkers.Repeat(*plain), "so"
    )
    assert texts(found) == [f"a key written so {says}"] * bool(says)


@pytest.mark.parametrize(("rows", "is_sound"), [("ab", True), ("abab", True), ("aab", False), ("b", False)])
def test_a_repeat_ends_as_one_call_or_as_two(rows, is_sound):
    repeat = Operation("write", outcome="ok")
    found = differences.bad_repeat("write()", repeat, [], store(rows), [store("ab")], [store("abab")])
    assert any(found) != is_sound


def store(rows, schema="t"):
    return {
        "s.db": Snapshot("sqlite", {"t": Table((), tuple((row,) for row in rows))}, definitions=(schema,))
    }


@pytest.mark.parametrize(
    ("old", "migrated"), [(store("a"), False), (store("a", "older"), True), (store("A"), True), ({}, True)]
)
def test_a_migration_is_what_only_the_first_use_changes(old, migrated):
    assert differences.is_migrated(old, store("ab"), store("abc")) == migrated


def test_events_fold_like_calls_mark_the_culprit_and_count_what_is_cut():
    history = History([write("earlier")])
    history.start_round()
    history.entries += [Disturbance("a lock", end=9), write("a"), write("b"), culprit := write("c")]
    events, omitted = history.events(culprit)
    assert [(event.label, event.outcome, event.culprit) for event in events] == [
        ("a lock", "held", False),
        ("write() x2", "ok", False),
        ("write()", "violated", True),
    ]
    assert omitted == 1
    earlier, omitted = history.events(history.entries[0])
    assert (earlier[0].outcome, len(earlier), omitted) == ("violated", 3, 0)
    assert [history.in_context("x", at) for at in (5, 10)] == ["while a lock, x", "after a lock, x"]


def tables(**rows):
    split = {name: Table((), tuple(tuple(row.split()) for row in texts)) for name, texts in rows.items()}
    return {"s.db": Snapshot("sqlite", split)}


UNTOUCHED = [tables(orders=[], meta=["total 0", f"opened {n}"], log=[]) for n in (1, 2)]
WRITTEN = [tables(orders=[f"a {n}"], meta=["total 1", f"opened {n}"], log=[]) for n in (3, 4)]


@pytest.mark.parametrize(
    ("orders", "total", "states"),
    [([], 0, "none none"), (["a 9"], 1, "all all"), (["a 9"], 0, "all none"), (["a None"], 2, "part part")],
)
def test_a_share_allows_for_what_varies_and_for_tables_that_the_write_leaves_alone(orders, total, states):
    found = tables(orders=orders, meta=[f"total {total}", "opened 9"], log=["failed"])
    assert differences.shares(found, UNTOUCHED, WRITTEN) == dict(
        zip(("orders", "meta"), states.split(), strict=True)
    )


@pytest.mark.parametrize(
    ("outcome", "orders", "total", "says"),
    [
        ("unknown", [], 0, None),
        ("unknown", ["a 9"], 1, None),
        ("unknown", ["a 9"], 0, "changed orders, but did not change meta"),
        ("refused", ["a 9"], 2, "changed orders, but changed meta in part"),
        ("ok", ["a 9"], 2, None),
        ("ok", ["a 9", "a 8"], 1, "changed meta, but changed orders in part"),
    ],
)
def test_a_write_is_half_done_unless_every_table_agrees(outcome, orders, total, says):
    found = tables(orders=orders, meta=[f"total {total}", "opened 9"], log=[])
    anomalies = texts(differences.half_done(write("a", outcome), found, UNTOUCHED, WRITTEN))
    assert anomalies == ([f"write() was half done: it {says}"] if says else [])


def locks(connections="", held="", relied_on=""):
    return checkers.Locks(frozenset(connections), frozenset(held), frozenset(relied_on))


@pytest.mark.parametrize(
    ("before", "after", "gone"),
    [
        (locks("1", "ab"), locks("1", "ab"), None),
        (locks("1", "ab"), locks("12", "b"), "a"),
        (locks("1", "ab"), locks("2"), None),
        (locks(), locks("1", relied_on="ab"), "a and b"),
        (locks(), locks(relied_on="ab"), None),
    ],
    ids=["kept", "dropped", "reconnected", "never seen", "not connected"],
)
def test_a_lock_may_only_go_with_its_connection(before, after, gone):
    anomalies = texts(checkers.dropped_locks(before, keys(), after, "keys()"))
    assert [f"the lock on {gone} was gone" in text for text in anomalies] == ([True] if gone else [])


@pytest.mark.parametrize(
    ("rows", "size", "growing", "rises"),
    [
        ([5] * 8, [100] * 4 + [169] * 4, [], []),
        ([5] * 8, range(0, 800, 100), ["bytes"], ["t from 0 to 700 bytes"]),
        (range(8), range(0, 800, 100), ["rows", "bytes"], ["t from 0 to 7 rows"]),
        ([5] * 7 + [6], [100] * 8, ["rows"], []),
        (range(6), range(0, 600, 100), [], []),
    ],
    ids=["more digits", "longer values", "more rows", "uneven", "dropped"],
)
def test_a_table_leaks_if_it_climbs_in_every_quarter(rows, size, growing, rises):
    series = {growth.Measure("rows", "t"): rows, growth.Measure("bytes", "t"): size}
    found = growth.still_growing(series, samples=8)
    assert ([each.unit for each in found], growth.steady_rises(series, found)) == (growing, rises)


@pytest.mark.parametrize(
    ("verify", "says"),
    [
        (Operation("verify", (), "ok", None), []),
        (Operation("verify", (), "ok", False), ["verify() returned False"]),
        (Operation("verify", (), "refused", error="KeyError: 3"), ["verify() raised KeyError: 3"]),
    ],
)
def test_verify_fails_by_raising_or_by_returning_false(verify, says):
    assert texts(checkers.failed_verification(verify)) == says


def test_the_worst_part_gives_the_verdict_and_every_part_adds_what_it_tried():
    parts = [
        Verdict(status, status, tried=Tried((status,))) for status in ("covered", "inconclusive", "failing")
    ]
    assert [verdicts.merge(parts[:count]).status for count in (1, 2, 3)] == [each.status for each in parts]
    assert verdicts.merge(parts[:2], ["a log"]).tried == Tried(
        ("covered", "inconclusive"), unreached=("a log",)
    )


def test_a_sawtooth_does_not_climb():
    assert growth.climbs(range(16))
    assert not growth.climbs([0, 1, 2, 3] * 4)


@pytest.mark.parametrize(
    ("error", "is_lock"), [("database is locked", True), ("BusyError", True), ("bad block", False)]
)
def test_a_refusal_by_lock_is_told_from_another_error(error, is_lock):
    assert checkers.is_refusal_by_lock(write("a", "refused", error=error)) == is_lock
