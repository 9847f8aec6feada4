"""The logic of the checks for a source, and the choice of a site, on literal recordings."""

import uuid
from types import SimpleNamespace

import pytest

from pytest_storage_invariants.checks import write_survives_retry as retry
from pytest_storage_invariants.core import blame, compare, races
from pytest_storage_invariants.core.compare import InTurn, Made
from pytest_storage_invariants.core.point import Point
from pytest_storage_invariants.core.recording import Call, Leftover, Recording
from pytest_storage_invariants.core.refusal import Refusal
from pytest_storage_invariants.core.reports import Report
from pytest_storage_invariants.core.snapshot import Snapshot, Table
from pytest_storage_invariants.core.statement import Statement
from pytest_storage_invariants.runners.pytest.child.results import ids_of, result_of

from .recordings import Source, first_finding, insert, recording

WARNING = (Report("not saved", "not saved", "log"),)
ENDED_FIRST = Recording([insert("t", 0)], {"call": Call("returned", commits=9)})
"""The call returned before a thread ran its statement, so its result was not taken."""
BOTH = recording(insert("t", 0), insert("u", 0, line=2))


def giving(value, *usual, **effect):
    return recording(insert("t"), gives=value, effect=effect), *(
        recording(insert("t", 0), gives=it) for it in usual
    )


@pytest.mark.parametrize(
    ("recordings", "status"),
    [
        ([recording(insert("t"))], "failing"),
        ([recording(insert("t"), outcome="hung")], "failing"),
        ([recording(insert("t"), outcome="raised")], "covered"),
        ([recording(insert("t"), insert("t", 0, nth=2))], "covered"),
        ([recording(insert("t"), effect={"told": "a later call raised the error"})], "covered"),
        ([recording(insert("t"), effect={"is_caught_by_test": True})], "untried"),
        ([recording(insert("t"), effect={"skip_reason": "the file is gone"})], "untried"),
        ([recording(insert("t"), reports=WARNING)], "covered"),
        ([recording(insert("t"), reports=WARNING), recording(insert("t", 0), reports=WARNING)], "failing"),
        ([recording(insert("t")), ENDED_FIRST], "failing"),
        (giving(False, True), "covered"),
        (giving([1], [1, 2]), "covered"),
        (giving(None, 7), "covered"),
        (giving(None, 7, left_at=("app.py", 1)), "failing"),
        (giving("at 10:02:03", "at 10:02:02"), "failing"),
        (giving("0a1b2c3d-beef-4bad-face-0a1b2c3d4e5f", "0a1b2c3d-1234-4123-8123-0a1b2c3d4e5f"), "failing"),
        (giving({"word": "cat"}, {"word": "dog"}, {"word": "hen"}), "failing"),
        (giving({"word": None}, {"word": "dog"}, {"word": "hen"}), "covered"),
    ],
)
def test_errors_surface(recordings, status):
    assert first_finding("write.errors_surface", *recordings).status == status


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ({}, "untried"),
        ({"outcome": "raised"}, "untried"),
        ({"outcome": "raised", "raises_the_fault": True}, "covered"),
    ],
)
def test_no_verdict_rests_on_a_refusal(call, status):
    disturbed = recording(insert("t"), **call)
    disturbed.refusals = [Refusal("server", "127.0.0.1:80")]
    assert first_finding("write.errors_surface", disturbed).status == status


@pytest.mark.parametrize(
    ("disturbed", "control", "says"),
    [
        ([insert("t"), insert("u", line=2)], BOTH, "all or none"),
        ([insert("t", 0), insert("u", line=2)], BOTH, "its change to t without the one to u"),
        ([insert("t", 0), insert("u", 0, line=3)], BOTH, "all or none"),
        ([insert("t", 0), insert("t", 0, nth=2), insert("u", 0, line=2)], BOTH, "to t twice"),
        ([insert("t")], recording(insert("t", 0), insert("u", 1, line=2)), "commits in steps"),
        ([insert("t")], recording(insert("t")), "does not commit its change"),
    ],
)
def test_is_atomic(disturbed, control, says):
    assert says in first_finding("write.is_atomic", recording(*disturbed), control).text


@pytest.mark.parametrize(
    ("left", "keeps_connection", "status"),
    [
        (Leftover(tables=("t",)), True, "failing"),
        (Leftover(holds_lock=True), False, "failing"),
        (Leftover(is_aborted=True, is_on_new_connection=True), True, "failing"),
        (Leftover(holds_lock=True, is_on_new_connection=True), False, "covered"),
    ],
)
def test_leaves_nothing_behind(left, keeps_connection, status):
    disturbed = recording(insert("t"), leftovers=(left,))
    control = recording(insert("t", 0), keeps_connection=keeps_connection)
    assert first_finding("failure.leaves_nothing_behind", disturbed, control).status == status


@pytest.mark.parametrize(
    ("effect", "opened_in", "verdict"),
    [
        ({"busy_timeout": 5}, "app.py", ("failing", None)),
        ({"busy_timeout": 0}, "app.py", ("failing", "a short busy timeout in what app.py opens")),
        ({"busy_timeout": 0}, "test_app.py", ("untried", None)),
        ({"patience": 1}, "app.py", ("untried", None)),
    ],
)
def test_waits_for_writer(effect, opened_in, verdict):
    disturbed = recording(insert("t"), outcome="raised", effect={"busy_error": "locked", **effect})
    finding = first_finding(
        "writer.waits_for_writer", disturbed, recording(insert("t", 0, opened_in=opened_in))
    )
    assert (finding.status, finding.cause) == verdict


