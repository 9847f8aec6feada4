"""Pure judgements of whether a series of measurements has stopped growing."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Sequence
from typing import Literal

WINDOWS = 4
"""How many windows in a row must be flat."""


def has_levelled_off(counts: Sequence[int]) -> bool:
    """Whether the second half of a series never exceeds the first. A pool that has filled passes."""
    return len(counts) > 1 and len(counts) % 2 == 0 and not outgrows(counts)


def rises(floors: Sequence[float], warm_up: int) -> list[float]:
    """For each window after the warm-up, how far its lowest sample lies above that of every earlier one."""
    return [floors[index] - max(floors[:index]) for index in range(warm_up, len(floors))]


def flat_windows(growth: Sequence[float], allowed: float) -> int:
    """How many of the latest windows in a row are within the allowance."""
    return next((count for count, rise in enumerate(reversed(growth)) if rise > allowed), len(growth))


def trend(growth: Sequence[float], allowed: float) -> tuple[Literal["flat", "growing", "uneven"], int]:
    """Judge the last windows in pairs. Also gives the number of pairs that are over the allowance."""
    late = growth[-2 * WINDOWS :]
    over = sum(statistics.mean(pair) > allowed for pair in zip(late[::2], late[1::2], strict=True))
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
