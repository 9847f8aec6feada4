"""Notes in the watched run whether a statement's call opened its connection, or was given a list."""

from __future__ import annotations

import functools
import re
import traceback
import weakref
from types import FrameType

from ....core.point import Kind
from ....core.statement import Trait
from ....system.drivers.links import Link
from .databases import Databases
from .lists import arguments_of, lists_in
from .stacks import CALLERS, Stack

_VALUE = r"(?:\?\d*|[:$@]\w+)"
_TERMS = r"\bor\b(?! (?:ignore|replace|abort|fail|rollback)\b)|\bunion\b"
_REPEATS = {
    "sqlite": re.compile(
        rf"(?i){_TERMS}|\bin\s*\(\s*(?:values\b|\(?{_VALUE})|\)\s*,\s*\(|\bwhen\b.*\bwhen\b"
        r"|\band not\b|\band\s+[\w.\"]+\s*(?:!=|<>|not\b)"
    ),
    "duckdb": re.compile(rf"(?i){_TERMS}"),  # It has no limit on variables.
}
_FIRST_USER = object()
_LOOKED_AT = 1000
"""How much of each end of a long statement is searched."""


def has_repeated_terms(statement: str, engine: str) -> bool:
    """Return whether the SQL looks as if it had a placeholder or a term for each item of a list."""
    if len(statement) > 2 * _LOOKED_AT:
        statement = f"{statement[:_LOOKED_AT]} {statement[-_LOOKED_AT:]}"
    return _search(statement, engine)


@functools.lru_cache(maxsize=4096)
def _search(statement: str, engine: str) -> bool:
    return bool(_REPEATS[engine].search(statement))


class Traits:
    def __init__(self, databases: Databases) -> None:
        self._databases, self._roles = databases, databases.stacks.roles
        self._openers: weakref.WeakKeyDictionary[Link, object] = weakref.WeakKeyDictionary()

    def opened(self, link: Link) -> None:
        """aiosqlite connects on a thread with no frame of the source. Its first user counts as the opener."""
        if not (connection := self._databases.of(link)).is_on_file:
            return
        if root := self._databases.stacks.current().root:
            self._openers.setdefault(link, _identity(root))
        elif any(self._roles[file] == "source" for file in connection.made_in):
            self._openers.setdefault(link, _FIRST_USER)

    def of(self, link: Link, kind: Kind, stack: Stack, repeats: bool) -> frozenset[Trait]:
        found: set[Trait] = set()
        if root := stack.root:
            if self._openers.get(link) is _FIRST_USER:
                self._openers[link] = _identity(root)
            if kind in ("rows", "schema") and self._openers.get(link) == _identity(root):
                found.add("opens")
            if repeats and kind in ("rows", "other") and self._is_given_a_list(root):
                found.add("takes a list")
        return frozenset(found)

    def _is_given_a_list(self, root: FrameType) -> bool:
        """The test may have called the source itself, or a library such as a web framework's client."""
        if re.match(r"_(?!_)", root.f_code.co_name):  # Its callers may cut the list into pieces.
            return False
        frames = (frame for frame, _ in traceback.walk_stack(root))
        called = next(
            (it for it in frames if it.f_back and self._roles[it.f_back.f_code.co_filename] in CALLERS), root
        )
        return any(any(lists_in(arguments_of(frame))) for frame in {root, called})


def _identity(frame: FrameType) -> object:
    """Tell calls apart without keeping their variables alive. A later frame may have the same address."""
    return id(frame), frame.f_code
