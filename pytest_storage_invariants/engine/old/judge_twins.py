"""Pure checkers of a call that was made as a twin of itself. Whole calls in turn are the specification."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...core.noise import is_like
from ...core.snapshot import Row, Snapshot, Table
from ...core.sql import without_random_parts
from ...core.steps import STATUS, Step
from ...core.verdict import Rows
from ...core.wording import first_line, listed
from ...system.drivers.links import is_refusal

_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.+Z]+|\b\d\d:\d\d:[\d.]+|(?:^-|\b)\d{10,}(?:\.\d+)?|\b2\d{6}\.\d+"
)
"""It also matches what SQLite's `random()` gives, which may have a sign."""
_NUMBERED = re.compile(r"(?i)(?:^|_)(?:row)?id$")
_NOT_COMPARED = (".output", ".location")
"""A command's output is for people, and a redirection may name a new row."""
_ROWS_SHOWN = 8


class Made(NamedTuple):
    """One call, and its database afterwards."""

    step: Step
    image: Snapshot


class InTurn(NamedTuple):
    """A call that is made once, and then again. With several, what differs between them is noise."""

    once: Made
    twice: Made
    is_alternative: bool = False
    """It shows other rows that random numbers can lead to. How it differs is not taken for noise."""


class Difference(NamedTuple):
    reason: str
    rows: tuple[Rows, ...] = ()
    is_error: bool = False

    @property
    def may_be_noise(self) -> bool:
        """Whether it rests on values alone, and not on an error or a count of rows."""
        return not self.is_error and all(len(each.expected) == len(each.found) for each in self.rows)


def race(first: Made, second: Step, references: Sequence[InTurn], removes: bool) -> Difference | None:
    """`second` made its whole call while `first` stood still. `removes`: it deletes or alters."""
    if is_refusal(_error(first.step)):
        return None
    steps = (first.step, second)
    if error := _new_error(steps, references):
        who = "first" if _error(first.step) == error else "second"
        return Difference(f"the {who} then raised {first_line(error, 160)}", is_error=True)
    if rows := _other_rows(first.image, references, "twice"):
        return Difference(
            f"{listed(each.name for each in rows)} then differed from what two calls in turn leave", rows
        )
    usual = [each for each in references if not each.is_alternative]
    once, twice = [each.once.step for each in usual], [each.twice.step for each in usual]
    if any(_is_as(one, once) and _is_as(other, twice) for one, other in (steps, steps[::-1])):
        return None
    if removes and not any(_gives_something(step) for step in steps):
        return None  # Both found it there and both removed it, which harms nobody.
    which = next(
        (
            name
            for name, in_turn in (("first", once), ("second", twice))
            if all(_is_as(each, in_turn) for each in steps)
        ),
        "",
    )
    return Difference(
        f"both then gave what only the {which} of two calls in turn gives"
        if which
        else "their results then differed from those of two calls in turn"
    )


def retry(again: Made, references: Sequence[InTurn]) -> Difference | None:
    """`again` was made on what a killed call had left."""
    if error := _new_error([again.step], references):
        return Difference(f"it raised {first_line(error, 160)}", is_error=True)
    once, twice = (_other_rows(again.image, references, turn) for turn in ("once", "twice"))
    if not (once and twice):
        return None
    unlike_two = {each.name for each in twice}
    if rows := tuple(each for each in once if each.name in unlike_two):
        names = listed(each.name for each in rows)
        return Difference(f"{names} ended as neither one nor two whole calls leave it", rows)
    as_two, as_one = (listed(each.name for each in some) for some in (once, twice))
    return Difference(f"{as_two} ended as after two whole calls, but {as_one} as after one", (*once, *twice))


def is_same(one: Snapshot, other: Snapshot) -> bool:
    """But for times."""

    def rows(image: Snapshot) -> dict[str, Counter[Row]]:
        return {
            without_random_parts(name): Counter(_blurred(table, False))
            for name, table in image.tables.items()
        }

    return one.data == other.data or rows(one) == rows(other)


def _error(step: Step) -> str:
    """An exit status or an HTTP status can say that a call failed, as raising does."""
    (status,) = step.result.get(STATUS, ["0"])
    is_failure = status != "0" and (".output" in step.result or (status.isdigit() and int(status) >= 400))
    return step.detail or (f"an error, with status {status}" if is_failure else "")


def _gives_something(step: Step) -> bool:
    return any(
        words for path, words in step.result.items() if not path.endswith(("?", *_NOT_COMPARED, STATUS))
    )


def _new_error(steps: Sequence[Step], references: Sequence[InTurn]) -> str:
    """Where a second call in turn fails, any one error may stand for that."""
    errors = [error for step in steps if (error := _error(step))]
    allowed = max(bool(_error(each.once.step)) + bool(_error(each.twice.step)) for each in references)
    return errors[0] if len(errors) > allowed else ""


def _is_as(step: Step, usual: Sequence[Step]) -> bool:
    if _error(step) or _error(usual[0]):
        return bool(_error(step)) == bool(_error(usual[0]))
    paths = (path for path in usual[0].result if not path.endswith(_NOT_COMPARED))
    steady = (path for path in paths if all(each.result.get(path) == usual[0].result[path] for each in usual))
    return all(step.result.get(path) == usual[0].result[path] for path in steady)


def _other_rows(found: Snapshot, in_turn: Sequence[InTurn], turn: str) -> tuple[Rows, ...]:
    """For each table that is unlike the references, the rows on which it and the first one disagree."""
    missing = Table(())
    references: list[Snapshot] = [getattr(each, turn).image for each in in_turn]
    tables = [
        {without_random_parts(name): table for name, table in each.tables.items()}
        for each in (found, *references)
    ]
    different = []
    if found.version != references[0].version:
        different.append(Rows("user_version", (str(references[0].version),), (str(found.version),)))
    has, owed = (set(map(without_random_parts, each.others)) for each in (found, references[0]))
    if has != owed:
        different.append(Rows("the schema", tuple(sorted(owed - has)), tuple(sorted(has - owed))))
    for name in sorted({*tables[0], *tables[1]}):
        got, *usual = (each.get(name, missing) for each in tables)
        if sorted(got.columns) != sorted(usual[0].columns):
            different.append(Rows(name, *((_columns(each),) for each in (usual[0], got))))
        elif got != usual[0] and not _is_explained(got, usual, in_turn):
            different.append(Rows(name, _only_in(usual[0], got), _only_in(got, usual[0])))
    return tuple(different)


def _is_explained(got: Table, usual: Sequence[Table], in_turn: Sequence[InTurn]) -> bool:
    references, alternatives = list[list[Row]](), list[list[Row]]()
    for table, calls in zip(usual, in_turn, strict=True):
        (alternatives if calls.is_alternative else references).append(_blurred(table))
    return is_like(_blurred(got), references, alternatives)


def _blurred(table: Table, blurs_numbers: bool = True) -> list[Row]:
    """Without times, and without the ids that depend on which call came first."""
    order = sorted(range(len(table.columns)), key=table.columns.__getitem__)
    numbered = {
        index
        for index, name in enumerate(table.columns)
        if blurs_numbers and (name in table.numbered or _NUMBERED.search(name))
    }

    def value(row: Row, index: int) -> str:
        if row[index] == "NULL":
            return "None"
        return "#" if index in numbered else _TIME.sub("#", row[index])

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
