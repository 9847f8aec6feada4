"""Compares what a disturbed call gave and left with what whole calls, made in turn, give and leave."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .noise import is_like
from .recording import STATUS, Call
from .snapshot import Row, Snapshot, State, Table
from .sql import without_random_parts
from .verdict import Rows
from .wording import first_line

NOT_COMPARED = (".output", ".location")
"""A command's output is for people, and a redirection may name a new row."""

_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.+Z]+|\b\d\d:\d\d:[\d.]+|\b\d{10,}(?:\.\d+)?|\b2\d{6}\.\d+")
_NUMBERED = re.compile(r"(?i)(?:^|_)(?:row)?id$")
_ROWS_SHOWN = 8


class Made(NamedTuple):
    """One call, and its databases afterwards."""

    call: Call
    state: State


class InTurn(NamedTuple):
    """A call that is made once, and then again. With several of these, what differs between them is noise."""

    once: Made
    twice: Made
    is_alternative: bool = False
    """It shows other rows that random numbers can lead to. How it differs is not taken for noise."""


def error_of(call: Call) -> str:
    """An exit status or an HTTP status can say that a call failed, as raising does."""
    (status,) = call.result.get(STATUS, ["0"])
    is_failure = status != "0" and (".output" in call.result or (status.isdigit() and int(status) >= 400))
    return call.detail or (f"an error, with status {status}" if is_failure else "")


def new_error(calls: Sequence[Call], references: Sequence[InTurn]) -> str:
    """Return an error that calls in turn do not explain. Where one of those fails, any one error may."""
    errors = [error for call in calls if (error := error_of(call))]
    allowed = max(bool(error_of(once.call)) + bool(error_of(twice.call)) for once, twice, _ in references)
    return errors[0] if len(errors) > allowed else ""


def give_as_in_turn(calls: Sequence[Call], references: Sequence[InTurn]) -> bool:
    """Return whether two calls gave what two calls in turn give, in either order."""
    usual = [reference for reference in references if not reference.is_alternative]
    once, twice = [it.once.call for it in usual], [it.twice.call for it in usual]
    return any(
        _gives_the_same(one, once) and _gives_the_same(other, twice) for one, other in (calls, calls[::-1])
    )


def gives_something(call: Call) -> bool:
    return any(
        words for path, words in call.result.items() if not path.endswith(("?", *NOT_COMPARED, STATUS))
    )


def _gives_the_same(call: Call, usual: Sequence[Call]) -> bool:
    """Return whether a call's result is that of the usual calls, wherever those agree."""
    if error_of(call) or error_of(usual[0]):
        return bool(error_of(call)) == bool(error_of(usual[0]))
    first = usual[0].result
    paths = (path for path in first if not path.endswith(NOT_COMPARED))
    steady = (path for path in paths if all(other.result.get(path) == first[path] for other in usual))
    return all(call.result.get(path) == first[path] for path in steady)


def is_same(one: State, other: State) -> bool:
    """Return whether two states have the same rows, ignoring timestamps."""

    def rows(state: State) -> dict[str, Counter[Row]]:
        return {name: Counter(_blurred(table, False)) for name, table in joined(state).tables.items()}

    return one == other or rows(one) == rows(other)


def joined(state: State) -> Snapshot:
    """Return one snapshot with the tables of every database, under names that are the same in every run."""
    tables: dict[str, Table] = {}
    for number, snapshot in state:
        for name, table in snapshot.tables.items():
            stable = without_random_parts(name)
            tables[stable if stable not in tables else f"{stable} ({number + 1})"] = table
    others = frozenset(without_random_parts(name) for _, snapshot in state for name in snapshot.others)
    return Snapshot("", tables, sum(snapshot.version for _, snapshot in state), others=others)


def other_rows(
    state: State, references: Sequence[InTurn], turn: Literal["once", "twice"]
) -> tuple[Rows, ...]:
    """For each table that is unlike the references, return the rows that differ from the first one's."""
    found, usual = joined(state), [joined(getattr(calls, turn).state) for calls in references]
    different = []
    if found.version != usual[0].version:
        different.append(Rows("user_version", (str(usual[0].version),), (str(found.version),)))
    if found.others != usual[0].others:
        missing, extra = usual[0].others - found.others, found.others - usual[0].others
        different.append(Rows("the schema", tuple(sorted(missing)), tuple(sorted(extra))))
    for name in sorted({*found.tables, *usual[0].tables}):
        got, *owed = (snapshot.tables.get(name, Table(())) for snapshot in (found, *usual))
        if sorted(got.columns) != sorted(owed[0].columns):
            different.append(Rows(name, (_columns(owed[0]),), (_columns(got),)))
        elif got != owed[0] and not _is_explained(got, owed, references):
            different.append(Rows(name, _only_in(owed[0], got), _only_in(got, owed[0])))
    return tuple(different)


def _is_explained(got: Table, owed: Sequence[Table], in_turn: Sequence[InTurn]) -> bool:
    references, alternatives = list[list[Row]](), list[list[Row]]()
    for table, calls in zip(owed, in_turn, strict=True):
        (alternatives if calls.is_alternative else references).append(_blurred(table))
    return is_like(_blurred(got), references, alternatives)


def _blurred(table: Table, blurs_numbers: bool = True) -> list[Row]:
    """Return a table's rows without times, and without the ids that depend on which call came first."""
    order = sorted(range(len(table.columns)), key=table.columns.__getitem__)
    numbered = {
        index
        for index, name in enumerate(table.columns)
        if blurs_numbers and (name in table.numbered or _NUMBERED.search(name))
    }

    def value(row: Row, index: int) -> str:
        return "#" if index in numbered and row[index] != "NULL" else _TIME.sub("#", row[index])

    return [tuple(value(row, index) for index in order) for row in table.rows]


def _only_in(table: Table, other: Table) -> tuple[str, ...]:
    spare, shown = Counter(_blurred(other)), []
    for row, blurred in zip(table.rows, _blurred(table), strict=True):
        spare[blurred] -= 1
        if spare[blurred] < 0:
            shown.append(first_line(f"({', '.join(row)})", 120))
    return tuple(shown[:_ROWS_SHOWN])


def _columns(table: Table) -> str:
    return f"the columns {', '.join(table.columns)}" if table.columns else "no such table"
