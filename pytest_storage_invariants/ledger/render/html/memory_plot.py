"""A soak's resident memory against its cycles, as inline SVG, with what it was judged against.

Positions across are percentages, so the plot fits any width while its text keeps its size.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10

from ....core.verdict import Allowance
from .markup import Markup, element

_MIB = 2**20
_TOP, _BOTTOM = 22, 202
_STEPS = 4
# With no least range, a few pages of noise would fill the plot and look like a leak.
_LEAST_MIB = 1.0
_MOST_BYTES_PER_CYCLE = 2**40

_Point = tuple[int, float]
"""A cycle, and MiB."""


@dataclass(frozen=True)
class _Axis:
    ticks: Sequence[float]
    first: int
    last: int
    """Where in the picture the first and last ticks lie."""

    def position(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.first + share * (self.last - self.first), 1)


class _Plot:
    def __init__(self, points: Sequence[_Point]) -> None:
        cycles, sizes = [cycle for cycle, _ in points], [size for _, size in points]
        self._across = _Axis(_ticks(0, max(*cycles, _STEPS)), 0, 100)
        self._up = _Axis(_ticks(min(sizes), max(*sizes, min(sizes) + _LEAST_MIB)), _BOTTOM, _TOP)

    def x(self, cycle: float) -> str:
        return f"{self._across.position(cycle)}%"

    def y(self, size: float) -> float:
        return self._up.position(size)

    def line(self, start: _Point, end: _Point, class_: str) -> Markup:
        x1, y1, x2, y2 = self.x(start[0]), self.y(start[1]), self.x(end[0]), self.y(end[1])
        return element("line", x1=x1, y1=y1, x2=x2, y2=y2, class_=class_)

    def scales(self) -> Iterator[Markup]:
        for index, tick in enumerate(self._across.ticks):
            place = {"x": self.x(tick), "y": str(_BOTTOM + 20), "text_anchor": "middle"}
            yield element("text", f"{tick:,.0f}", class_="minor" if index % 2 else None, **place)
        for tick in self._up.ticks:
            yield element("line", x1=0, x2="100%", y1=self.y(tick), y2=self.y(tick))
            yield element("text", f"{tick:g} MiB", x=-8, y=self.y(tick), dy=4, text_anchor="end")


def memory_plot(samples: Sequence[tuple[int, int]], allowance: Allowance | None) -> Markup:
    if not samples:
        return Markup()
    points = [(cycle, size / _MIB) for cycle, size in samples]
    limit = _limit(points, allowance) if allowance else ()
    plot = _Plot([*points, *limit])
    warm_up = min(max(allowance.warm_up, 0), points[-1][0]) if allowance else 0
    parts = list(plot.scales())
    if warm_up:
        parts.insert(
            0, element("rect", y=_TOP, width=plot.x(warm_up), height=_BOTTOM - _TOP, class_="warm-up")
        )
        parts.append(element("text", "warm-up", x=0, y=_TOP - 7))
    if limit:
        start, end = limit
        parts.append(plot.line(start, end, "allowance"))
        parts.append(element("text", "- - allowance", x="100%", y=_TOP - 7, class_="allowance"))
    tones = {cycle: "judged" if cycle > warm_up or not warm_up else "warming" for cycle, _ in points}
    parts += [plot.line(start, end, tones[end[0]]) for start, end in pairwise(points)]
    parts += [element("circle", cx=plot.x(x), cy=plot.y(y), r=2.5, class_=tones[x]) for x, y in points]
    compared = {*allowance.judged} if allowance else set()
    parts += [
        element("circle", cx=plot.x(x), cy=plot.y(y), r=6, class_="compared")
        for x, y in points
        if x in compared
    ]
    caption = _caption(points, warm_up, allowance)
    svg = element("svg", *parts, height=_BOTTOM + 26, class_="memory", role="img", aria_label=caption)
    return element("figure", svg, element("figcaption", caption))


def _limit(points: Sequence[_Point], allowance: Allowance) -> tuple[_Point, ...]:
    """The ends of a line that starts at the warm-up's compared sample, and rises as fast as is allowed."""
    warming = [point for point in points if point[0] <= allowance.warm_up]
    start = ([point for point in warming if point[0] in allowance.judged] or warming or points[:1])[-1]
    end = points[-1][0]
    slope = min(max(allowance.bytes_per_cycle, 0), _MOST_BYTES_PER_CYCLE) / _MIB
    return (start, (end, start[1] + slope * (end - start[0]))) if end > start[0] else ()


def _caption(points: Sequence[_Point], warm_up: int, allowance: Allowance | None) -> str:
    (first, at_first), (last, at_last) = points[0], points[-1]
    sizes = f"{at_first:.2f} MiB at cycle {first:,}, and {at_last:.2f} MiB at cycle {last:,}."
    if not allowance:
        return f"Resident memory by cycle, warm-up included: {sizes}"
    shade = f" The shaded warm-up, up to cycle {warm_up:,}, is not judged." if warm_up else ""
    line = f"The dashed line rises by the allowance, {allowance.bytes_per_cycle:,.6g} bytes per cycle."
    rings = " The ringed samples, the lowest of each window, are the ones compared." * bool(allowance.judged)
    return f"Resident memory by cycle: {sizes}{shade}{rings} {line}"


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose a range."""
    rough = (high - low) / _STEPS
    power = 10.0 ** floor(log10(rough))
    step = min((factor * power for factor in (1, 2, 5, 10)), key=lambda step: abs(log10(step / rough)))
    return [index * step for index in range(floor(low / step), ceil(high / step) + 1)]
