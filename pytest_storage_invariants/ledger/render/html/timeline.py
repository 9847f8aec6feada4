"""A check's history, drawn as lanes and listed as a table.

A call can last microseconds beside a hold of seconds, so the axis is not linear. Every start and end is a
line of a grid, in order, and the columns between them are stretched until each event can be seen.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from ....core.verdict import Event, Verdict
from ....core.wording import counted
from ...text.quantities import duration_text
from .markup import Markup, element, optional, table

_LANES = {"application": "application", "background": "background job", "rival": "rival"}
_ERRORS = ("raised", "hung", "died")
_CAPTION = "Time runs to the right. Order and overlap are exact, but widths are not to scale."


class _Bar(NamedTuple):
    number: int
    event: Event
    left: int
    right: int
    """Indexes among all the starts and ends, in order of time."""

    @property
    def columns(self) -> str:
        # CSS counts from 1, and the first column has the lanes' names.
        return f"grid-column:{self.left + 2}/{self.right + 2}"


def timeline(verdict: Verdict) -> Markup:
    history = verdict.history
    if not history:
        return Markup()
    # Where a failure names no call, any of its errors may be the cause.
    tolerant = verdict.status == "covered" or any(map(_is_violation, history))
    bars, times = _place(history, first=verdict.omitted_events + 1)
    parts: list[Markup] = []
    line = 1
    used = dict.fromkeys(event.lane for event in history)
    for lane in dict.fromkeys([*(each for each in _LANES if each in used), *used]):
        rows = _rows([bar for bar in bars if bar.event.lane == lane])
        name = element("span", _LANES.get(lane, lane))
        parts.append(element("div", name, class_="lane", style=f"grid-row:{line}/span {len(rows)}"))
        parts += [_bar(bar, line + offset, tolerant) for offset, row in enumerate(rows) for bar in row]
        line += len(rows)
    holds = [bar for bar in bars if bar.event.outcome == "held"]
    shades = [element("div", class_="shade", style=f"{bar.columns};grid-row:1/{line}") for bar in holds]
    columns = f"grid-template-columns:7.5rem {' '.join(_widths(bars, times))}"
    # The table says the same, in a form that a screen reader can follow.
    lanes = element("div", *shades, *parts, class_="timeline", style=columns, aria_hidden="true")
    cut = f"This history was cut: it leaves out {counted(verdict.omitted_events, 'earlier event')}."
    return element(
        "figure",
        element("p", cut, class_="cut") if verdict.omitted_events else "",
        element("div", lanes, class_="scrolls"),
        element("figcaption", _CAPTION),
        _listing(bars, tolerant),
    )


def _place(history: Sequence[Event], first: int) -> tuple[list[_Bar], list[float]]:
    """A bar for each event, numbered from `first`, and the time at each line of the grid."""
    # At one instant, what has lasted ends before anything starts, so that touching is not overlapping.
    starts = [(event.start, 1, index, "start") for index, event in enumerate(history)]
    ends = [
        (event.end, 0, -index, "stop") if event.end > event.start else (event.start, 1, index, "stop")
        for index, event in enumerate(history)
    ]
    edges = sorted(starts + ends)
    line = {edge: index for index, edge in enumerate(edges)}
    bars = [_Bar(first + i, event, line[starts[i]], line[ends[i]]) for i, event in enumerate(history)]
    return bars, [edge[0] for edge in edges]


def _widths(bars: Sequence[_Bar], times: Sequence[float]) -> Iterator[str]:
    spans = [later - earlier for earlier, later in pairwise(times)]
    longest = max(spans) or 1.0
    # The longest column of each event makes room for its number, or for the label of a hold or a failure.
    room: dict[int, float] = {}
    for bar in bars:
        column = max(range(bar.left, bar.right), key=spans.__getitem__)
        room[column] = max(room.get(column, 0), 1.5 if _tone(bar.event) == bar.event.outcome == "ok" else 8.5)
    for column, span in enumerate(spans):
        share = sqrt(span / longest)
        if column in room:
            yield f"minmax({room[column]}rem,{room[column] / 4 + 1 + share:.2f}fr)"
        else:
            yield f"minmax(3px,{share / 2:.2f}fr)"


def _rows(bars: Sequence[_Bar]) -> list[list[_Bar]]:
    """One lane's bars, stacked where they overlap."""
    rows: list[list[_Bar]] = [[]]
    for bar in sorted(bars, key=lambda bar: bar.left):
        free = next((row for row in rows if not row or row[-1].right < bar.left), None)
        if free is None:
            rows.append([bar])
        else:
            free.append(bar)
    return rows


def _bar(bar: _Bar, row: int, tolerant: bool) -> Markup:
    event = bar.event
    lasted = _time(event.end - event.start)
    return element(
        "div",
        element("span", element("b", str(bar.number)), " ", event.label),
        element(
            "small",
            lasted if _tone(event) == event.outcome == "ok" else f"{_outcome(event, tolerant)}, {lasted}",
        ),
        class_=f"bar {_tone(event)}",
        style=f"{bar.columns};grid-row:{row}",
        title=f"{event.label}: {event.outcome}, {lasted}",
    )


def _listing(bars: Sequence[_Bar], tolerant: bool) -> Markup:
    rows = [
        [
            str(number),
            _LANES.get(event.lane, event.lane),
            event.label,
            _time(event.start),
            _time(event.end - event.start),
            element("span", _outcome(event, tolerant), optional("small", event.detail), class_=_tone(event)),
        ]
        for number, event, _, _ in bars
    ]
    return table(["No.", "Lane", "Event", "Began", "Lasted", "Outcome"], rows, "events")


def _is_violation(event: Event) -> bool:
    return event.culprit or event.outcome == "violated"


def _tone(event: Event) -> str:
    if _is_violation(event):
        return "violation"
    return "erred" if event.outcome in _ERRORS else "held" if event.outcome == "held" else "ok"


def _outcome(event: Event, tolerant: bool) -> str:
    if _is_violation(event):
        return f"✕ {'violated' if event.outcome == 'ok' else event.outcome}"
    return f"{event.outcome} (tolerated)" if tolerant and event.outcome in _ERRORS else event.outcome


def _time(seconds: float) -> str:
    return duration_text(float(f"{seconds:.3g}")) if seconds > 0 else "0s"
