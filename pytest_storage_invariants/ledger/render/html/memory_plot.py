"""A soak's resident memory against its cycles, as inline SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

from .markup import Markup, element

_MIB = 2**20
_LEFT, _RIGHT, _TOP, _BOTTOM = 80, 870, 12, 192
_STEPS = 5
# With no least range, a few pages of noise would fill the plot and look like a leak.
_LEAST_MIB = 1.0


@dataclass(frozen=True)
class _Axis:
    ticks: Sequence[float]
    first: int
    last: int
    """Where in the picture the first and last ticks lie."""

    def position(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.first + share * (self.last - self.first), 1)


def memory_plot(samples: Sequence[tuple[int, int]]) -> Markup:
    if not samples:
        return Markup()
    cycles = [cycle for cycle, _ in samples]
    sizes = [size / _MIB for _, size in samples]
    across = _Axis(_ticks(0, max(*cycles, _STEPS)), _LEFT, _RIGHT)
    up = _Axis(_ticks(min(sizes), max(*sizes, min(sizes) + _LEAST_MIB)), _BOTTOM, _TOP)
    points = [(across.position(cycle), up.position(size)) for cycle, size in zip(cycles, sizes, strict=True)]
    caption = (
        f"Resident memory by cycle, warm-up included: {sizes[0]:.2f} MiB at cycle {cycles[0]}, "
        f"and {sizes[-1]:.2f} MiB at cycle {cycles[-1]}."
    )
    plot = element(
        "svg",
        *_scales(across, up),
        element("polyline", points=" ".join(f"{x},{y}" for x, y in points)),
        *(element("circle", cx=x, cy=y, r=2.5) for x, y in points),
        viewBox=f"0 0 {_RIGHT + 30} {_BOTTOM + 26}",
        class_="memory",
        role="img",
        aria_label=caption,
    )
    return element("figure", element("div", plot, class_="scrolls"), element("figcaption", caption))


def _scales(across: _Axis, up: _Axis) -> list[Markup]:
    parts = [
        element("text", f"{tick:,.0f}", x=across.position(tick), y=_BOTTOM + 20, text_anchor="middle")
        for tick in across.ticks
    ]
    for tick in up.ticks:
        y = up.position(tick)
        parts.append(element("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        parts.append(element("text", f"{tick:g} MiB", x=_LEFT - 8, y=y, dy=4, text_anchor="end"))
    return parts


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose a range."""
    rough = (high - low) / _STEPS
    power = 10.0 ** floor(log10(rough))
    step = min((factor * power for factor in (1, 2, 5, 10)), key=lambda step: abs(log10(step / rough)))
    return [index * step for index in range(floor(low / step), ceil(high / step) + 1)]
