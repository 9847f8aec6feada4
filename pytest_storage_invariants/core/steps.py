"""One run of a team's test, as plain data: what was planned, the test's steps, and their statements."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..system.confinement.refusals import Refusal
from .faults import Fault
from .reports import Report
from .snapshot import Snapshot

Line = tuple[str, int]
"""A file and a line in it."""
Chain = tuple[Line, ...]
"""The source's frames behind a statement, the innermost first."""
Kind = Literal["rows", "schema", "checkpoint", "lock", "commit", "other", "copy", "log copy", "replace"]
"""`lock` is SQLite's BEGIN IMMEDIATE. A `commit` is one that has changes to store.

The last three are not SQL. The source reads a database's file or its log, or puts a file in its place.
"""
Phase = Literal["setup", "call", "teardown"]
Result = Mapping[str, frozenset[str]]
"""A value taken apart: the words at each path into it."""
STATUS = ".<status>"
"""The path of an HTTP status or an exit status. A value's own key or attribute `status` is not one."""


class Address(NamedTuple):
    """Names a statement in every run of its test."""

    chain: Chain
    kind: Kind
    phase: Phase = "call"
    nth: int = 1


ImageName = Address | Literal["start", "end"]
"""When an image was taken: before a statement, or at either end of a step."""


class Twin(NamedTuple):
    """A run that ends with one step, and takes images of the database that was opened at one line."""

    step: str
    opened_at: Line | None
    seed: int
    """Of the step's random numbers."""
    seconds: float
    """How long the step usually takes."""
    start: Snapshot | None
    """It takes the database's place before the step's first statement."""
    stops: Mapping[Address, Snapshot | None]
    """Before each of these an image is taken, and then any that is given takes the database's place."""


class Stores(NamedTuple):
    """A run that follows each database from its opening. One of them may start as an image."""

    database: int = -1
    """Which, in the order of opening."""
    file: str = ""
    """Where it was in another run."""
    image: Snapshot | None = None


@dataclass(frozen=True)
class Plan:
    """A control is the plan with no faults."""

    faults: Mapping[Address, Fault] = field(default_factory=dict)
    phase: Phase = "call"
    """The first phase of the test that is recorded."""
    twin: Twin | None = None
    stores: Stores | None = None


class Connection(NamedTuple):
    engine: str = "sqlite"
    is_on_file: bool = True
    """Whether the test itself put the database in a file."""
    opened_at: Line | None = None
    """The line that called the driver, which may be a library's or a test's."""
    file: str = ""
    """The same for all connections to one database. It may differ between runs."""


@dataclass
class Statement:
    """One that the source ran. Each row of a batch is a statement."""

    address: Address
    text: str
    step: str
    table: str = ""
    connection: Connection = Connection()  # noqa: RUF009
    changed_rows: bool = True
    reads: tuple[str, ...] = ()
    """The tables that it selects from."""
    opens_transaction: bool = True
    """Whether it is the first of its transaction, or runs outside any."""
    is_on_new_connection: bool = False
    locked_by: Address | None = None
    """The statement that took the write lock for this one, if it is in the same step."""
    began_at: Chain = ()
    """Where its transaction began. Empty if that was before the step."""
    commit: int | None = None
    """Which of the run's commits stored it."""
    committed_by: Address | None = None
    committed_at: Chain = ()
    checks_foreign_keys: bool = False
    """Of a commit: a deferred foreign key could make SQLite refuse it."""
    is_pending: bool = False
    """Whether its transaction was still open when the test ended."""
    error: str = ""
    at: float = 0.0
    mentions_random: bool = False
    """Anywhere in its SQL, of which `text` is only the start."""

    @property
    def is_stored(self) -> bool:
        return self.commit is not None or self.is_pending