@pytest.mark.parametrize(("told", "harm"), [("", "data"), ("a call returned the error", "outage")])
def test_a_lost_change_is_an_outage_if_the_caller_is_told(told, harm):
    disturbed = recording(insert("t"), effect={"busy_error": "locked", "busy_timeout": 5, "told": told})
    assert first_finding("writer.waits_for_writer", disturbed).reason.harm == harm


def chain(text):
    """`run1 save2` is line 1 of `run`, called from line 2 of `save`."""
    return tuple((word[:-1], int(word[-1])) for word in text.split())


@pytest.mark.parametrize(
    ("statement", "begin", "commit", "site"),
    [
        ("run1 add2 save2 view1", "atomic1 save1 view1", "atomic2 save1 view1", ("save", "")),
        ("run1 add1 view1", "run1 add1 view1", "run2 add1 view1", ("add", "run")),
        ("add1 wrapper2 view1", "wrapper1 view1", "wrapper3 view1", ("add", "wrapper")),
        ("run1 add1 view1 wrapper1", "", "", ("view", "")),
    ],
)
def test_the_site_owns_the_transaction(statement, begin, commit, site):
    ran = Statement(Point(chain(statement), "rows"), "", began_at=chain(begin), committed_at=chain(commit))
    assert blame.owner(ran, Source().place) == site


def made(*row, gives=None):
    table = Table(tuple(f"column {n}" for n in range(len(row))), (row,))
    return Made(Call("returned", result=result_of(gives)), ((0, Snapshot("sqlite", {"t": table})),))


@pytest.mark.parametrize("status", ["complete", "not there", "", 404])
def test_a_key_named_status_is_no_http_status(status):
    assert retry.judge(made(gives={"status": status}), [InTurn(made(), made())]) is None


@pytest.mark.parametrize(("found", "is_different"), [("-6882756346046868280", False), ("NULL", True)])
def test_what_differs_between_references_is_no_race_unless_it_is_lost(found, is_different):
    references = [InTurn(made(value), made(value)) for value in ("64138", "79081")]
    assert bool(races.judge("processes", made(found), made().call, references, removes=False)) == is_different


@pytest.mark.parametrize(
    ("arm", "is_alternative", "is_different"),
    [("'b'", True, False), ("'c'", True, True), ("'c'", False, False)],
)
def test_other_seeds_excuse_only_their_own_values_and_a_repeat_excuses_any(arm, is_alternative, is_different):
    references = [InTurn(made(token, "'a'"), made(token, "'a'")) for token in ("'x'", "'y'")]
    references.append(InTurn(made("'z'", "'b'"), made("'z'", "'b'"), is_alternative))
    assert bool(retry.judge(made("'w'", arm), references)) == is_different


def holding(*rows, table="t"):
    return ((0, Snapshot("sqlite", {table: Table(("name",), tuple((row,) for row in rows))})),)


def answering(body):
    return Call("returned", result=result_of(SimpleNamespace(status_code=200, headers={}, content=body)))


@pytest.mark.parametrize(
    ("body", "after", "harm"),
    [
        ("<div>tea</div>", (), "advice"),
        ("<div>tea</div>", ("'tea taken'",), "data"),
        ("<div>owner</div>", ("'tea taken'",), "advice"),
        ('{"job": "tea"}', (), "data"),
    ],
)
def test_a_page_hands_out_only_a_row_that_its_call_changed_and_kept(body, after, harm):
    once, twice = (Made(answering(it), holding("'owner'", *after)) for it in (body, "<div>none</div>"))
    references = [InTurn(once, twice, before=holding("'owner'", "'tea'"))]
    assert races.judge("processes", once, once.call, references, removes=not after).reason.harm == harm


@pytest.mark.parametrize(("table", "fails"), [("django_session", False), ("orders", True)])
def test_a_retry_may_leave_a_spare_session(table, fails):
    once, again = (Made(Call("returned"), holding(*["'a'"] * n, table=table)) for n in (1, 2))
    assert bool(retry.judge(again, [InTurn(once, once, before=holding(table=table))])) == fails


def test_two_runs_agree_though_a_session_is_signed_in_another_second():
    def session(data, second):
        return holding(f"'{data}:1xjM2{second}:{second * 43}'")

    assert compare.is_same(session("e30", "a"), session("e30", "b"))
    assert not compare.is_same(session("e30", "a"), session("e31", "a"))


JOB = uuid.UUID("0a1b2c3d-beef-4bad-face-0a1b2c3d4e5f")


@pytest.mark.parametrize("stored", [str(JOB), JOB.hex])
@pytest.mark.parametrize(
    ("body", "after", "harm"),
    [
        (f'{{"id": "{JOB}"}}', "taken", "data"),
        (f'{{"id": "{JOB}"}}', None, "advice"),
        (f'{{"id": "{uuid.UUID(int=2**127 + 10)}"}}', "taken", "advice"),
    ],
)
def test_two_callers_must_not_be_handed_the_id_of_one_row(stored, body, after, harm):
    def call(text):
        response = SimpleNamespace(status_code=200, headers={}, content=text)
        return Call("returned", result=result_of(response), ids=ids_of(response))

    state = holding(*[f"'{stored} {after}'"] * bool(after))
    once, twice = Made(call(body), state), Made(call("{}"), state)
    references = [InTurn(once, twice, before=holding(f"'{stored} new'"))]
    assert races.judge("processes", once, once.call, references, removes=not after).reason.harm == harm


def test_a_retry_that_leaves_an_index_out_is_half_migrated():
    once, again = (
        Made(Call("returned"), ((0, Snapshot("sqlite", {}, others=frozenset(it))),)) for it in (["index"], [])
    )
    assert retry.judge(again, [InTurn(once, once)]).reason is retry.HALF_MIGRATED
