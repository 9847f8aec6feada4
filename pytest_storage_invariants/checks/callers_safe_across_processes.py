"""The check callers.safe_across_processes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, races, shared_rules
from ..core.check import Check
from ..core.engines import SQLITE
from ..core.finding import Finding, Mark, by_design, holds
from ..core.gaps import Gap
from ..core.run import Run
from ..core.second_call import SecondCall
from ..core.settings import BATCH, LINGER, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.write import Write

CHECK = Check(
    id="callers.safe_across_processes",
    claim="Two processes can write to one store without losing a key that either acknowledged.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    needs_second_process=True,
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

DESCRIPTION = Description(
    summary="Two processes that make the same call lose an update, or get the same row.",
    bug="A call reads in one transaction and writes in another. A second process can run between the two, "
    "so that an update is lost, a row is added twice, or both callers take the same job.",
    method="The call is paused between two of its transactions while a simulated second process makes the "
    "whole call. It fails if the tables or the results differ from those of two calls made one after the "
    "other.",
    fixes={"": fixes.LOCK_FIRST},
    leaves_alone=[
        "A change that relies on nothing from before its transaction holds, such as `SET stars = stars + 1`.",
        shared_rules.IDS,
        shared_rules.LOSER,
        shared_rules.ANSWERS,
    ],
    limits=[
        "Both processes make the same call with the same arguments.",
        "A race is not judged if the source takes a lock of its own, or if the second call waits.",
        shared_rules.IN_MEMORY,
        shared_rules.LARGE_DATABASE,
        shared_rules.MANY_COMMITS,
        "`--assume one_process` leaves this check out.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a second process",),
    cost=2,
    finds_lost_data=True,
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
    failure = calls.unexplained(
        lambda usual: races.judge("processes", made[0], made[1].call, usual, removes, reads_back)
    )
    if failure and calls.first.has_own_lock:
        return OWN_LOCK()
    second = Mark(gap.later.chain, "before this, a second process makes the whole call (simulated)")
    return failure and calls.blaming_the_gap(
        replace(failure, fix=fixes.LOCK_FIRST),
        gap,
        Mark(gap.earlier.chain, "one process has run this"),
        second,
    )
