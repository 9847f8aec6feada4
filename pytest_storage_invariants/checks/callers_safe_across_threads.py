"""The check callers.safe_across_threads."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core import blame, compare, races, shared_rules
from ..core.abilities import Ability
from ..core.check import Check
from ..core.compare import InTurn
from ..core.effects import Pause
from ..core.engines import BOTH, SQLITE
from ..core.finding import Finding, Mark, Rank, Reason, fails, holds
from ..core.fixes import Fix
from ..core.overlaps import Overlaps, Raced, has_own_connection, only_opens
from ..core.run import Run
from ..core.settings import BATCH, LINGER, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.write import Write

CHECK = Check(
    id="callers.safe_across_threads",
    claim="Two threads or tasks can write through one store without failing each other or losing a key.",
    in_memory=BOTH,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    requires=(Ability.PAUSE_THREADS, Ability.SEE_USE),
    scenario="Stops `write`, and any `write_many`, before each call of the driver in turn, while a second "
    "thread writes; a second task, if `write` is async. The first goes on once the second has ended or is "
    "waiting for it. Both must succeed, and every key must be stored.",
    limits="It does not fit a store that refuses any second thread. The first caller is not stopped inside "
    "one apsw script, nor between two lines that run no SQL.",
    unfit="the source does not show that its threads or tasks share a connection",
    fix="Give each thread its own connection, or hold one lock around the whole of each write. On DuckDB, a "
    "cursor for each thread is enough. On SQLite, begin a transaction that reads before it writes with BEGIN "
    "IMMEDIATE.",
)

_STAR = """
    {lock}def connect(path):
        db = sqlite3.connect(path, check_same_thread=False)
        db.execute("CREATE TABLE IF NOT EXISTS notes AS SELECT 0 AS stars")
        return db

    def star(db):
        with {held}:
            db.execute("BEGIN IMMEDIATE")
            db.execute("UPDATE notes SET stars = stars + 1")
"""
EXAMPLE = Example(
    bad=_STAR.format(lock="", held="db"),
    good=_STAR.format(lock="lock = threading.Lock()\n\n    ", held="lock, db"),
    test="app.star(db)",
)

TAKE_TURNS = Fix(
    "Hold one lock from the first statement to the last fetch or commit, or connect in each thread.",
    duckdb="Give each caller its own `connection.cursor()`, or hold one lock until the last fetch or commit.",
    aiosqlite="Hold one `asyncio.Lock` from the first statement to the commit, or connect in each task.",
    sqlalchemy="Give each caller its own session and connection, from a pool other than StaticPool.",
)
OWN_CONNECTION = holds("each call has a connection or a cursor of its own")
IN_TURN = holds("tables and results were those of two calls in turn")
WRONG_ROWS = fails(
    "when two {callers} call {name} at once, one takes the rows of the other's query", "data", Rank.BY_A_RACE
)
SPOILT = fails(
    "when two {callers} call {name} at once, one raises and undoes changes of the other, which still returns",
    "data",
    Rank.BY_A_RACE,
)
SOME_PAUSES = Reason("untried", "the call has more than {most} places at which to pause it", "design", "any")
_MOST_TRIALS = 12

DESCRIPTION = Description(
    summary="Threads or tasks that share a connection spoil each other's work.",
    bug="Threads or tasks that share a connection also share its transaction. One caller can then commit or "
    "roll back the other's changes, or fetch the other's rows.",
    method="The call is paused between two calls of the driver while a second thread or task makes the same "
    "call. It fails if the tables or the results differ from those of two calls made one after the other. "
    "Calls that only read are tested too.",
    fixes={"": TAKE_TURNS},
    leaves_alone=[
        "A call that has its own connection, or its own DuckDB cursor, holds.",
        shared_rules.IDS,
        shared_rules.LOSER,
        shared_rules.ANSWERS,
    ],
    limits=[
        "The source must show that the connection is shared. A connection that one call opens for its own "
        "threads is not tested, and nor are threads that each open their own.",
        "Both callers make the same call with the same arguments.",
        "The first caller is not paused inside one apsw script, nor between two lines that run no SQL. A "
        "call with more than 12 places to pause is untried, unless one of the first 12 fails.",
        shared_rules.LARGE_DATABASE,
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a second thread or task",),
    cost=2,
    on=("rows", "other"),
    only_if=lambda statement, _place: statement.is_shared,
)
def safe_across_threads(write: Write, run: Run) -> Iterator[Finding]:
    if only_opens(write):
        return
    if has_own_connection(write):
        yield OWN_CONNECTION()
        return
    calls, tried, shut_out_until = Overlaps(write, run), set[Pause](), -1
    found: list[Finding] = []
    for number, pause in enumerate(calls.pauses):
        if pause in tried or number <= shut_out_until:
            continue
        if len(tried) == _MOST_TRIALS:
            found.append(SOME_PAUSES(most=_MOST_TRIALS))
            break
        tried.add(pause)
        raced = calls.at(number)
        shut_out_until = raced.shut_out_until
        if finding := calls.unexplained(functools.partial(_judge, write, pause, raced)):
            found.append(_blaming(finding, pause, write))
            if finding.reason.harm == "data":
                break
    yield min(found, key=lambda it: (it.reason.harm != "data", it.status != "failing"), default=IN_TURN())


def _judge(write: Write, pause: Pause, raced: Raced, usual: Sequence[InTurn]) -> Finding | None:
    if "database is locked" in compare.error_of(raced.second):  # It has a connection of its own.
        return None
    callers = "tasks" if pause.is_of_task else "threads"
    removes = any(it.text.lower().startswith("delete") for it in write.beside)
    found = races.judge(callers, raced.first, raced.second, usual, removes)
    is_raised = found and found.reason is races.RAISED and not compare.error_of(raced.first.call)
    rows = compare.other_rows(raced.first.state, usual, "once") if is_raised else ()
    if found and rows and compare.other_rows(raced.first.state, usual, "twice"):
        return replace(found, reason=SPOILT, comparison=rows)
    if found and found.reason is races.OTHER_ANSWER and pause.is_fetch:
        pairs = ((raced.first.call, usual[0].twice.call), (usual[0].once.call, raced.first.call))
        if not any(compare.give_as_in_turn(pair, usual) for pair in pairs):
            return replace(found, reason=WRONG_ROWS)
    return found


def _blaming(finding: Finding, pause: Pause, write: Write) -> Finding:
    site, _ = blame.parting(pause.chain, [pause.earlier], write.source.place)
    before = "before the fetch here" if pause.is_fetch else "before this"
    mark = Mark(pause.chain, f"{before}, a second {'task' if pause.is_of_task else 'thread'} makes the call")
    reason = replace(finding.reason, habit="callers that share a connection without taking turns")
    return replace(finding, reason=reason, site=site, cause="", at=pause.chain, marks=(mark,), fix=TAKE_TURNS)
