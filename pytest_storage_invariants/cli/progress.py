"""Progress goes to standard error: one changing line on a terminal, a line for each step elsewhere."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core import clock
from ..ledger.text.escaping import terminal_line

_QUIETEST = 60.0
"""The most seconds between two lines of one step."""


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A log gets the start of each step, and ever fewer lines as a step goes on."""
    step, began, shown_at = "", 0.0, 0.0

    def show(text: str) -> None:
        nonlocal step, began, shown_at
        now, title = clock.monotonic(), text.partition(":")[0]
        if title != step:
            step, began = title, now
        elif not sys.stderr.isatty() and now - shown_at < min(
            max(_QUIETEST / 4, shown_at - began), _QUIETEST
        ):
            return
        shown_at = now
        _show(text)

    try:
        yield show
    finally:
        _show("")


def warn(text: str) -> None:
    """A line that stays."""
    _show("")
    print(terminal_line(text), file=sys.stderr)


def _show(text: str) -> None:
    line = terminal_line(text)
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
    elif line:
        sys.stderr.write(f"{line}\n")
    sys.stderr.flush()
