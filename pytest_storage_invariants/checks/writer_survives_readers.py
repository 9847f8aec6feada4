"""The check writer.survives_readers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, injections, outcomes
from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB, SQLITE
from ..core.finding import TEST_COMMITS, Finding, Rank, Reason, by_design, fails, holds
from ..core.fixes import Fix
from ..core.run import Run
from ..core.settings import BATCH
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

CHECK = Check(
    id="writer.survives_readers",
    claim="Writes succeed and are stored while a reader holds its snapshot.",
    class_="liveness",
    in_memory=DUCKDB,
    reopens=SQLITE,
    settings=(BATCH,),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Pins a reader and calls `write` three times, then the same for any `write_many`. On SQLite "
    "the store is closed before the reader leaves, so that a commit that was put off cannot slip through. "
    "Every key must be stored.",
    limits="A write may be slow beside the reader; only its outcome is judged.",
    fix="On SQLite, use `PRAGMA journal_mode=WAL`: with a rollback journal, no timeout outlasts a reader. "
    "On DuckDB, do not let a refused checkpoint fail the write.",
)

EXAMPLE = Example(
    bad="""
        def connect(path):
            db = sqlite3.connect(path)
            db.execute("CREATE TABLE IF NOT EXISTS notes (text)")
            return db

        def save(db, text):
            with db:
                db.execute("INSERT INTO notes VALUES (?)", [text])
    """,
    good="""
        def connect(path):
            db = sqlite3.connect(path)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("CREATE TABLE IF NOT EXISTS notes (text)")
            return db

        def save(db, text):
            with db:
                db.execute("INSERT INTO notes VALUES (?)", [text])
    """,
    test='app.save(db, "hello")',
)

STORED = holds("the change was stored beside the reader")
IN_MEMORY = Reason("untried", "its test keeps the database in memory", "design", another_test="on file")
TESTS_JOURNAL = by_design("it has a rollback journal, which the source did not choose")
BLOCKED = fails("{when}, {name} cannot go on until it has finished", "outage", Rank.IN_ORDINARY_USE)

DESCRIPTION = Description(
    summary="A write fails while another connection is reading.",
    bug="With SQLite's default rollback journal, a commit must wait until every reader has finished. One "
    'long report or backup then fails your writes with "database is locked".',
    method="The call is run while another connection is in the middle of a read. It fails if it raises, "
    "loses its change, or cannot go on until the reader has finished.",
    fixes={"On SQLite": fixes.USE_WAL, "On DuckDB": Fix("Do not let a refused checkpoint fail the write.")},
    leaves_alone=[
        "A rollback journal is not judged if the test opened the database, since the source did not choose "
        "it.",
    ],
    limits=[
        "The test must keep its database in a file.",
        "A change that the test commits, and not the source, is not judged.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a reader",),
)
def survives_readers(write: Write, run: Run) -> Iterator[Finding]:
    if not write.statement.connection.is_on_file:
        return iter([IN_MEMORY()])
    return try_each(write, run, injections.reader(write) if write.commits_itself else [TEST_COMMITS()], judge)


def judge(trial: Trial) -> Finding:
    harm = outcomes.harm_by_rival(trial) or (BLOCKED() if trial.effect.outlasted else None)
    if harm and trial.effect.has_rollback_journal:
        harm = replace(harm, fix=fixes.USE_WAL)
        return trial.write.blaming_the_setting(harm, "a rollback journal") or TESTS_JOURNAL()
    return harm or STORED()
