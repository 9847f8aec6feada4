"""Patterns over test names. A pattern matches the whole name, and only `*` is special."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_FRAGMENT = 6
_WORTH_INDEXING = 8


def matches(pattern: str, name: str) -> bool:
    # A regular expression would backtrack without bound on a pattern with many stars.
    first, *rest = pattern.split("*")
    if not rest:
        return name == first
    *middle, last = rest
    position, end = len(first), len(name) - len(last)
    if position > end or not name.startswith(first) or not name.endswith(last):
        return False
    for part in middle:
        position = name.find(part, position, end)
        if position < 0:
            return False
        position += len(part)
    return True


class PatternIndex(Generic[Value]):
    """Finds the patterns that match a name without trying all: each is filed under its rarest fragment."""

    def __init__(self, entries: Iterable[tuple[str, Value]]) -> None:
        self._entries = list(entries)
        self._unfiled: list[int] = []
        self._filed: dict[str, list[int]] = defaultdict(list)
        literals = [
            [fragment for part in pattern.split("*") for fragment in _fragments(part)]
            for pattern, _ in self._entries
        ]
        uses = Counter(fragment for fragments in literals for fragment in fragments)
        for index, fragments in enumerate(literals):
            if fragments and len(literals) >= _WORTH_INDEXING:
                self._filed[min(fragments, key=uses.__getitem__)].append(index)
            else:
                self._unfiled.append(index)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def matching(self, name: str) -> list[Value]:
        candidates = self._unfiled
        if self._filed:
            present = self._filed.keys() & _fragments(name)
            candidates = sorted(candidates + [index for key in present for index in self._filed[key]])
        return [self._entries[index][1] for index in candidates if matches(self._entries[index][0], name)]


def _fragments(text: str) -> list[str]:
    return [text[start : start + _FRAGMENT] for start in range(len(text) - _FRAGMENT + 1)]
