"""Lines that tell the user how far long work has come."""

from __future__ import annotations

from collections.abc import Callable

from ..core import clock
from .process.cutoff import Cutoff

Progress = Callable[[str], object]

_EVERY = 2.0


def silence(_line: str) -> None:
    pass


def now_and_then(progress: Progress) -> Progress:
    """Passes on a line every few seconds at most, so work that is soon done shows none."""
    told_at = clock.monotonic()

    def tell(line: str) -> None:
        nonlocal told_at
        if clock.monotonic() - told_at >= _EVERY:
            told_at = clock.monotonic()
            progress(line)

    return tell


class Countdown:
    """Estimates the time that work has left from its pace so far. `total` is the work, in any unit."""

    def __init__(self, total: float, cutoff: Cutoff) -> None:
        self._total = total
        self._cutoff = cutoff
        self._began = clock.monotonic()

    def after(self, done: float) -> str:
        """A phrase to end a progress line with, such as `, about 20s left`. Empty if there is no estimate."""
        if not 0 < done < self._total:
            return ""
        seconds = (clock.monotonic() - self._began) * (self._total - done) / done
        return f", about {roughly(min(seconds, self._cutoff.seconds_left))} left"


def roughly(seconds: float) -> str:
    return f"{max(round(seconds), 1)}s" if seconds < 100 else f"{round(seconds / 60)}m"
