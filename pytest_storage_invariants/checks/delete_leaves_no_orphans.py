"""The check delete.leaves_no_orphans."""

from __future__ import annotations

import re
from dataclasses import replace

from ..core import blame
from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, by_design, fails, holds, untried
from ..core.fixes import Fix
from ..core.source_check import Description, Example, Observation, has_the_same_callers
from ..core.write import Write

CHECK = Check(
    id="delete.leaves_no_orphans",
    claim="A delete carries out the ON DELETE actions that the schema declares.",
    engines=("sqlite",),
    fits_adapter=False,
    fix="Run `PRAGMA foreign_keys = ON` on each connection, before any transaction.",
    unfit="no test deletes from a table that another refers to with an ON DELETE action",
)

_CONNECT = """

        def connect(path):
            db = sqlite3.connect(path){}
            db.execute("CREATE TABLE lists (id INTEGER PRIMARY KEY)")
            db.execute("CREATE TABLE items (list REFERENCES lists ON DELETE CASCADE)")
            return db
"""
_REMOVE = """
        def remove(db, id):
            with db:
                db.execute("DELETE FROM lists WHERE id = ?", [id])
"""
EXAMPLE = Example(
    bad=_REMOVE + _CONNECT.format(""),
    good=_REMOVE + _CONNECT.format('\n            db.execute("PRAGMA foreign_keys = ON")'),
    test="app.remove(db, 1)",
)

ENFORCE = Fix(
    "Run `PRAGMA foreign_keys = ON` right after connecting: inside a transaction it does nothing.",
    autocommit_off="Connect with `autocommit=True`, run `PRAGMA foreign_keys = ON`, and then set "
    "`connection.autocommit = False`.",
    sqlalchemy="Run `PRAGMA foreign_keys = ON` in the engine's `connect` event.",
    library="Have the library run `PRAGMA foreign_keys = ON` on each connection.",
)
ENFORCED = holds("the connection enforces foreign keys")
BY_HAND = holds("the call sees to the rows of {children} itself")
REBUILDS = by_design("the call is rebuilding the table")
NO_CHILDREN = untried("the call reads {child} first, and in this test finds no rows to see to")
ORPHANS = fails(
    "{name} deletes from {table} and leaves orphans in {child}, as ON DELETE {action} is not enforced",
    "data",
    Rank.IN_ORDINARY_USE,
    habit="foreign keys off",
    fix=ENFORCE,
)

DESCRIPTION = Description(
    summary="A delete leaves child rows behind, because foreign keys are off.",
    bug="SQLite enforces foreign keys only on a connection that turns them on. On any other connection `ON "
    "DELETE CASCADE` does nothing, and child rows outlive their parent.",
    method="Each `DELETE` in your tests is watched. It fails if another table refers to its table with an "
    "`ON DELETE` action that the connection does not enforce.",
    fixes={"": ENFORCE},
    leaves_alone=[
        "A call holds if it deletes or updates the child rows itself.",
        "A call that is rebuilding the table is not judged. Nor is a connection that the test opened, or "
        "one on which a `PRAGMA` turned foreign keys off.",
    ],
    limits=[
        "Only declared actions count: `CASCADE`, `SET NULL` and `SET DEFAULT`. DuckDB has no such actions.",
    ],
)


@Observation(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    is_excused_by=has_the_same_callers,
)
def leaves_no_orphans(write: Write) -> Finding | None:
    statement, place = write.statement, write.source.place
    if not (statement.children and write.is_own_connection) or write.is_relayed:
        return None
    if all(child.is_enforced for child in statement.children):
        return ENFORCED()
    everything = (*write.control.statements, *write.control.further)
    in_call = [it for it in everything if blame.entry_point(it.chain, place) == write.entry_point]
    if any(
        it.summary in (f"DROP {statement.table}", f"ALTER {statement.table}") and it.at > statement.at
        for it in in_call
    ):
        return REBUILDS()
    changed = {it.table for it in in_call if re.match("DELETE|UPDATE|DROP", it.summary)}
    left = [child for child in statement.children if child.table not in changed]
    if not left:
        return BY_HAND(children=", ".join(child.table for child in statement.children))
    read = {table for it in in_call if it.at < statement.at for table in it.reads}
    if not (child := next((it for it in left if it.has_orphans or it.table not in read), None)):
        return NO_CHILDREN(child=left[0].table)
    marks = [Mark(statement.chain, f"leaves rows in {child.table}")]
    if (opened_at := statement.connection.opened_at) and write.source.role(opened_at) == "source":
        marks.insert(0, Mark((opened_at,), "this connection has foreign keys off"))
    return replace(ORPHANS(table=statement.table, child=child.table, action=child.action), marks=tuple(marks))
