"""Pure judgements of whether a series of measurements has stopped growing."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ...checks.memory_flat_under_soak import WINDOWS

_SLACK = {"rows": 0, "bytes": 64, "pages": 2}
"""Bytes also get one for each row, as counters and ids gain digits."""


class Measure(NamedTuple):
    unit: str
    """rows or bytes of a table, or pages of a database."""
    of: str


def has_levelled_off(counts: Sequence[int]) -> bool:
    """Whether the second half of a series never exceeds the first. A pool that has filled passes."""
    return len(counts) > 1 and len(counts) % 2 == 0 and not outgrows(counts)


def rises(floors: Sequence[float], warm_up: int) -> list[float]:
    """For each window after the warm-up, how far its lowest sample lies above that of every earlier one."""
    return [floors[index] - max(floors[:index]) for index in range(warm_up, len(floors))]


def flat_windows(growth: Sequence[float], allowed: float) -> int:
    """How many of the latest windows in a row are within the allowance."""
    return next((count for count, rise in enumerate(reversed(growth)) if rise > allowed), len(growth))


def flat_windows_needed(growth: Sequence[float], allowed: float, warm_up: int) -> int:
    """More than ever passed before a step that was too large for that time, as such a step may come again."""
    needed = WINDOWS
    for index, rise in enumerate(growth):
        alike = [earlier for earlier in range(index) if 2 * growth[earlier] >= rise]
        since = index - max(alike, default=-1 - warm_up)
        if rise > allowed * since:
            needed = max(needed, since + 1)
    return needed


def in_pairs(growth: Sequence[float]) -> list[float]:
    """The mean rise of each pair of the last windows."""
    late = growth[-2 * WINDOWS :]
    return [statistics.mean(pair) for pair in zip(late[::2], late[1::2], strict=True)]


def trend(growth: Sequence[float], allowed: float) -> tuple[Literal["flat", "growing", "uneven"], int]:
    """Judge the last windows in pairs. Also gives the number of pairs that are over the allowance."""
    over = sum(rise > allowed for rise in in_pairs(growth))
    return "flat" if over == 0 else "growing" if over == WINDOWS else "uneven", over


def outgrows(series: Sequence[int], slack: int = 0) -> bool:
    """Whether the second half of a series exceeds the first by more than the slack."""
    half = len(series) // 2
    return max(series[half:]) > max(series[:half]) + slack


def climbs(series: Sequence[int]) -> bool:
    """Whether the lowest value of each quarter is above that of the one before. A sawtooth does not."""
    size = len(series) // 4
    floors = [min(series[start : start + size]) for start in range(0, 4 * size, size)]
    return all(earlier < later for earlier, later in itertools.pairwise(floors))


def still_growing(series: Mapping[Measure, Sequence[int]], samples: int) -> list[Measure]:
    """The measures that grew in the second half. A table with fewer samples has been dropped."""

    def slack(measure: Measure) -> int:
        rows = max(series[Measure("rows", measure.of)]) if measure.unit == "bytes" else 0
        return _SLACK[measure.unit] + rows

    return [
        each for each, values in series.items() if len(values) >= samples and outgrows(values, slack(each))
    ]


def steady_rises(series: Mapping[Measure, Sequence[int]], growing: Sequence[Measure]) -> list[str]:
    """The wording of each measure that climbs: in rows if any does, or else in bytes, or else in pages."""
    climbing = [each for each in growing if climbs(series[each])]
    unit = min((each.unit for each in climbing), key=list(_SLACK).index, default="")
    return [
        f"{each.of} from {series[each][0]} to {series[each][-1]} {unit}"
        for each in climbing
        if each.unit == unit
    ]
