"""The checkers of a test's steps, and the choice of a site, on literal runs."""

import pytest

from pytest_storage_invariants.core import blame
from pytest_storage_invariants.core.reports import Report
from pytest_storage_invariants.core.snapshot import Snapshot, Table
from pytest_storage_invariants.core.steps import Address, Firing, Leftover, Run, Statement, Step
from pytest_storage_invariants.engine.old import judge_steps as steps
from pytest_storage_invariants.engine.old import judge_twins as twins
from pytest_storage_invariants.runners.pytest.child.results import result_of

HERE = (("app.py", 1),)


def insert(table, commit=None, line=1, nth=1):
    address = Address((("app.py", line),), "rows", nth=nth)
    return Statement(address, f"INSERT INTO {table}", "call", table, began_at=HERE, commit=commit)


def run(*statements, outcome="returned", gives=None, **step):
    return Run(list(statements), {"call": Step(outcome, result=result_of(gives), commits=9, **step)})


def trial(disturbed, *controls, fell_off=False, **firing):
    controls = controls or (run(insert("t", 0)),)
    return steps.Trial(controls, controls[0].statements[0], disturbed, Firing(0, **firing), fell_off)


def giving(value, *usual, **options):
    return trial(
        run(insert("t"), gives=value), *(run(insert("t", 0), gives=each) for each in usual), **options
    )


WARNING = (Report("not saved", "not saved", "log"),)
ENDED_FIRST = Run([insert("t", 0)], {"call": Step("returned", commits=9)})
"""The call returned before a thread ran its statement, so its result was not taken."""
BOTH = run(insert("t", 0), insert("u", 0, line=2))


@pytest.mark.parametrize(
    ("case", "status"),
    [
        (trial(run(insert("t"))), "failing"),
        (trial(run(insert("t"), outcome="hung")), "failing"),
        (trial(run(insert("t"), outcome="raised")), "covered"),
        (trial(run(insert("t"), insert("t", 0, nth=2))), "covered"),
        (trial(run(insert("t")), told="a later call raised the error"), "covered"),
        (trial(run(insert("t")), is_caught_by_test=True), "untried"),
        (trial(run(insert("t"), reports=WARNING)), "covered"),
        (trial(run(insert("t"), reports=WARNING), run(insert("t", 0), reports=WARNING)), "failing"),
        (trial(run(insert("t")), ENDED_FIRST), "failing"),
        (giving(False, True), "covered"),
        (giving([1], [1, 2]), "covered"),
        (giving(None, 7), "covered"),
        (giving(None, 7, fell_off=True), "failing"),
        (giving("at 10:02:03", "at 10:02:02"), "failing"),
        (giving("0a1b2c3d-beef-4bad-face-0a1b2c3d4e5f", "0a1b2c3d-1234-4123-8123-0a1b2c3d4e5f"), "failing"),
        (giving({"word": "cat"}, {"word": "dog"}, {"word": "hen"}), "failing"),
        (giving({"word": None}, {"word": "dog"}, {"word": "hen"}), "covered"),
    ],
)
def test_errors_surface(case, status):
    assert steps.errors_surface(case).status == status


@pytest.mark.parametrize(
    ("case", "says"),
    [
        (trial(run(insert("t"), insert("u", line=2)), BOTH), "all or none"),
        (trial(run(insert("t", 0), insert("u", line=2)), BOTH), "a change to t without one to u"),
        (trial(run(insert("t", 0), insert("u", 0, line=3)), BOTH), "all or none"),
        (trial(run(insert("t", 0), insert("t", 0, nth=2), insert("u", 0, line=2)), BOTH), "to t twice"),
        (trial(run(insert("t")), run(insert("t", 0), insert("u", 1, line=2))), "commits in steps"),
        (trial(run(insert("t")), run(insert("t"))), "leaves its commit to the test"),
    ],
)
def test_is_atomic(case, says):
    assert says in steps.is_atomic(case).reason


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
    case = trial(run(insert("t"), leftovers=(left,)), run(insert("t", 0), keeps_connection=keeps_connection))
    assert steps.leaves_nothing_behind(case).status == status


@pytest.mark.parametrize(
    ("firing", "verdict"),
    [
        ({"busy_timeout": 5}, ("failing", "begin")),
        ({"busy_timeout": 0}, ("failing", "timeout")),
        ({"patience": 1}, ("untried", "owner")),
    ],
)
def test_waits_for_writer(firing, verdict):
    judgement = steps.waits_for_writer(trial(run(insert("t"), outcome="raised"), refusal="locked", **firing))
    assert (judgement.status, judgement.blame) == verdict


@pytest.mark.parametrize("status", ["complete", "not there", "", 404])
def test_a_key_named_status_is_no_http_status(status):
    made = twins.Made(Step("returned", result=result_of({"status": status})), Snapshot("sqlite", {}))
    quiet = twins.Made(Step("returned"), Snapshot("sqlite", {}))
    assert twins.retry(made, [twins.InTurn(quiet, quiet)]) is None


def chain(text):
    """`run1 save2` is line 1 of `run`, called from line 2 of `save`."""
    return tuple((word[:-1], int(word[-1])) for word in text.split())


def place(line):
    return blame.Place(line[0], relays=line[0] == "run", wraps=line[0] == "wrapper")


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
    ran = Statement(
        Address(chain(statement), "rows"), "", "", began_at=chain(begin), committed_at=chain(commit)
    )
    assert blame.owner(ran, place) == site


@pytest.mark.parametrize(
    ("found", "is_different"), [("-6882756346046868280", False), ("NULL", True), ("-7", True)]
)
def test_the_sign_of_a_random_number_is_no_race(found, is_different):
    def made(value):
        return twins.Made(Step("returned"), Snapshot("sqlite", {"t": Table(("salt",), ((value,),))}))

    references = [twins.InTurn(made(each), made(each)) for each in ("641380406564967659", "7908161303271091")]
    assert bool(twins.race(made(found), Step("returned"), references, removes=False)) == is_different


@pytest.mark.parametrize(
    ("arm", "is_alternative", "is_different"),
    [("'b'", True, False), ("'c'", True, True), ("'c'", False, False)],
)
def test_other_seeds_excuse_only_their_own_values_and_a_repeat_excuses_any(arm, is_alternative, is_different):
    def made(*row):
        return twins.Made(Step("returned"), Snapshot("sqlite", {"t": Table(("token", "arm"), (row,))}))

    references = [twins.InTurn(made(token, "'a'"), made(token, "'a'")) for token in ("'x'", "'y'")]
    references.append(twins.InTurn(made("'z'", "'b'"), made("'z'", "'b'"), is_alternative))
    assert bool(twins.retry(made("'w'", arm), references)) == is_different
