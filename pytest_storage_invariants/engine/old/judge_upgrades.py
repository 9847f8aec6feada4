"""The pure checker of a test that was given an earlier store, beside one that was given today's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...core.snapshot import Snapshot
from ...core.steps import Change, Filling
from ...core.verdict import Rows
from ...core.wording import counted, first_line, listed
from .judge_steps import Judgement

_PLAIN_WRITE = re.compile(r"(?is)(?:insert|update|replace)\b(?!.*\bselect\b)")
_TAKEN_KEY = re.compile(r"(?i)unique|duplicate key")
_DECLARES = re.compile(r"(?i)(?:create|alter)\s+(?:table|virtual|unique)\b")
_ROWS_SHOWN = 8


class Opened(NamedTuple):
    judgement: Judgement
    change: Change | None = None
    """The statement at fault."""
    rows: tuple[Rows, ...] = ()
    cause: str = ""
    """The same for every store that fails in this way."""


def opens(old: Snapshot, with_old: Filling, own: Snapshot, with_own: Filling, new: Filling) -> Opened:
    """`new` is the test as it is, which filled `own`."""
    if obstacle := with_own.obstacle or with_old.obstacle:
        return Opened(Judgement("untried", obstacle))
    if with_own.opening_error:
        cause = first_line(with_own.opening_error, 120)
        return Opened(Judgement("untried", f"given even today's store, the test raises {cause}"))
    return (
        _raised(with_old, with_own)
        or _lost_rows(old, with_old, own, with_own)
        or _other_schema(with_old, new)
        or Opened(Judgement("covered", "it opened with today's columns and keys, and kept its rows"))
    )


def _raised(with_old: Filling, with_own: Filling) -> Opened | None:
    """A test may add a row that the store already has. That is the test's doing."""
    usual = {each.error for each in with_own.changes}
    for change in with_old.changes:
        message = change.error.partition(": ")[2][:60]
        is_the_tests = _PLAIN_WRITE.match(change.text) and _TAKEN_KEY.search(message)
        if (
            message
            and change.error not in usual
            and not is_the_tests
            and any(message in each for each in with_old.errors)
        ):
            reason = f"`{first_line(change.text, 80)}` raised {first_line(change.error, 160)}"
            return Opened(Judgement("failing", reason), change, (), _raising(change.error))
    if with_old.opening_error and not any(_TAKEN_KEY.search(each.error) for each in with_old.changes):
        reason = f"opening it raised {first_line(with_old.opening_error, 160)}"
        return Opened(Judgement("failing", reason), cause=_raising(with_old.opening_error))
    return None


def _raising(error: str) -> str:
    return f"an upgrade that raises {first_line(error, 160)}"


def _lost_rows(old: Snapshot, with_old: Filling, own: Snapshot, with_own: Filling) -> Opened | None:
    deleted = {
        each.table for each in with_old.changes if each.text.lower().startswith(("delete", "truncate"))
    }
    for name, table in old.tables.items():
        least = _at_its_least(name, with_old)
        is_usual = name in own.tables and len(_at_its_least(name, with_own) or ()) < len(
            own.tables[name].rows
        )
        if least is None or len(least) >= len(table.rows) or name.lower() in deleted or is_usual:
            continue
        drops = [each for each in with_old.changes if each.text.lower().startswith("drop table")]
        change = next((each for each in drops if each.table == name.lower()), drops[0] if drops else None)
        after = f" after `{first_line(change.text, 80)}`" if change else ""
        reason = f"{name} lost {len(table.rows) - len(least)} of its {counted(len(table.rows), 'row')}{after}"
        shown = (
            tuple(first_line(f"({', '.join(row)})", 120) for row in rows[:_ROWS_SHOWN])
            for rows in (table.rows, least)
        )
        cause = f"an upgrade that loses rows of {name}"
        return Opened(Judgement("failing", reason), change, (Rows(name, *shown),), cause)
    return None


def _at_its_least(name: str, filling: Filling) -> tuple[tuple[str, ...], ...] | None:
    """None if the table is gone in the end."""
    if not filling.images or name not in filling.images[-1].tables:
        return None
    return min((image.tables[name].rows for image in filling.images if name in image.tables), key=len)


def _other_schema(with_old: Filling, new: Filling) -> Opened | None:
    """It is compared with a new store that has come as far, since a test may end early."""
    reached = [image for image, step in zip(new.images, new.steps, strict=True) if step in with_old.reached]
    if not (reached and with_old.images):
        return Opened(Judgement("untried", "the test ended before the application had made its tables"))
    found = with_old.images[-1].tables
    for name, table in reached[-1].tables.items():
        if name not in found:
            missing, names = f"no table {name}", [name]
        elif columns := [
            each for each in table.columns if each.lower() not in map(str.lower, found[name].columns)
        ]:
            missing, names = f"no column {listed(columns)} in {name}", columns[:1]
        elif keys := sorted(map(sorted, table.keys - found[name].keys)):
            missing, names = f"no unique key on {name} ({', '.join(keys[0])})", keys[0]
        else:
            continue
        failed = [each for each in with_old.changes if each.error and name.lower() in each.text.lower()]
        change = failed[0] if failed else _declaration(name, names, new)
        after = (
            f", after `{first_line(failed[0].text, 80)}` raised {first_line(failed[0].error, 100)}"
            if failed
            else ""
        )
        rows = Rows(
            name, (", ".join(table.columns),), (", ".join(found[name].columns),) if name in found else ()
        )
        return Opened(
            Judgement("failing", f"it ended with {missing}, which a new store has{after}"),
            change,
            (rows,) * ("key" not in missing),
            f"an upgrade that leaves {missing}",
        )
    return None


def _declaration(table: str, names: Sequence[str], new: Filling) -> Change | None:
    """What gave a new store's table these names. Later triggers, views and tables may mention them too."""

    def likeness(change: Change) -> tuple[bool, bool, bool]:
        has_names = all(name.lower() in change.text.lower() for name in names)
        return bool(_DECLARES.match(change.text)), has_names, change.table == table.lower()

    made = [each for each in new.changes if table.lower() in each.text.lower() and not each.error]
    return max(reversed(made), key=likeness, default=None)
