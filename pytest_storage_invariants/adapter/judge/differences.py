"""Pure comparisons of what a store's databases held at different times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ...core.history import Operation
from ...core.noise import is_like
from ...core.snapshot import Snapshot
from ...core.verdict import Rows
from ...core.wording import first_line, listed
from .checkers import Anomaly

StoreSnapshot = Mapping[str, Snapshot]
"""The snapshot of each database, by its path under the store's directory."""

MOST_REFERENCES = 7
"""A column that is random among few values agrees by chance in two references, but hardly in so many."""

_ROWS_SHOWN = 50
_LONGEST_VALUE_SHOWN = 200


class RowChange(NamedTuple):
    """Of one table. An updated row is one removed and one added."""

    added: int
    removed: int


def _changes(before: StoreSnapshot, after: StoreSnapshot) -> dict[str, RowChange]:
    """Each table that differs. With several databases, a table is named as `database:table`."""
    old, new = _tables(before), _tables(after)
    found = {}
    for table in {**old, **new}:
        was, now = Counter(old.get(table, ())), Counter(new.get(table, ()))
        if was != now:
            found[table] = RowChange((now - was).total(), (was - now).total())
    return found


def is_migrated(old: StoreSnapshot, used_once: StoreSnapshot, used_twice: StoreSnapshot) -> bool:
    """Whether the first use of an old store changed anything that the second use did not change again."""
    if _structures(old) != _structures(used_once):
        return True
    again = _changes(used_once, used_twice)
    return any(
        table not in again or change.added > again[table].added or change.removed > again[table].removed
        for table, change in _changes(old, used_once).items()
    )


def _structures(snapshot: StoreSnapshot) -> dict[str, tuple[str, ...]]:
    return {name: database.definitions for name, database in snapshot.items()}


def _tables(snapshot: StoreSnapshot) -> dict[str, list[tuple[str, ...]]]:
    return {
        name if len(snapshot) == 1 else f"{path}:{name}": list(table.rows)
        for path, database in snapshot.items()
        for name, table in database.tables.items()
    }


Share = Literal["all", "none", "part"]


def shares(
    found: StoreSnapshot, untouched: Sequence[StoreSnapshot], written: Sequence[StoreSnapshot]
) -> dict[str, Share]:
    """For each table that a write changes, how much of that change a snapshot holds.

    The references are snapshots after the same steps with no write, and with an undisturbed one. Whatever
    differs among the references of one kind, such as a time or a random id, is not compared.
    """
    without, within = [_tables(each) for each in untouched], [_tables(each) for each in written]
    result: dict[str, Share] = {}
    for table in {**without[0], **within[0]}:
        none, whole = ([each.get(table, []) for each in kind] for kind in (without, within))
        is_steady = all(is_like(rows, kind) for kind in (none, whole) for rows in kind)
        if is_steady and not is_like(whole[0], none) and not is_like(none[0], whole):
            rows = _tables(found).get(table, [])
            result[table] = "all" if is_like(rows, whole) else "none" if is_like(rows, none) else "part"
    return result


def half_done(
    write: Operation,
    found: StoreSnapshot,
    untouched: Sequence[StoreSnapshot],
    written: Sequence[StoreSnapshot],
) -> Iterator[Anomaly]:
    """After a write, whatever its outcome, every table must hold all of its change or every table none."""
    by_share: dict[Share, list[str]] = {"all": [], "part": [], "none": []}
    for table, share in shares(found, untouched, written).items():
        # One that returned may have tried again, and so have drawn other numbers from a sequence.
        is_retried = (
            share == "part" and write.outcome == "ok" and _size(found, table) == _size(written[0], table)
        )
        by_share["all" if is_retried else share].append(table)
    if by_share["part"] or (by_share["all"] and by_share["none"]):
        wording = {"all": "changed {}", "part": "changed {} in part", "none": "did not change {}"}
        parts = [wording[share].format(listed(tables)) for share, tables in by_share.items() if tables]
        resized = {
            share
            for share, tables in by_share.items()
            if any(_size(written[0], table) != _size(untouched[0], table) for table in tables)
        }
        text = f"{write.label} was half done: it {', but '.join(parts)}"
        yield Anomaly(
            text, write, may_be_noise=not resized >= {"all", "none"}, cause="partial_write", harm="data"
        )


def bad_repeat(
    what: str,
    repeat: Operation,
    second_calls: Sequence[Operation],
    found: StoreSnapshot,
    once: Sequence[StoreSnapshot],
    twice: Sequence[StoreSnapshot],
) -> Iterator[Anomaly]:
    """A call that was killed and repeated must end as one whole call does, or as a second one."""
    if repeat.outcome == "refused" and repeat.error_type not in {each.error_type for each in second_calls}:
        yield Anomaly(f"{what} was repeated and raised {first_line(repeat.error)}", repeat)
    elif (from_one := _unlike(found, once)) and (from_two := _unlike(found, twice)):
        table = next((each for each in from_one if each in from_two), from_one[0])
        expected, rows = (tuple(map(_row_text, _parts(each).get(table, ()))) for each in (once[0], found))
        tables = f"{listed(from_one)} unlike one whole call, and {listed(from_two)} unlike two"
        tables = f"{listed(from_one)} unlike one whole call or two" if from_one == from_two else tables
        shown = Rows(f"Rows of {table} after one whole call", expected[-_ROWS_SHOWN:], rows[-_ROWS_SHOWN:])
        is_resized = all(
            any(len(_parts(found).get(name, ())) != len(_parts(kind[0]).get(name, ())) for name in names)
            for kind, names in ((once, from_one), (twice, from_two))
        )
        yield Anomaly(f"{what} was repeated and left {tables}", repeat, shown, not is_resized, harm="data")


def _row_text(row: tuple[str, ...]) -> str:
    return ", ".join(value if len(value) <= _LONGEST_VALUE_SHOWN else f"{value[:40]}..." for value in row)


def _unlike(found: StoreSnapshot, references: Sequence[StoreSnapshot]) -> list[str]:
    """The parts of a snapshot that differ from the references, of those in which the references agree."""
    parts, known = _parts(found), [_parts(each) for each in references]
    kinds = {name: [each.get(name, []) for each in known] for name in {**known[0], **parts}}
    return [
        name
        for name, kind in kinds.items()
        if all(is_like(rows, kind) for rows in kind) and not is_like(parts.get(name, []), kind)
    ]


def _parts(snapshot: StoreSnapshot) -> dict[str, list[tuple[str, ...]]]:
    schema: list[tuple[str, ...]] = [(line,) for lines in _structures(snapshot).values() for line in lines]
    return {**_tables(snapshot), "the schema": schema}


def _size(snapshot: StoreSnapshot, table: str) -> int | None:
    rows = _tables(snapshot).get(table)
    return None if rows is None else len(rows)
