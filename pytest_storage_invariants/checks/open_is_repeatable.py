"""The check open.is_repeatable."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..core import blame, reopened_rows, row_changes, sql
from ..core.blame import Places
from ..core.check import Check
from ..core.effects import Reopening
from ..core.engines import is_refusal
from ..core.finding import SKIPPED, Finding, Mark, Rank, Reason, advice, fails, holds, untried
from ..core.fixes import Fix
from ..core.opening import function_names, is_part_of_opening
from ..core.plan import CallAgain, OpenAgain
from ..core.point import Point
from ..core.run import Run
from ..core.source_check import Description, Example, Experiment
from ..core.statement import Statement
from ..core.wording import first_line
from ..core.write import Write

CHECK = Check(
    id="open.is_repeatable",
    claim="Opening a store again neither raises, loses rows nor doubles them.",
    fits_adapter=False,
    fix="Create a table or a column only if it is missing, and add a built-in row only if it is not there.",
    unfit="no test makes a call that opens a database in a file and then changes it",
)

_CONNECT = """
    def connect(path):
        db = sqlite3.connect(path)
        with db:
            db.execute("CREATE TABLE IF NOT EXISTS folders (name{})")
            db.execute("INSERT OR IGNORE INTO folders VALUES ('inbox')")
        return db
"""
EXAMPLE = Example(bad=_CONNECT.format(""), good=_CONNECT.format(" UNIQUE"), test="db.close()")

_ADD_ONCE = Fix("Add each built-in row only if it is missing: look first, or have a unique key skip it.")
_KEEP = Fix("Leave existing tables and rows as they are, and create or add only what is missing.")
KEPT = holds("opened again, the store kept its rows")
NONE_LOST = Reason("covered", "opened again, the store of this test lost no row", another_test="any")
ON_PURPOSE = untried("the call is told to start afresh, or the test changes the schema itself")
NOT_REPEATED = untried("the call could not be made again on the same store{why}")
RAISES = fails("at the next start, {name} raises {error}", "outage", Rank.IN_ORDINARY_USE)
DOUBLES = fails(
    "at each start, {name} adds its rows to {table} again", "data", Rank.IN_ORDINARY_USE, fix=_ADD_ONCE
)
LOSES = fails(
    "at each start, {name} loses what was stored in {table}", "data", Rank.IN_ORDINARY_USE, fix=_KEEP
)
ONLY_ONCE = advice("{name} is safe only on a new store: run again, it {harm}", fix=_KEEP)
_MAY_DESTROY = re.compile(r"(?i)drop|delete|\breplace\b|do update|create table (?!if)")

DESCRIPTION = Description(
    summary="The second start raises, loses rows or doubles them.",
    bug="Tests start with a new database, so they run your start-up code only once. At a user's second "
    "start, the same code can fail on a table that exists, drop what was stored, or add its built-in rows "
    "again.",
    method="The call that opened the database is made once more, on the store that the test left. It fails "
    "if it raises, loses rows or doubles them.",
    fixes={"If it raises": Fix(CHECK.fix), "If it doubles rows": _ADD_ONCE, "If it loses rows": _KEEP},
    leaves_alone=[
        "Rows that hold an argument of the call are not judged, and nor are rows that a `DELETE` picks with "
        "`WHERE`.",
        "A call that is told to start afresh is not judged. A command such as `init_db`, which may be meant "
        "for a new store only, gives advice if it empties a table.",
    ],
    limits=[
        "Start-up code is known by the name of its function, such as `__init__`, `open`, `connect` or "
        "`init_db`. A log or a cache is known by the name of its table.",
        "A plain generator is not called again.",
    ],
)


def _opens(statement: Statement, place: Places) -> bool:
    return "opens" in statement.traits and is_part_of_opening(statement, place)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    cost=2,
    on=("rows", "schema"),
    only_if=_opens,
)
def is_repeatable(write: Write, run: Run) -> Iterator[Finding]:
    place, first = write.source.place, write.statement
    if not is_part_of_opening(replace(first, point=first.point._replace(chain=first.chain[-1:])), place):
        run.once_for(place(first.chain[0]).function)  # Many commands share one opening.
    recording = run(OpenAgain(first.call, first.database))
    seen, call = recording.reopening, recording.calls.get(CallAgain.NAME)
    again = [it for it in recording.statements_of(CallAgain.NAME) if seen and it.connection.file == seen.file]
    if recording.skip_reason:
        yield SKIPPED(why=recording.skip_reason)
    elif seen and seen.is_arranged:
        yield ON_PURPOSE()
    elif not (seen and call and (again or seen.raised_at)):
        yield NOT_REPEATED(why=f": {first_line(call.detail, 120)}" if call and call.detail else "")
    else:
        yield _judge(write, seen, again, call.detail if call.outcome != "returned" else "")


def _judge(write: Write, seen: Reopening, again: list[Statement], error: str) -> Finding:
    place = write.source.place
    changes = [it for it in again if it.point.kind in ("rows", "schema")]
    in_use = {it.table for it in changes if it.point.kind == "rows" and not is_part_of_opening(it, place)}
    opening = [it for it in changes if is_part_of_opening(it, place)]
    meant = in_use | reopened_rows.holding_arguments(seen)
    judged = [it for it in opening if it.point.kind == "schema" or it.table not in meant]
    # A command such as `init_db` may be meant for a new store only. The bare name of `__init__` is the same.
    entry = write.entry_point
    is_command = (
        function_names(write.statement, place)[-1].startswith(("init", "setup")) and entry[-2:] != "__"
    )

    def blaming(finding: Finding, statement: Statement, label: str) -> Finding:
        site = place(blame.without_helpers(statement.chain, place)[0]).function
        return replace(finding, site=site, at=statement.chain, marks=(Mark(statement.chain, label),))

    # apsw reports no statement that it could not prepare.
    unseen = Statement(Point(seen.raised_at, "schema"), "")
    failed = next((it for it in reversed(again) if it.error and it.chain[:1] == seen.raised_at[:1]), unseen)
    is_appending = failed.point.kind == "rows" and failed.table in meant
    if seen.raised_at and is_part_of_opening(failed, place) and not (is_appending or is_refusal(error)):
        expects_a_store = any(sql.is_conditional(it.text, write.engine) for it in opening)
        is_once = is_command and not (expects_a_store or write.call.keeps_connection)
        text = first_line(error, 120)
        finding = ONLY_ONCE(harm=f"raises {text}") if is_once else RAISES(error=text)
        return blaming(finding, failed, "this fails on a store that exists")
    for statement in reopened_rows.without_idle_creates(judged, again):
        table = reopened_rows.name_in(seen.left, statement.table)
        if reopened_rows.loses(seen, table, statement):
            finding = ONLY_ONCE(harm=f"empties {table}") if is_command else LOSES(table=table)
        elif statement.point.kind == "rows" and reopened_rows.doubles(seen, table):
            finding = DOUBLES(table=table)
        else:
            continue
        grid = row_changes.grid(seen.left, {"opened again": seen.reopened}, ())
        return blaming(replace(finding, grid=grid), statement, "this runs at every start")
    if error and not is_appending:
        return NOT_REPEATED(why=f": {first_line(error, 120)}")
    return NONE_LOST() if any(_MAY_DESTROY.search(it.text) for it in judged) else KEPT()
