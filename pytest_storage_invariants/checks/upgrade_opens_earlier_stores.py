"""The check upgrade.opens_earlier_stores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import upgrades
from ..core.check import Check
from ..core.effects import StoreHistory
from ..core.finding import (
    SKIPPED,
    Finding,
    Unusable,
    holds,
    untried,
)
from ..core.overwrites import CARRY_OVER, overwritten_values
from ..core.plan import FollowStores
from ..core.recording import Recording
from ..core.run import Run
from ..core.source_check import Description, Example, StoreExperiment, Upgrade
from ..core.wording import first_line

CHECK = Check(
    fits_adapter=False,
    id="upgrade.opens_earlier_stores",
    claim="Today's code opens a store that an earlier release filled, and loses none of its rows or values.",
    fix="Add a new migration for each change, and leave those that have shipped alone.",
    unfit="it has no earlier stores. Pass --since REF, or save some with `keep` and name them in "
    "`upgrades_from`",
)

EXAMPLE = Example(
    earlier="""
        def connect(path):
            db = sqlite3.connect(path)
            db.execute("CREATE TABLE IF NOT EXISTS notes (text)")
            return db
    """,
    bad="""
        def connect(path):
            db = sqlite3.connect(path)
            db.execute("CREATE TABLE IF NOT EXISTS notes (text, stars)")
            return db
    """,
    good="""
        def connect(path):
            db = sqlite3.connect(path)
            db.execute("CREATE TABLE IF NOT EXISTS notes (text)")
            if not db.execute("SELECT 1 FROM pragma_table_info('notes') WHERE name = 'stars'").fetchall():
                db.execute("ALTER TABLE notes ADD COLUMN stars")
            return db
    """,
    test="db.execute(\"INSERT INTO notes (text) VALUES ('hello')\")\ndb.commit()",
)

OPENED = holds("it opened with today's schema, and kept its rows and values")
NOT_OPENED = untried("the test did not open it")
FAILS_ANYWAY = untried("given even today's store, the test raises {error}")

DESCRIPTION = Description(
    summary="Today's code cannot use a database that an earlier release made.",
    bug="Tests start from an empty database, so they never run your migrations on a user's rows. They do "
    "not notice a column that has no migration, or a migration that loses data.",
    method="A test is run with an earlier store in place of the new one that it would make, and again with "
    "a store that today's code filled. The site is the earlier store. It fails if the upgrade raises a new "
    "error, or if after the upgrade:",
    failures=[
        "A table, column, unique key, view, trigger, macro, type or sequence of a new store is missing.",
        "A view, trigger, macro or type still has the earlier definition, and a new store has another.",
        "Rows are gone that no `DELETE` named.",
        "Distinct values became one, or a value became NULL, a default, a constant or another column's "
        "value.",
    ],
    fixes={
        "If the upgrade raises": upgrades.RUN_ON_ROWS,
        "If part of the schema is missing": upgrades.NEW_MIGRATION,
        "If it is missing because an error was hidden": upgrades.RAISE_OTHERS,
        "If a definition is out of date": upgrades.REPLACE,
        "If rows are lost": upgrades.KEEP_ROWS,
        "If values are lost": CARRY_OVER,
    },
    leaves_alone=[
        "Values may be converted one to one, move to a new column, or become what today's code writes.",
        "A table or a column may be renamed or dropped, and a `DELETE` may remove rows.",
    ],
    limits=[
        "The application must make its tables in some test: by hand, with Django's migrations or with "
        "Alembic. Tables that a fixture makes say nothing of how users upgrade.",
        "A store with no rows proves only the schema.",
        "A store is untried if a column's only value became some other value, which may be a conversion or "
        "a loss. It is also untried if values were lost in a call in which the test changes that column too.",
        "Columns' types and defaults, and indexes that are not unique, are not compared.",
    ],
)


@StoreExperiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("an earlier store",),
    cost=3,
)
def opens_earlier_stores(upgrade: Upgrade, run: Run) -> Iterator[Finding]:
    given = FollowStores(upgrade.database, upgrade.new.file)
    with_own = _given_store(run.reference(replace(given, snapshot=upgrade.own)))
    with_earlier = _given_store(run(replace(given, snapshot=upgrade.earlier)))
    if with_own.opening_error:
        raise Unusable(FAILS_ANYWAY(error=first_line(with_own.opening_error, 120)))
    overwritten = list(overwritten_values(upgrade.earlier, with_earlier, upgrade.own, with_own))
    yield (
        upgrades.new_error(with_earlier, with_own)
        or upgrades.lost_rows(upgrade.earlier, with_earlier, upgrade.own, with_own)
        or next((finding for finding in overwritten if finding.status == "failing"), None)
        or upgrades.missing_schema(upgrade.earlier, with_earlier, upgrade.new)
        or next(iter(overwritten), OPENED())
    )


def _given_store(recording: Recording) -> StoreHistory:
    store = next((store for store in recording.stores if store.is_given), None)
    if why := store.skip_reason if store else recording.skip_reason:
        raise Unusable(SKIPPED(why=why))
    if store is None:
        raise Unusable(NOT_OPENED())
    return store
