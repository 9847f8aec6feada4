"""The check writer.survives_readers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, injections, outcomes
from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB, SQLITE
from ..core.finding import TEST_COMMITS, Finding, Rank, Reason, by_design, fails, holds
from ..core.run import Run
from ..core.settings import BATCH
from ..core.source_check import Example, Experiment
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


@Experiment(
    check=CHECK,
    fails_when="a reader fails the call or loses its change",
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
