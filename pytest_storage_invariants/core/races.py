"""Judges two calls that overlapped against two calls in turn, whether processes or threads made them."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from dataclasses import replace

from . import compare, row_changes
from .compare import InTurn, Made
from .engines import is_refusal
from .finding import Finding, Rank, advice, fails
from .handed_out import holds_what_was_read
from .recording import Call
from .verdict import Rows
from .wording import first_line, listed

_race = functools.partial(fails, rank=Rank.BY_A_RACE, habit="a read and its write in different transactions")
RAISED = _race("when two {callers} call {name} at once, one raises {error}", "outage")
DOUBLED = _race("when two {callers} call {name} at once, both add the row to {tables}", "data")
OTHER_ROWS = _race("when two {callers} call {name} at once, {tables} ends with wrong values", "data")
OTHER_RESULTS = _race("when two {callers} call {name} at once, one is handed the other's result", "data")
OTHER_ANSWER = advice(
    "when two {callers} call {name} at once, the data is right, but both answer as if they did the work",
    habit="an answer from before the write",
)

_LONGEST_ANSWER = 32


def judge(
    callers: str,
    first: Made,
    second: Call,
    references: Sequence[InTurn],
    removes: bool,
    reads_back: bool = False,
) -> Finding | None:
    """`second` was made while `first` stood still. `removes` says that the call deletes or alters."""
    if not (finding := _harm(first, second, references, removes, reads_back)):
        return None
    usual = references[0]
    sides = {
        "two calls in turn": compare.joined(usual.twice.state),
        "two at once": compare.joined(first.state),
    }
    grid = row_changes.grid(compare.joined(usual.before), sides, finding.comparison)
    answers = _answers([usual.once.call, usual.twice.call, first.call, second])
    if answers[:2] != answers[2:] or (not finding.comparison and set(answers) != {"None"}):
        grid = replace(
            grid, rows=(*grid.rows, ("results", " and ".join(answers[:2]), " and ".join(answers[2:])))
        )
    return replace(finding, facts={"callers": callers, **finding.facts}, grid=grid)


def _harm(
    first: Made, second: Call, references: Sequence[InTurn], removes: bool, reads_back: bool
) -> Finding | None:
    both = (first.call, second)
    if is_refusal(compare.error_of(first.call)):
        return None
    losers = [call for call in both if compare.error_of(call)]
    is_refused = len(losers) == 1 and compare.is_turned_away(losers[0])
    if is_refused and not compare.other_rows(first.state, references, "once"):
        return None
    if error := compare.new_error(both, references):
        return RAISED(error=first_line(error, 160))
    if rows := compare.other_rows(first.state, references, "twice"):
        return replace(_wrong_rows(first, references[0], rows), comparison=rows)
    if compare.give_as_in_turn(both, references):
        return None
    if holds_what_was_read(both, references[0], removes, reads_back):
        return OTHER_RESULTS()
    if compare.give_as_in_turn(both, references, may_print_more=True):  # Such as that it tries again.
        return None
    # If both found it there and both removed it, nobody is harmed.
    return None if removes and not any(map(compare.gives_something, both)) else OTHER_ANSWER()


def _wrong_rows(first: Made, usual: InTurn, rows: Sequence[Rows]) -> Finding:
    names = [table.name for table in rows]
    before, twice, found = map(compare.joined, (usual.before, usual.twice.state, first.state))
    if doubled := row_changes.doubled(before, twice, found, names):
        return DOUBLED(tables=listed(doubled))
    return OTHER_ROWS(tables=listed(names))


def _answers(calls: Sequence[Call]) -> list[str]:
    """Long answers are shown from just before the place at which they part."""
    texts = [compare.error_of(call).partition(":")[0] or call.answer for call in calls]
    is_long = max(map(len, texts)) > _LONGEST_ANSWER and len(set(texts)) > 1
    start = max(len(os.path.commonprefix(texts)) - 10, 0) if is_long else 0  # noqa: RUF071
    return [first_line("..." * bool(start) + text[start:], _LONGEST_ANSWER) for text in texts]
