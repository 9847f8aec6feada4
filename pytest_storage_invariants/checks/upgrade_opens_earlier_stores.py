"""The declaration of the one check that fits only a source."""

from ..core.check import Check

CHECK = Check(
    fits_adapter=False,
    id="upgrade.opens_earlier_stores",
    claim="Today's code opens a store that an earlier release filled, and loses none of its rows.",
    scenario="Runs a test with the earlier store in place of the new one that it would make, and again "
    "with one that today's code filled. With the earlier one, the source must raise nothing more, end with "
    "a new store's columns and unique keys, and keep its rows. A renamed or dropped table, columns in "
    "another order and rows that a DELETE names are not faults.",
    limits="It needs a test in which the application, and not the test, makes the tables. Changed types, "
    "defaults and values are not compared. A column that a new store lacks too is left to your own tests.",
    fix="Add a new migration for each change, and leave those that have shipped alone. Try it on rows. Take "
    "only a duplicate column for one that is already there. On SQLite, turn foreign keys off before the "
    "transaction that rebuilds a table.",
    unfit="it has no earlier stores. Pass --since REF, or save some with `keep` and name them in "
    "`upgrades_from`",
)
