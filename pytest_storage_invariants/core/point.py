"""Names for places in a test, which are the same in every run of that test."""

from __future__ import annotations

import itertools
from typing import Literal, NamedTuple

Line = tuple[str, int]
"""A file and a line in it."""
Chain = tuple[Line, ...]
"""The source's frames behind a statement, the innermost first."""
Kind = Literal[
    "rows",
    "schema",
    "checkpoint",
    "lock",
    "commit",
    "other",
    "copy",
    "log copy",
    "replace",
    "backup",
    "child copy",
    "wait",
    "open",
    "queued",
]
"""`lock` is SQLite's BEGIN IMMEDIATE. A `commit` is a COMMIT that has changes to store.

With `copy`, `log copy` and `replace` the source reads a database's file or its log, or puts a file in its
place. A `backup` is the engine's own copy. A `child copy` is a child process that may copy in either way.
A `wait` is something slow under the write lock. With `open` the source opens a database's file in any way.
A `queued` change is an object that a session has been given, in the watched run.
"""
Phase = Literal["setup", "call", "teardown"]


class Point(NamedTuple):
    """The Nth statement of a kind that is run from one chain of frames."""

    chain: Chain
    kind: Kind
    phase: Phase = "call"
    nth: int = 1


Moment = Point | Literal["start", "end"]
"""Just before a statement, or either end of the call that a plan is about."""


class Condition(NamedTuple):
    """The flags on which it depends what a function does with an error from one of its lines."""

    line: Line
    paths: tuple[tuple[str, ...], ...] = ()
    """Each is a name and its attributes, such as `self.strict`."""
    words: frozenset[str] = frozenset()
    """The texts that the flags are compared with."""


def shared_callers(one: Chain, other: Chain) -> Chain:
    """Return the outer frames that two chains have in common."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return one[len(one) - shared :]
