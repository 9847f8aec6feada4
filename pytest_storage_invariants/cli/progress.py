"""Progress goes to standard error: one changing line on a terminal, a line for each step elsewhere."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..ledger.text.escaping import terminal_line


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    try:
        yield _show
    finally:
        _show("")


def warn(text: str) -> None:
    """A line that stays."""
    _show("")
    print(terminal_line(text), file=sys.stderr)


def print_during_progress(text: str) -> None:
    """Print to standard output at once, clear of the changing line."""
    _show("")
    print(text, flush=True)


def _show(text: str) -> None:
    line = terminal_line(text)
    if sys.stderr.isatty():
        sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
    elif line:
        sys.stderr.write(f"{line}\n")
    sys.stderr.flush()
