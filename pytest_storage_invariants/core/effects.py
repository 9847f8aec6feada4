"""What came of each kind of action in a plan."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .point import Chain, Line
from .snapshot import Snapshot, State


@dataclass
class Effect:
    """What came of a fault."""

    statement: int
    """The index of the statement at which it was injected."""
    skip_reason: str = ""
    """Why it could not be injected."""
    busy_error: str = ""
    """The first error with which the engine turned the source away from the rival."""
    patience: float = 0.0
    """The seconds until the last such error."""
    busy_timeout: float = 0.0
    has_rollback_journal: bool = False
    waited: bool = False
    outlasted: bool = False
    """The call was still trying when a lasting rival left."""
    is_defeated: bool = False
    """The rival kept a checkpoint from completing."""
    lacks_commit: bool = False
    """The file that was copied, or put in the database's place, did not hold the commit in the log."""
    has_copied_log: bool = False
    has_copy_with_commit: bool = False
    """After the call, another file that a child process was given held the commit."""
    has_stale_commit: bool = False
    """After the call, the database held the commit that had been in the log, or was damaged."""
    seen_at: Line | None = None
    """Where the source last met the error. It either caught it there, or let it go to a library."""
    left_at: Line | None = None
    """The line from which that function returned, if it caught the error."""
    is_returned: bool = False
    """That function returned the error's text to its caller in the source."""
    is_caught_by_test: bool = False
    """Code that the source had called, and that is not part of it, caught the error."""
    told: str = ""
    """How the error itself reached the test or an operator, at any time."""


class Pause(NamedTuple):
    """A place between two driver calls at which another thread or task can run."""

    chain: Chain
    """Of the later driver call."""
    earlier: Chain
    step: str
    """The later driver call's SQL, or its method."""
    is_fetch: bool = False
    is_of_task: bool = False


@dataclass
class Overlapped:
    """What came of an `Overlap`."""

    pauses: list[Pause] = field(default_factory=list)
    has_paused: bool = False
    shut_out_until: int = -1
    """The last pause at which the second caller was waiting, and had run no statement yet."""
    after_first: State = ()
    """The databases between two calls in turn."""
    is_given_connection: bool = False
    """Whether an argument of the call is a connection, a cursor or a session."""
    is_given_holder: bool = False
    """Whether an argument, such as `self`, holds one."""
    outlives_call: bool = False
    """Whether work that the first call handed on ran a statement after that call had returned."""
    is_on_own_thread: bool = False
    """Whether the source itself handed the work to a thread."""


class Change(NamedTuple):
    """A statement that changed the schema, changed or deleted existing rows, or raised, whoever ran it."""

    text: str
    table: str = ""
    line: Line | None = None
    error: str = ""
    step: int = 0
    """The index of the store's first snapshot after its commit."""


@dataclass
class StoreHistory:
    """What became of one database in a test."""

    file: str = ""
    is_given: bool = False
    """Whether it started with the plan's snapshot."""
    is_made_by_application: bool = False
    snapshots: list[Snapshot] = field(default_factory=list)
    taken_after: list[str] = field(default_factory=list)
    """For each snapshot, the call or the phase after which it was taken."""
    reached: set[str] = field(default_factory=set)
    """The calls and the phases that ended with no error."""
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """The errors that reached the test."""
    opening_error: str = ""
    """Of the call that first used it, or else of the fixtures."""
    skip_reason: str = ""


class Reopening(NamedTuple):
    """A database after the call that opened it, as the test left it, and after that call was made again."""

    file: str
    opened: Snapshot
    left: Snapshot
    reopened: Snapshot
    arguments: frozenset[str] = frozenset()
    """The call's texts and numbers, as SQL literals."""
    is_arranged: bool = False
    """The test told the call to start afresh, or changed the schema after it. It was not made again."""
    raised_at: Chain = ()
    """The source's frames in the error of the second call, if that came from a driver."""


class LongList(NamedTuple):
    """What came of a call with a long list."""

    argument: str
    items: int
    limit: str
    """What the engine has a limit on, if the call met one and did not go on."""
    error: str
    chain: Chain
    """Of the statement that met the limit."""
    reached: frozenset[Chain]
