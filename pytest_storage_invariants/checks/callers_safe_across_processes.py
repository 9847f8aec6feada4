"""The check callers.safe_across_processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core import compare
from ..core.check import Check
from ..core.compare import InTurn, Made
from ..core.engines import SQLITE, is_refusal
from ..core.finding import Finding, advice, by_design, fails, holds
from ..core.gaps import Gap
from ..core.handed_out import holds_what_was_read
from ..core.recording import Call
from ..core.run import Run
from ..core.second_call import SecondCall
from ..core.settings import BATCH, LINGER, STATEMENTS
from ..core.source_check import Example, Experiment
from ..core.wording import first_line, listed
from ..core.write import Write

CHECK = Check(
    id="callers.safe_across_processes",
    claim="Two processes can write to one store without losing a key that either acknowledged.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="Opens the store in two processes. Stops the first's `write`, and any `write_many`, before each "
    "statement in turn while the second writes. Either may be refused by a lock, and by nothing else. After "
    "both have closed, every acknowledged key must be stored.",
    limits="A store that a second process cannot open passes.",
    fix="Read, change and write back inside one BEGIN IMMEDIATE, or let one statement make the change. Never "
    "save a copy over the file while another process may have it open.",
)

EXAMPLE = Example(
    bad="""
        def star(db):
            with db:
                (stars,) = db.execute("SELECT stars FROM notes").fetchone()
                db.execute("UPDATE notes SET stars = ?", [stars + 1])
    """,
    good="""
        def star(db):
            with db:
                db.execute("BEGIN IMMEDIATE")
                (stars,) = db.execute("SELECT stars FROM notes").fetchone()
                db.execute("UPDATE notes SET stars = ?", [stars + 1])
    """,
    test="app.star(db)",
    schema="CREATE TABLE IF NOT EXISTS notes AS SELECT 0 AS stars",
)

NO_GAP = holds("the change relies on nothing from before its transaction")
IN_TURN = holds("tables and results were those of two calls in turn")
OWN_LOCK = by_design("the source takes a lock of its own, which a simulated second process cannot share")
RAISED = fails("the {who} then raised {error}")
OTHER_ROWS = fails("{tables} then differed from what two calls in turn leave")
OTHER_RESULTS = fails("their results then differed from those of two calls in turn")
OTHER_ANSWER = advice("the tables were right, but both calls answered as if they had done the work")


@Experiment(
    check=CHECK,
    fails_when="a second process makes the whole call between two of its transactions, and tables or "
    "results are not those of two calls in turn",
    example=EXAMPLE,
    faults=("a second process",),
    cost=2,
    on=("rows", "schema"),
    engines=SQLITE,
)
def safe_across_processes(write: Write, run: Run) -> Iterator[Finding]:
    calls = SecondCall(write, run)
    gaps = [*calls.gaps_before_the_write(), *calls.gap_before_reading_back()]
    if gaps:
        calls.once_for_all_callers([(gap.earlier, gap.later) for gap in gaps])
    finding = calls.at_each(gaps, lambda gap: _race(calls, gap), IN_TURN() if gaps else NO_GAP())
    yield finding
    if not finding.site:  # The functions that hold the gaps were tried too, and a failure would be theirs.
        yield from (replace(finding, site=site) for site in dict.fromkeys(map(calls.site_of, gaps)))


def _race(calls: SecondCall, gap: Gap) -> Finding | None:
    if not (made := calls.interrupted(gap)):
        return None
    removes = gap.later.point.kind == "schema" or gap.later.text.lower().startswith("delete")
    reads_back = any(it.reads and it.at >= gap.later.at for it in calls.layout.statements)
    failure = calls.unexplained(lambda usual: judge(made[0], made[1].call, usual, removes, reads_back))
    if failure and calls.first.has_own_lock:
        return OWN_LOCK()
    return failure and calls.with_evidence(
        failure, gap, "; before its {}, a second process made the whole call; "
    )


def judge(
    first: Made, second: Call, references: Sequence[InTurn], removes: bool, reads_back: bool = False
) -> Finding | None:
    """`second` was made while `first` stood still. `removes` says that the call deletes or alters."""
    both = (first.call, second)
    if is_refusal(compare.error_of(first.call)):
        return None
    losers = [call for call in both if compare.error_of(call)]
    is_refused = len(losers) == 1 and compare.is_turned_away(losers[0])
    if is_refused and not compare.other_rows(first.state, references, "once"):
        return None
    if error := compare.new_error(both, references):
        return RAISED(
            who="first" if compare.error_of(first.call) == error else "second", error=first_line(error, 160)
        )
    if rows := compare.other_rows(first.state, references, "twice"):
        return replace(OTHER_ROWS(tables=listed(table.name for table in rows)), comparison=rows)
    if compare.give_as_in_turn(both, references):
        return None
    if holds_what_was_read(both, references[0], removes, reads_back):
        return OTHER_RESULTS()
    if compare.give_as_in_turn(both, references, may_print_more=True):  # Such as that it tries again.
        return None
    # If both found it there and both removed it, nobody is harmed.
    return None if removes and not any(map(compare.gives_something, both)) else OTHER_ANSWER()
