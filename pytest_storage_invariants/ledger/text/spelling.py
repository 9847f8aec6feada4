"""Wording for messages about a name that is not known."""

from __future__ import annotations

from collections.abc import Collection

_LISTED = 12


def quoted(text: str) -> str:
    """A user's text as it appears in a message: on one line, and short."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def nearest(name: str, known: Collection[str]) -> str | None:
    import difflib  # Only a misspelling needs it.

    spelt = {each.lower(): each for each in known}
    return next((spelt[match] for match in difflib.get_close_matches(name[:200].lower(), spelt, n=1)), None)


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest spelling, or else the choices."""
    if match := nearest(name, known):
        return f"Did you mean {match!r}?"
    if not known:
        return "None is declared."
    more = ", ..." if len(known) > _LISTED else "."
    return f"Choose from: {', '.join(list(known)[:_LISTED])}{more}"


def some_of(names: Collection[str], most: int = 3) -> str:
    shown = ", ".join(list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
