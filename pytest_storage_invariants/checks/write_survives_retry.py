"""The check write.survives_retry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core import compare, fixes, row_changes, shared_rules
from ..core.check import Check
from ..core.compare import InTurn, Made
from ..core.engines import BOTH
from ..core.finding import Finding, Mark, Rank, Reason, fails, holds
from ..core.gaps import Gap
from ..core.run import Run
from ..core.second_call import SecondCall
from ..core.settings import BATCH, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.wording import first_line, listed
from ..core.write import Write

CHECK = Check(
    id="write.survives_retry",
    claim="Killed after any of its commits and then made again, a call ends as one or two whole calls do.",
    reopens=BOTH,
    whole_store=True,
    settings=(BATCH, STATEMENTS),
    scenario="Kills `write` and `write_many` after each commit that another statement follows, and repeats "
    "the call with the same keys in a fresh process. It does the same to the opening of a new store, and of "
    "one from `create_old`. The schema and the tables must be as after one whole call or as after two, and "
    "the repeat may raise only what a second whole call raises. Times and random ids are not compared.",
    limits="A row that records the killed attempt counts as a difference, and so does an id that it used up. "
    "Other files are not compared.",
    fix="Make the changes in one transaction. If the call must commit in steps, make each step safe to "
    "repeat, and commit the record of a step together with its work.",
)

EXAMPLE = Example(
    bad="""
        def order(db, item):
            db.execute("INSERT INTO orders VALUES (?)", [item])
            db.commit()
            db.execute("INSERT INTO lines VALUES (?)", [item])
            db.commit()
    """,
    good="""
        def order(db, item):
            with db:
                db.execute("INSERT INTO orders VALUES (?)", [item])
                db.execute("INSERT INTO lines VALUES (?)", [item])
    """,
    test='app.order(db, "tea")',
    schema="CREATE TABLE IF NOT EXISTS orders (item); CREATE TABLE IF NOT EXISTS lines (item)",
)

FIRST_COMMIT = holds("the change is in the call's first commit")
FINISHED = holds("made again after a kill, the call finished its work")
NO_ROW = Reason("covered", "in this test the call's earlier commits change no row", another_test="any")
RAISED = fails("if {name} crashes, the retry raises {error}", "outage", Rank.BY_A_CRASH)
DOUBLED = fails(
    "if {name} crashes and is retried, its row is in {tables} twice",
    "data",
    Rank.DOUBLED,
    habit="a commit that a retry repeats",
)
LACKING = fails(
    "if {name} crashes, even a retry never makes its change to {tables}",
    "data",
    Rank.BY_A_CRASH,
    habit="a commit that a retry takes for the whole call",
)
WRONG = fails("if {name} crashes and is retried, {tables} ends with wrong values", "data", Rank.BY_A_CRASH)
HALF_MIGRATED = fails(
    "if {name} crashes, even a retry leaves {tables} half migrated", "data", Rank.BY_A_CRASH
)

_SESSIONS = "django_session"

DESCRIPTION = Description(
    summary="A crash between two commits leaves work that a retry doubles or never finishes.",
    bug="A call that commits twice can die between the commits. When a user or a queue retries it, the "
    "first half is done twice, or the second half is never done.",
    method="The call's process is made to die, in simulation, after a commit, and the call is made again. "
    "It fails if the retry raises, or leaves tables that neither one whole call nor two whole calls leave.",
    fixes={
        "If the first commit changes rows": fixes.SAFE_TO_RETRY,
        "If it changes the schema": fixes.EXPLICIT_BEGIN,
    },
    leaves_alone=[
        "A call may commit in steps if each step is safe to repeat. The retry may raise what a second whole "
        "call raises.",
        "A retry may leave a spare session of Django's, which nobody has the key of.",
        shared_rules.IDS,
    ],
    limits=[
        "A crash inside a commit is not tested, and files other than the database are not compared.",
        shared_rules.IN_MEMORY,
        shared_rules.LARGE_DATABASE,
        shared_rules.MANY_COMMITS,
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a kill",),
    cost=2,
    finds_lost_data=True,
    on=("rows", "schema"),
)
def survives_retry(write: Write, run: Run) -> Iterator[Finding]:
    calls, usual = SecondCall(write, run), write.statement
    if gaps := calls.gaps_before_the_write(after_a_commit=True):
        calls.once_for_all_callers([(gap.committed[0], gap.later) for gap in gaps])
        yield calls.at_each(gaps, lambda gap: _retry(calls, gap), FINISHED())
    else:
        commits = {change.commit for change in calls.layout.statements if change.at < usual.at}
        yield NO_ROW() if commits - {None, usual.commit} else FIRST_COMMIT()


def _retry(calls: SecondCall, gap: Gap) -> Finding | None:
    again = calls.made_at(gap)
    if not (failure := calls.unexplained(lambda references: judge(again, references))):
        return None
    spoilt = {rows.name.lower() for rows in failure.comparison}
    earlier = next((change for change in gap.committed if change.table in spoilt), gap.committed[-1])
    dies = Mark(earlier.committed_at or earlier.chain, "this commits; then the process dies (simulated)")
    fix = fixes.EXPLICIT_BEGIN if earlier.point.kind == "schema" else fixes.SAFE_TO_RETRY
    return calls.blaming_the_gap(
        replace(failure, fix=fix),
        gap._replace(earlier=earlier),
        dies,
        Mark(gap.later.chain, "this has not run"),
    )


def judge(again: Made, references: Sequence[InTurn]) -> Finding | None:
    """`again` was made on what a killed call had left."""
    if error := compare.new_error([again.call], references):
        return RAISED(error=first_line(error, 160))
    unlike_one = compare.other_rows(again.state, references, "once")
    if not (unlike_one and compare.other_rows(again.state, references, "twice")):
        return None
    before, once, found = map(compare.joined, (references[0].before, references[0].once.state, again.state))
    names = [rows.name for rows in unlike_one]
    reason, tables = WRONG, names
    if doubled := row_changes.doubled(before, once, found, names):
        if names == [_SESSIONS]:
            return None
        reason, tables = DOUBLED, doubled
    elif lacking := row_changes.lacking(before, once, found, names):
        reason, tables = LACKING, lacking
    if changed := row_changes.with_other_columns(once, found, names):
        reason, tables = HALF_MIGRATED, changed
    elif reason is WRONG and found.others != once.others:  # Such as an index or a trigger.
        reason = HALF_MIGRATED
    grid = row_changes.grid(before, {"one call": once, "died, and called again": found}, unlike_one)
    return replace(reason(tables=listed(tables)), comparison=unlike_one, grid=grid)
