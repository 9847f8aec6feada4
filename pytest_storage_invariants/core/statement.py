"""A statement that the source ran, with its connection and what became of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .engines import StackName
from .point import Chain, Condition, Line, Point

Trait = Literal["opens", "takes a list"]
"""A statement's call opened its connection to a file, or was given a list that its SQL may grow with."""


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
    conditions: tuple[Condition, ...] = ()
    """In the watched run: where those values are read."""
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
