"""Compares what a disturbed call gave and left with what whole calls, made in turn, give and leave."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .noise import is_like
from .recording import STATUS, Call
from .row_ids import RowIds
from .snapshot import Row, Snapshot, State, Table
from .sql import without_random_parts
from .times import LIKE_A_TIME, without_times
from .verdict import Rows
from .wording import first_line

PRINTED = ".<printed>"
"""The path of a result that holds what the call wrote to standard output."""
OUTPUTS = (".output", PRINTED)
LOCATION = ".location"
"""A redirection may name a new row, so it is not compared."""

_ROWS_SHOWN = 8
_HEADER = 100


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
    before: State = ()
    """The databases before the first call."""


def error_of(call: Call) -> str:
    """An exit status or an HTTP status can say that a call failed, as raising does."""
    (status,) = call.result.get(STATUS, ["0"])
    is_failure = status != "0" and (".output" in call.result or (status.isdigit() and int(status) >= 400))
    return call.detail or (f"an error, with status {status}" if is_failure else "")


def is_turned_away(call: Call) -> bool:
    """Return whether the application refused a call on purpose: with an error of its own, or a 4xx status."""
    (status,) = call.result.get(STATUS, ["0"])
    return call.raises_own_error or (len(status) == 3 and status.startswith("4"))


def new_error(calls: Sequence[Call], references: Sequence[InTurn]) -> str:
    """Return an error that calls in turn do not explain. Where one of those fails, any one error may."""
    errors = [error for call in calls if (error := error_of(call))]
    allowed = max(bool(error_of(it.once.call)) + bool(error_of(it.twice.call)) for it in references)
    return errors[0] if len(errors) > allowed else ""


def give_as_in_turn(
    calls: Sequence[Call], references: Sequence[InTurn], may_print_more: bool = False
) -> bool:
    """Return whether two calls gave what two calls in turn give, in either order."""
    usual = [reference for reference in references if not reference.is_alternative]
    once, twice = [it.once.call for it in usual], [it.twice.call for it in usual]
    return any(
        _gives_the_same(one, once, may_print_more) and _gives_the_same(other, twice, may_print_more)
        for one, other in (calls, calls[::-1])
    )


def gives_something(call: Call) -> bool:
    return any(
        words != {"nothing"} if path.endswith(OUTPUTS) else words
        for path, words in call.result.items()
        if not path.endswith(("?", LOCATION, STATUS))
    )


def _gives_the_same(call: Call, usual: Sequence[Call], may_print_more: bool) -> bool:
    """Return whether a call's result is that of the usual calls, wherever those agree."""
    if error_of(call) or error_of(usual[0]):
        return bool(error_of(call)) == bool(error_of(usual[0]))
    first = usual[0].result
    paths = (path for path in first if not path.endswith(LOCATION))
    steady = (path for path in paths if all(other.result.get(path) == first[path] for other in usual))
    return all(
        call.result.get(path) == first[path]
        or (
            may_print_more
            and path.endswith(OUTPUTS)
            and first[path] - {"nothing"} < call.result.get(path, frozenset())
        )
        for path in steady
    )


def is_same(one: State, other: State) -> bool:
    """Return whether two states have the same rows, ignoring timestamps."""

    def rows(state: State) -> dict[str, Counter[Row]]:
        return {name: Counter(timeless(table)) for name, table in joined(state).tables.items()}

    def timeless(table: Table) -> list[Row]:
        columns = (table.values(column) for column in sorted(table.columns))
        return [tuple(without_times(value, True) for value in row) for row in zip(*columns, strict=True)]

    return one == other or rows(one) == rows(other)


def is_identical(one: State, other: State) -> bool:
    """Return whether two states differ only in SQLite's header, which counts the writes to its file."""

    def without_headers(state: State) -> State:
        return tuple((number, it._replace(data=it.data[_HEADER:])) for number, it in state)

    return without_headers(one) == without_headers(other)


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
    ids, different = RowIds(joined(references[0].before), usual[0], [found]), []
    if found.version != usual[0].version:
        different.append(Rows("user_version", (str(usual[0].version),), (str(found.version),)))
    if found.others != usual[0].others:
        missing, extra = usual[0].others - found.others, found.others - usual[0].others
        different.append(Rows("the schema", tuple(sorted(missing)), tuple(sorted(extra))))
    for name in sorted({*found.tables, *usual[0].tables}):
        got, *owed = (snapshot.table(name) for snapshot in (found, *usual))
        if sorted(got.columns) != sorted(owed[0].columns):
            different.append(Rows(name, (_columns(owed[0]),), (_columns(got),)))
        elif got != owed[0]:
            clocks = _columns_with_clocks(name, references)
            rows, *models = (_blurred(snapshot, name, ids, clocks) for snapshot in (found, *usual))
            if not _is_explained(rows, models, references):
                different.append(
                    Rows(name, _only_in(owed[0], models[0], rows), _only_in(got, rows, models[0]))
                )
    return tuple(different)


def _is_explained(rows: list[Row], models: Sequence[list[Row]], in_turn: Sequence[InTurn]) -> bool:
    references, alternatives = list[list[Row]](), list[list[Row]]()
    for model, calls in zip(models, in_turn, strict=True):
        (alternatives if calls.is_alternative else references).append(model)
    return is_like(rows, references, alternatives)


def _columns_with_clocks(name: str, references: Sequence[InTurn]) -> set[str]:
    """Return the columns of a table in which what looks like a time differs between undisturbed runs."""
    times = []
    for calls in references:
        tables = (joined(made.state).table(name) for made in (calls.once, calls.twice))
        cells = (cell for it in tables for row in it.rows for cell in zip(it.columns, row, strict=True))
        times.append({(column, time) for column, value in cells for time in LIKE_A_TIME.findall(value)})
    return {column for other in times[1:] for column, _ in other ^ times[0]}


def _blurred(snapshot: Snapshot, name: str, ids: RowIds, clocks: set[str]) -> list[Row]:
    """Return a table's rows without times, and without the ids that depend on which call came first."""
    columns = (
        [without_times(value, column in clocks) for value in ids.labels(snapshot, name, column)]
        for column in sorted(snapshot.table(name).columns)
    )
    return list(zip(*columns, strict=True))


def _only_in(table: Table, rows: list[Row], others: list[Row]) -> tuple[str, ...]:
    """`rows` are the table's own, blurred as `others` are."""
    spare, shown = Counter(others), []
    for row, blurred in zip(table.rows, rows, strict=True):
        spare[blurred] -= 1
        if spare[blurred] < 0:
            shown.append(first_line(f"({', '.join(row)})", 120))
    return tuple(shown[:_ROWS_SHOWN])


def _columns(table: Table) -> str:
    return f"the columns {', '.join(table.columns)}" if table.columns else "no such table"
