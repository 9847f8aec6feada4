"""The check locks.not_held_across_waits."""

from __future__ import annotations

from dataclasses import replace

from ..core import blame
from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, advice, fails, holds
from ..core.lock_use import IMPLICIT, NETWORK, PROCESS, SLEEP, STAND_IN, UNKNOWN
from ..core.source_check import Description, Example, Observation
from ..core.write import Write

CHECK = Check(
    id="locks.not_held_across_waits",
    claim="The write lock is not held during a sleep, a use of the network or a wait for a process.",
    engines=("sqlite",),
    fits_adapter=False,
    fix="Do the slow work before the transaction's first write, or commit first. In a loop, commit in "
    "each turn.",
)

EXAMPLE = Example(
    bad="""
        def save_all(db, texts):
            with db:
                for text in texts:
                    db.execute("INSERT INTO notes VALUES (?)", [text])
                    time.sleep(0.1)
    """,
    good="""
        def save_all(db, texts):
            for text in texts:
                with db:
                    db.execute("INSERT INTO notes VALUES (?)", [text])
                time.sleep(0.1)
    """,
    test='app.save_all(db, ["hello"])',
)

NO_WAIT = holds("no wait was seen while it held the write lock")
HELD = fails(
    '{name} holds the write lock while it {waits}, so other writers stall or get "database is locked"',
    "outage",
    Rank.IN_ORDINARY_USE,
)
MAY_BE_SLOW = advice("{name} holds the write lock while it calls {called}, which may be slow outside tests")
MAY_BE_HELD = advice(
    "{name} holds the write lock while it {waits}, unless its connection is in autocommit mode"
)

_WAITS = {SLEEP: "sleeps", NETWORK: "uses the network", PROCESS: "waits for a process", UNKNOWN: "may wait"}

DESCRIPTION = Description(
    summary="The write lock is held during a sleep, a network call or a child process.",
    bug="SQLite has one write lock, which a transaction holds from its first write to its end. While that "
    'transaction waits for something slow, every other writer stalls or gets "database is locked".',
    method="Your tests are watched. A call fails if it sleeps, uses the network or waits for a process "
    "while it holds the write lock. Where a test has replaced code with `mock.patch` or `monkeypatch`, the "
    "replaced code is read, and not run, to see whether it would wait.",
    leaves_alone=[
        "A wait before the transaction's first write holds no write lock.",
        "A stand-in that the test passes in gives advice at most, and only if its name suggests a service.",
    ],
    limits=[
        "Replaced code is followed through four of your functions, to the standard library and to "
        "well-known clients.",
        "Only the first transactions from each place in a test are followed closely.",
        "Slow computing is not noticed. DuckDB has no write lock.",
    ],
)


@Observation(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    on=("rows", "wait"),
)
def not_held_across_waits(write: Write) -> Finding | None:
    statement = write.statement
    if write.engine != "sqlite":
        return None
    if statement.point.kind == "rows":
        return NO_WAIT()
    if write.source.chooses_memory(statement.connection, statement.chain):
        return None
    wait, called = statement.flags[0], statement.text
    is_tests_choice = IMPLICIT in statement.flags and statement.stack in ("sqlite3", "aiosqlite")
    if wait == UNKNOWN:
        reason = MAY_BE_SLOW
    else:
        reason = MAY_BE_HELD if is_tests_choice and not write.is_own_connection else HELD
    label = (
        f"outside this test, {called} {_WAITS[wait]}"
        if STAND_IN in statement.flags
        else f"this {_WAITS[wait]}"
    )
    site, _ = blame.parting(statement.chain, [statement.began_at], write.source.place)
    marks = (Mark(statement.chain, label), Mark(statement.began_at, "the write lock is taken here"))
    return replace(reason(waits=_WAITS[wait], called=called), site=site, marks=marks)
