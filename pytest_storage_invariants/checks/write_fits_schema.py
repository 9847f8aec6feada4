"""The check write.fits_schema."""

from __future__ import annotations

import re
from dataclasses import replace

from ..core import blame
from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, by_design, fails, holds
from ..core.source_check import Description, Example, Observation
from ..core.statement import Missing
from ..core.write import Write

CHECK = Check(
    id="write.fits_schema",
    claim="Each write names only tables and columns that the application's schema has.",
    fits_adapter=False,
    fix="Change the statement to match the schema, or add a migration that makes what it names.",
)

EXAMPLE = Example(
    bad="""
        def clear(db):
            try:
                with db:
                    db.execute("DELETE FROM memos")
            except sqlite3.Error:
                logging.exception("could not clear")
    """,
    good="""
        def clear(db):
            try:
                with db:
                    db.execute("DELETE FROM notes")
            except sqlite3.Error:
                logging.exception("could not clear")
    """,
    test="app.clear(db)",
)

FITS = holds("the schema had all that the write names")
ARRANGED = by_design("the test named the missing {kind}, changed the schema, or did not set it up")
PROBES = by_design("the source allows for a missing {kind} here")
NEVER_WORKS = fails(
    "{name} can never make its change, as there is no {kind} {missing}", "data", Rank.IN_ORDINARY_USE
)

_MIGRATES = re.compile(r"(?i)migrat|upgrade|legacy|backfill")
_TAKES_APART = re.compile(r"(?i)\b(?:drop|downgrade|destroy|reset|tear_?down|uninstall)(?:_|\b)")
_CREATES = (
    r"(?:create\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?|"
    r"""(?:tablename__|db_table|table_name)\s*=\s*|table\(\s*)[\\"'`\[]*"""
)

DESCRIPTION = Description(
    summary="A write names a table or a column that does not exist.",
    bug="A write that names a missing table or column can never work. If its error is caught, the tests "
    "still pass and the change is never made.",
    method="Your passing tests are watched. A write fails if the engine refuses it for a missing table or "
    "column, and nothing then makes that table or column.",
    leaves_alone=[
        "A migration is not judged, nor is code that expects the error or falls back to another statement.",
        "A write is not judged if the test named the missing table or column, or changed the schema.",
    ],
    limits=[
        "Only databases whose tables the application made in the tests are judged.",
        "If the source creates the table somewhere, though not in this test, the test is taken not to have "
        "set it up.",
    ],
)


@Observation(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
)
def fits_schema(write: Write) -> Finding | None:
    statement = write.statement
    if write.is_relayed or not write.control.test_passed:
        return None
    if not (missing := statement.missing):
        return None if statement.error else FITS()
    if missing.is_arranged or not write.is_own_connection or _is_not_set_up(write, missing):
        return ARRANGED(kind=missing.kind)
    if missing.is_made_later or _is_allowed_for(write, missing):
        return PROBES(kind=missing.kind)
    finding = NEVER_WORKS(kind=missing.kind, missing=missing.name)
    return replace(finding, marks=(Mark(statement.chain, f"no {missing.kind} {missing.name}"),))


def _is_not_set_up(write: Write, missing: Missing) -> bool:
    source = write.source
    if not source.mentions(rf"\b{missing.name.removesuffix('_id')}(?:_id)?\b"):
        return True
    removals = (it for it in write.control.changes if it.summary == f"DROP {missing.name}")
    if any(_TAKES_APART.search(_name(blame.entry_point(it.chain, source.place))) for it in removals):
        return True
    is_made_somewhere = missing.kind == "table" and source.mentions(rf"{_CREATES}{missing.name}\b")
    return is_made_somewhere and not missing.was_dropped


def _is_allowed_for(write: Write, missing: Missing) -> bool:
    """Return whether the write is part of a migration, or its code expects the error or has a fallback."""
    statement, place = write.statement, write.source.place
    functions = [place(line).function for line in blame.without_helpers(statement.chain, place)]
    if any(_MIGRATES.search(function) for function in functions):
        return True
    if any(place(line).expects_missing for line in statement.chain):
        return True
    for other in write.control.changes:
        is_beside = place(blame.without_helpers(other.chain, place)[0]).function == functions[0]
        is_in_the_call = other.chain[-1:] and blame.entry_point(other.chain, place) == write.entry_point
        only_reads_it = missing.kind == "table" and missing.name != statement.table
        if (
            other.point.kind == "schema"
            and is_in_the_call
            and only_reads_it
            and missing.name in statement.reads
        ):
            return True
        is_retry = other.summary == statement.summary and other.at > statement.at and not other.error
        if is_beside and is_retry:
            return True
    return False


def _name(function: str) -> str:
    return function.rpartition(":")[2]
