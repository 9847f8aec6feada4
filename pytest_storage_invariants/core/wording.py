"""Shortens errors, statements and lists for the one line of a verdict's reason."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def first_line(text: str, width: int = 240) -> str:
    """SQLAlchemy ends an error with its statement, its values and a link, which are left out."""
    line = " ".join(text[: 20 * width].partition("\n[SQL: ")[0].partition("\n(Background on this")[0].split())
    return line if len(line) <= width else line[: width - 3] + "..."


def some_of(keys: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(first_line(key, 24) for key in keys[:most])
    return shown if len(keys) <= most else f"{shown} and {len(keys) - most} more"


def listed(items: Iterable[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = [*items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