class Leftover(NamedTuple):
    """A transaction that was open when a step had ended."""

    tables: tuple[str, ...] = ()
    """Those with changes that are pending."""
    holds_lock: bool = False
    is_aborted: bool = False
    is_explicit: bool = False
    """The source began it, so its next BEGIN fails, or its next statement joins it."""
    is_on_new_connection: bool = False
    """The step opened the connection, which the error's traceback may be all that holds."""


@dataclass
class Step:
    """A call from the test that ran statements of the source, with the work that it handed on."""

    outcome: Literal["returned", "raised", "hung", ""] = ""
    detail: str = ""
    """The text of the error, or the stacks."""
    result: Result = field(default_factory=dict)
    reports: tuple[Report, ...] = ()
    counted: Mapping[str, float] = field(default_factory=dict)
    """After a checkpoint: by how much each number in the running objects and modules changed."""
    commits: int = 0
    """How many of the run's commits had been made when it ended."""
    leftovers: tuple[Leftover, ...] = ()
    keeps_connection: bool = True
    """False if it opened connections and nothing held them afterwards."""
    writes_files: bool = False
    ended_at: float = 0.0


@dataclass
class Firing:
    """What came of a fault."""

    statement: int
    """The index of the one at which it was placed."""
    obstacle: str = ""
    """Why it could not be placed."""
    refusal: str = ""
    """The first error with which the engine turned the source away from the rival."""
    patience: float = 0.0
    """The seconds until the last such error."""
    busy_timeout: float = 0.0
    has_rollback_journal: bool = False
    waited: bool = False
    outlasted: bool = False
    """The step was still trying when a lasting rival left."""
    is_defeated: bool = False
    """The rival kept a checkpoint from completing."""
    lacks_commit: bool = False
    """The file that was copied, or put in the database's place, did not hold the planted commit."""
    has_copied_log: bool = False
    has_stale_commit: bool = False
    """After the step, the database held the planted commit, or was damaged."""
    seen_at: Line | None = None
    """Where the source last met the error. It either caught it there, or let it go to a library."""
    left_at: Line | None = None
    """The line from which that function returned, if it caught the error."""
    is_caught_by_test: bool = False
    """Code that the source had called, and that is not part of it, caught the error."""
    told: str = ""
    """How the error itself reached the test or an operator, at any time."""


class Change(NamedTuple):
    """A statement that changed the schema, deleted rows or raised, whoever ran it."""

    text: str
    table: str = ""
    line: Line | None = None
    error: str = ""


@dataclass
class Filling:
    """What became of one database in a test."""

    file: str = ""
    is_given: bool = False
    """Whether it started as the plan's image."""
    is_made_by_application: bool = False
    images: list[Snapshot] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """For each image, the step or the phase after which it was taken."""
    reached: set[str] = field(default_factory=set)
    """The steps and the phases that ended with no error."""
    changes: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Those that reached the test."""
    opening_error: str = ""
    """Of the step that first used it, or else of the fixtures."""
    obstacle: str = ""


@dataclass
class Run:
    statements: list[Statement] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    """By a name that is the same in every run of the test."""
    firing: Firing | None = None
    test_passed: bool = False
    refusals: list[Refusal] = field(default_factory=list)
    """What confinement refused."""
    obstacle: str = ""
    """Why the test could not be run."""
    images: dict[ImageName, Snapshot] = field(default_factory=dict)
    fillings: list[Filling] = field(default_factory=list)
    draws_random: bool = False
    """The step of a twin drew random numbers."""
    is_locked: bool = False
    """A lock kept an image from being taken or put back."""
    has_own_lock: bool = False
    """The source has locked a file or used a socket, with which it may keep other processes out."""

    def at(self, address: Address) -> Statement | None:
        return next((each for each in self.statements if each.address == address), None)

    def commits_itself(self, statement: Statement) -> bool:
        """Whether a change had been committed by the end of its own step."""
        return statement.commit is not None and statement.commit < self.steps[statement.step].commits

    def beside(self, statement: Statement) -> list[Statement]:
        """All of its step."""
        return [each for each in self.statements if each.step == statement.step]
