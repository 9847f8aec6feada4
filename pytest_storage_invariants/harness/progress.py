"""Lines that tell the user how far long work has come."""

from __future__ import annotations

import time
from collections.abc import Callable

Progress = Callable[[str], object]

_EVERY = 2.0


def silence(_line: str) -> None:
    pass


def now_and_then(progress: Progress) -> Progress:
    """Passes on a line every few seconds at most, so work that is soon done shows none."""
    told_at = time.monotonic()

    def tell(line: str) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= _EVERY:
            told_at = time.monotonic()
            progress(line)

    return tell
