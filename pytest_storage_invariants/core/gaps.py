"""The times between a call's transactions, at which another process can act or this one can die."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .point import Point
from .statement import Statement

_ABOUT_THE_SCHEMA = re.compile(r"(?is)pragma\b|.*\bsqlite_(?:temp_)?(?:master|schema)\b")
_CONTROLS = re.compile(r"(?i)(?:begin|commit|end|rollback|savepoint|release)\b|pragma\s+[\w.]+\s*=")
_REPEATABLE = re.compile(r"(?i)create\b[\w\s]*\bif\s+not\s+exists\b")
_MOST_REPEATABLE = 4


class Gap(NamedTuple):
    earlier: Statement
    """What the rest of the call may rely on: its last read, or its last change."""
    point: Point
    """The first statement after the gap."""
    later: Statement
    """The first change after the gap, or else the first read."""
    committed: tuple[Statement, ...]
    """The changes that the call has stored by then."""


def gaps_in(call: Sequence[Statement]) -> list[Gap]:
    """SQLite keeps each transaction apart from others by itself, so only the times between them count."""
    changes_schema = any(statement.point.kind == "schema" for statement in call)
    gaps, earlier, committed = [], list[Statement](), dict[object, Statement]()
    starts = [
        index
        for index, it in enumerate(call)
        if not index or it.opens_transaction or _interleaves(call, index)
    ]
    for start, end in zip(starts, [*starts[1:], len(call)], strict=False):
        unit = call[start:end]
        changes = [statement for statement in unit if statement.commit is not None]
        if unit[0].point.kind == "commit":
            changes = [statement for statement in call if statement.committed_by == unit[0].point]
        reads = [it for it in unit if it.point.kind == "other" and not _CONTROLS.match(it.text)]
        reads = [read for read in reads if changes_schema or not _ABOUT_THE_SCHEMA.match(read.text)]
        if earlier and (changes or reads):
            later = (changes or reads)[0]
            related = (it for it in reversed(earlier) if later.table and later.table in (it.table, *it.reads))
            gaps.append(Gap(next(related, earlier[-1]), unit[0].point, later, tuple(committed.values())))
        changes = [change for change in changes if change.changed_rows]
        earlier += [*reads, *changes]
        for change in changes:
            committed.setdefault((change.chain, change.table), change)
    return gaps


def gaps_before(statement: Statement, call: Sequence[Statement], gaps: Sequence[Gap]) -> list[Gap]:
    """Return the gap before each transaction that stores a line's statements, at every turn of a loop.

    A few of a script's `CREATE ... IF NOT EXISTS` stand for the rest, since each is safe to repeat.
    """
    commits = {other.commit for other in call if other.chain == statement.chain} - {None}
    found = [gap for gap in gaps if gap.later.commit in commits]
    changing = {
        other.commit for other in call if not _REPEATABLE.match(other.text) and other.point.kind != "commit"
    }
    spare = [gap.point for gap in found if gap.later.commit not in changing][_MOST_REPEATABLE:]
    return [gap for gap in found if gap.point not in spare]


def _interleaves(call: Sequence[Statement], index: int) -> bool:
    """Return whether a statement is a COMMIT before which another connection has just committed."""
    commit, before = call[index], call[index - 1]
    is_others = before.commit is not None and before.committed_by != commit.point
    return index > 0 and commit.point.kind == "commit" and is_others
