"""One run of a team's test, as plain data: its calls, their statements, and what came of the plan."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .engines import StackName
from .inputs import UNKNOWN, Inputs
from .point import Chain, Line, Moment, Point
from .refusal import Refusal
from .reports import Report
from .snapshot import Snapshot, State

Result = Mapping[str, frozenset[str]]
"""A value taken apart: the words at each path into it."""
STATUS = ".<status>"
"""The path of an HTTP status or an exit status. A value's own key or attribute `status` is not one."""
Trait = Literal["opens", "takes a list"]
"""A statement's call opened its connection to a file, or was given a list that its SQL may grow with."""


class Test(NamedTuple):
    id: str
    position: int
    """It stands in for an id that is different each time that the tests are collected."""
    file: str
    parent: str
    """Tests with the same parent share fixtures."""


class Connection(NamedTuple):
    engine: str = "sqlite"
    is_on_file: bool = True
    """Whether the test itself put the database in a file."""
    opened_at: Line | None = None
    """The line that called the driver, which may be a library's or a test's."""
    file: str = ""
    """The same for all connections to one database. It may differ between runs."""
    serial: int = 0
    """Tells the connections of one run apart."""
    opened_by: Chain = ()
    """The source's frames when a database in memory was opened."""
    made_in: tuple[str, ...] = ()
    """The files on the stack that opened it, or that made its SQLAlchemy engine. None for Django's."""
    thread: int = 0
    """The thread that opened it."""


Fate = Literal["committed", "rolled back", "interrupted", "wrapped", "closed", "pending", "flushed"]
"""`interrupted` is by an error. `wrapped` is left in a transaction that the test began."""


class Ending(NamedTuple):
    """What became of a write in the watched run."""

    fate: Fate
    at: Chain = ()
    """What ended its transaction, if that had several writes."""
    last_write: Chain = ()
    """The last write of its transaction, if no BEGIN was spelled out."""


@dataclass
class Missing:
    """A table or a column that a write named, and that was not there."""

    name: str
    kind: Literal["table", "column"]
    is_arranged: bool = False
    """The test named it, expects an error, or had a hand in the schema."""
    was_dropped: bool = False
    """The application itself dropped or renamed it."""
    is_made_later: bool = False


class Child(NamedTuple):
    """A table that declares what a delete from another does to its rows."""

    table: str
    action: str
    is_enforced: bool
    has_orphans: bool


@dataclass
class Statement:
    """A statement that the source ran. Each row of a batch is a statement.

    So is the BEGIN of a library that wraps the source in a transaction. Only that has an empty chain.
    """

    point: Point
    text: str
    """The start of its SQL."""
    call: str = ""
    table: str = ""
    """The table that it changes."""
    connection: Connection = Connection()  # noqa: RUF009
    stack: StackName = "sqlite3"
    """What the source ran it through."""
    summary: str = ""
    """Its verb and its table."""
    database: int = 0
    """Which of its call's databases it ran on, in the order of their first use."""
    thread: int = 0
    is_in_background: bool = False
    """Whether it ran in a thread or a task of the source's own, which its call did not wait for."""
    is_handed_on: bool = False
    """Whether it ran in a thread or a task of the source's own."""
    is_shared: bool = False
    """Whether the source shows that its threads or tasks share the connection. The engine decides it."""
    is_by_test: bool = False
    """A function of the test, which the source called, ran it."""
    is_in_migration: bool = False
    """In the watched run: a framework ran it while it made the tests' database."""
    flags: tuple[str, ...] = ()
    """The values that decide what the handlers above it do."""
    traits: frozenset[Trait] = frozenset()
    """Only the watched run has them."""
    changed_rows: bool = True
    reads: tuple[str, ...] = ()
    """The tables that it selects from."""
    opens_transaction: bool = True
    """Whether it is the first of its transaction, or runs outside any."""
    is_on_new_connection: bool = False
    """Whether its call opened the connection."""
    locked_by: Point | None = None
    """The statement that took the write lock for this one, if that is in the same call."""
    began_at: Chain = ()
    """Where its transaction began. Empty if that was before the call."""
    begun_in: str = ""
    """The package through which its transaction's BEGIN was run, if there is one besides the driver."""
    commit: int | None = None
    """Which of the run's commits stored it."""
    committed_by: Point | None = None
    committed_at: Chain = ()
    checks_foreign_keys: bool = False
    """Of a commit in a control: a deferred foreign key could make SQLite refuse it."""
    is_pending: bool = False
    """Whether its transaction was still open when the test ended."""
    endings: set[Ending] = field(default_factory=set)
    """In the watched run, for all the times that it ran. The next five are of that run too."""
    missing: Missing | None = None
    children: tuple[Child, ...] = ()
    is_temporary: bool = False
    """Whether its table is a temporary one."""
    test_can_commit: bool = False
    test_expects_error: bool = False
    error: str = ""
    at: float = 0.0

    @property
    def chain(self) -> Chain:
        return self.point.chain

    @property
    def is_stored(self) -> bool:
        return self.commit is not None or self.is_pending


