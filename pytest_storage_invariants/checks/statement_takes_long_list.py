"""The check statement.takes_long_list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import blame
from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, fails, holds, untried
from ..core.fixes import Fix
from ..core.plan import LengthenLists
from ..core.run import Run
from ..core.source_check import Description, Example, Experiment
from ..core.wording import first_line
from ..core.write import Write

CHECK = Check(
    id="statement.takes_long_list",
    claim="A call that is given a long list meets none of the engine's limits on one statement.",
    class_="liveness",
    fits_adapter=False,
    fix="Cut the list into pieces of a few hundred items, and run the statement for each piece.",
    unfit="no test passes a list to a call whose SQL has a term for each item",
)

EXAMPLE = Example(
    bad="""
        def texts(db, ids):
            terms = " OR ".join("rowid = ?" for _ in ids)
            return db.execute(f"SELECT text FROM notes WHERE {terms}", ids).fetchall()
    """,
    good="""
        def texts(db, ids):
            found = []
            for start in range(0, len(ids), 500):
                some = ids[start : start + 500]
                marks = ", ".join("?" * len(some))
                found += db.execute(f"SELECT text FROM notes WHERE rowid IN ({marks})", some)
            return found
    """,
    test="app.texts(db, [1, 2])",
)

_IN_PIECES = Fix(
    CHECK.fix,
    duckdb="Pass the list as one parameter, as in `id IN (SELECT unnest(?))`.",
    django="Use `in_bulk`, or filter with `__in` on pieces of a few hundred items.",
)
TAKEN = holds("with {items:,} items, its SQL met no limit")
NOT_REACHED = untried("with a long list, the call raised before this statement: {error}")
NOT_MADE = untried("the call could not be made with a long list, or did not end in time")
TOO_LONG = fails(
    "with {items:,} items in {argument}, {name} exceeds the engine's limit on {limit} ({error})",
    "outage",
    Rank.IN_ORDINARY_USE,
    habit="SQL with a term for each item of a list",
    fix=_IN_PIECES,
)

DESCRIPTION = Description(
    summary="SQL that grows with a list fails when the list is long.",
    bug="The engine limits the size of one statement, such as its number of variables and the depth of its "
    "expressions. SQL with a term for each item of a list works in tests, and raises for the user who has "
    "many items.",
    method="The test's call is made with 1,100 distinct items like those of its list. If one statement then "
    "has a variable for each item, the call is made with enough items to pass SQLite's limit on variables. "
    "It fails if it meets one of the engine's limits.",
    fixes={"": _IN_PIECES},
    leaves_alone=[
        "A private function is not tested, nor is a list whose name says that it is short, such as "
        "`columns`, `statuses` or `tags`.",
    ],
    limits=[
        "The new items are in no table, so SQL that is built from the rows that they match stays short.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    cost=2,
    on=("rows", "other"),
    only_if=lambda statement, _place: "takes a list" in statement.traits,
)
def takes_long_list(write: Write, run: Run) -> Iterator[Finding]:
    place, statement = write.source.place, write.statement
    tried = run(LengthenLists(statement.call)).long_list
    if tried and tried.limit:
        chain = tried.chain or statement.chain
        finding = TOO_LONG(
            items=tried.items, argument=tried.argument, limit=tried.limit, error=first_line(tried.error, 100)
        )
        site = place(blame.without_helpers(chain, place)[0]).function
        yield replace(finding, site=site, at=chain, marks=(Mark(chain, "this SQL grows with the list"),))
    elif tried and (statement.chain in tried.reached or not tried.error):
        site = place(blame.without_helpers(statement.chain, place)[0]).function
        yield replace(TAKEN(items=tried.items), site=site)
    else:
        yield NOT_REACHED(error=first_line(tried.error, 120)) if tried else NOT_MADE()
