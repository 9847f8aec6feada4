"""The check upgrade.opens_earlier_stores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import upgrades
from ..core.check import Check
from ..core.finding import (
    SKIPPED,
    Finding,
    Unusable,
    holds,
    untried,
)
from ..core.overwrites import overwritten_values
from ..core.plan import FollowStores
from ..core.recording import Recording, StoreHistory
from ..core.run import Run
from ..core.source_check import Example, StoreExperiment, Upgrade
from ..core.wording import first_line

CHECK = Check(
    fits_adapter=False,
    id="upgrade.opens_earlier_stores",
    claim="Today's code opens a store that an earlier release filled, and loses none of its rows or values.",
    scenario="Runs a test with the earlier store in place of the new one that it would make, and again "
    "with one that today's code filled. With the earlier one, the source must raise nothing more, end with "
    "a new store's columns, unique keys, views, triggers, macros, types and sequences, and keep its rows "
    "and values. Turning distinct values into one, into NULL or into a default is a loss. Converting them "
    "one to one, a renamed or dropped table or column, and rows that a DELETE names are not faults.",
    limits="It needs a test in which the application, and not the test, makes the tables. A store is untried "
    "if a column's only value changes into one that today's code does not write. Columns' types and "
    "defaults, and indexes that are not unique, are not compared.",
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


@StoreExperiment(
    check=CHECK,
    fails_when="today's code cannot use an earlier store, which is then the site",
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