class Leftover(NamedTuple):
    """A transaction that was open when a call had ended."""

    tables: tuple[str, ...] = ()
    """The tables with changes that are pending."""
    holds_lock: bool = False
    is_aborted: bool = False
    is_explicit: bool = False
    """The source began it, so its next BEGIN fails, or its next statement joins it."""
    is_on_new_connection: bool = False
    """The call opened the connection, which the error's traceback may be all that holds."""


@dataclass
class Call:
    """A call from the test that ran statements of the source, with the work that it handed on."""

    outcome: Literal["returned", "raised", "hung", ""] = ""
    detail: str = ""
    """The text of the error, or the stacks."""
    is_waiting: bool = False
    """Whether it `hung` in a wait that would have ended by itself."""
    raises_the_fault: bool = False
    """Whether what it raised is a fault's error, or was raised from one."""
    raises_own_error: bool = False
    """Whether the project defines the class of what it raised, or that error has a 4xx status."""
    result: Result = field(default_factory=dict)
    answer: str = ""
    """What it returned, in a few words for people."""
    reports: tuple[Report, ...] = ()
    counted: Mapping[str, float] = field(default_factory=dict)
    """After a checkpoint: by how much each number in the running objects and modules changed."""
    commits: int = 0
    """How many of the run's commits had been made when it ended."""
    leftovers: tuple[Leftover, ...] = ()
    lacks_cleanup: bool = False
    """Whether the test kept the application's own clean-up after a request from running."""
    keeps_connection: bool = True
    """False if it opened connections and nothing held them afterwards."""
    writes_files: bool = False
    ended_at: float = 0.0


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


@dataclass(eq=False)
class Recording:
    """The watched run of a test has no calls, and only the first statement of each kind from each chain."""

    statements: list[Statement] = field(default_factory=list)
    calls: dict[str, Call] = field(default_factory=dict)
    """By a name that is the same in every run of the test."""
    test_passed: bool = False
    has_no_failure: bool = False
    """In the watched run: the test passed, was skipped, or failed as it is marked to."""
    refusals: list[Refusal] = field(default_factory=list)
    """What confinement refused."""
    skip_reason: str = ""
    """Why the test could not be run as planned."""
    inputs: Inputs = UNKNOWN
    """In the watched run, the last test of a batch has those of the whole batch."""

    effect: Effect | None = None
    overlapped: Overlapped | None = None
    states: dict[Moment, State] = field(default_factory=dict)
    stores: list[StoreHistory] = field(default_factory=list)
    reopening: Reopening | None = None
    long_list: LongList | None = None
    draws_random: bool = False
    """The call in focus drew random numbers."""
    is_locked: bool = False
    """A lock kept a database from being captured or restored."""
    has_own_lock: bool = False
    """The source has locked a file or used a socket, with which it may keep other processes out."""

    further: list[Statement] = field(default_factory=list)
    """The watched run's queued changes, and those with other SQL from a chain among `statements`."""
    outside: dict[Line, str] = field(default_factory=dict)
    """The summary of each write by the project's own code outside the source."""
    tables: set[str] = field(default_factory=set)
    """The tables whose rows anything changed."""
    size: int = 0
    """Its statements, a long one counting as several. Unlike its time, this is the same in every run."""
    seconds: float = 0.0
    slept: float = 0.0
    """The seconds of sleep that the test's own thread asked for."""
    has_database: bool = False
    unseen_drivers: frozenset[str] = frozenset()
    """The loaded drivers of SQLite or DuckDB whose statements cannot be seen."""
    has_threads: bool = False
    """Whether the test ran the source on threads of its own."""
    has_fixed_port: bool = False

    @property
    def changes(self) -> list[Statement]:
        """The watched run's changes of rows and of the schema."""
        return [it for it in (*self.statements, *self.further) if it.point.kind in ("rows", "schema")]

    def at(self, point: Point) -> Statement | None:
        return self._by_point.get(point)

    def statements_of(self, call: str) -> list[Statement]:
        return self._by_call.get(call, [])

    def commits_itself(self, statement: Statement) -> bool:
        """Return whether a change had been committed by the end of its own call."""
        return statement.commit is not None and statement.commit < self.calls[statement.call].commits

    def committed_in(self, call: str) -> list[Statement]:
        """Return the changes that a call both made and committed."""
        return [statement for statement in self.statements_of(call) if self.commits_itself(statement)]

    @functools.cached_property
    def _by_point(self) -> dict[Point, Statement]:
        return {statement.point: statement for statement in reversed(self.statements)}

    @functools.cached_property
    def _by_call(self) -> dict[str, list[Statement]]:
        by_call: dict[str, list[Statement]] = {}
        for statement in self.statements:
            by_call.setdefault(statement.call, []).append(statement)
        return by_call
