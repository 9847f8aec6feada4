"""Every fault, as frozen data. The runners and an adapter's scenes carry them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True)
class Fault:
    clause: ClassVar[str] = ""
    """The template of its label, in which each field can be named."""

    @property
    def kind(self) -> str:
        """A noun phrase, for the list of what a verdict tried. Empty for a fault that only stages another."""
        return ""

    def label(self, engine: str) -> str:
        """A clause in the past tense, for a history and a reason. Empty if neither is to show the fault."""
        return self.clause.format(**vars(self))


# Other connections and callers.


@dataclass(frozen=True, kw_only=True)
class Rival(Fault):
    hurry: bool = True
    """Whether it outlasts every call, so that the application's busy timeouts may be run down quickly."""
    must_block: bool = False
    """Whether it counts as fired only once it has kept a call waiting or made the engine refuse one."""


class Reader(Rival):
    """Another connection holds a snapshot."""

    kind = "a reader"
    clause = "a reader held its snapshot"


@dataclass(frozen=True)
class Writer(Rival):
    """Another connection holds SQLite's write lock, or uncommitted work on DuckDB."""

    mode: Literal["IMMEDIATE", "EXCLUSIVE"] = "IMMEDIATE"
    commit: bool = False
    """Whether it commits as it leaves, which outdates every snapshot."""
    kind = "a writer"

    def label(self, engine: str) -> str:
        if engine == "sqlite":
            return f"a writer held BEGIN {self.mode}"
        return "a sibling connection held uncommitted work"


class Locked(Fault):
    """Another process keeps every opener out of the file."""

    kind = "a locked file"
    clause = "another process had the file locked"


@dataclass(frozen=True)
class SecondCaller(Fault):
    """Marks the time in which a script makes calls as a second thread or process of the application."""

    who: str
    did: str
    clause = "{who} {did}"

    @property
    def kind(self) -> str:
        return self.who


@dataclass(frozen=True)
class ParkedJob(Fault):
    """The application's background job stays at the hold that it has reached."""

    hold: str
    kind = "a parked background job"
    clause = "the background job waited at {hold!r}"


@dataclass(frozen=True)
class CommitInLog(Rival):
    """As a test's call begins, another process has left a commit in the log of this file."""

    call: str
    file: str
    kind = "a commit in the log"


# Errors.


@dataclass(frozen=True)
class FailingStatement(Fault):
    """The Nth statement that changes anything raises an error of the driver's own type.

    Where statements cannot be seen, the Nth write or sync of a database's files fails with EIO.
    """

    nth: int = 1
    counts_rows: bool = False
    """On SQLite, the statement that fails is then the one that would change the Nth row."""
    kind = "a failed statement"
    clause = "change {nth} of a write was made to fail"


@dataclass(frozen=True)
class FailingChange(Fault):
    """In a SQLite program, a trigger fails the Nth row that is changed so in a table, and any later one."""

    table: str
    event: str
    """INSERT, UPDATE or DELETE."""
    nth: int
    at_commit: bool = False
    """Whether the change runs, and breaks a deferred foreign key."""

    @property
    def kind(self) -> str:
        return FailingCommit.kind if self.at_commit else FailingStatement.kind

    def label(self, engine: str) -> str:
        return (
            FailingCommit.clause
            if self.at_commit
            else f"a trigger failed {self.event} {self.nth} on {self.table}"
        )


@dataclass(frozen=True)
class FailingCommit(Fault):
    """The Nth COMMIT fails, of those that can. For an adapter, a deferred foreign key must allow that."""

    nth: int = 1
    kind = "a failed commit"
    clause = "a COMMIT was made to fail on a deferred foreign key"


@dataclass(frozen=True)
class FailingSync(Fault):
    """The Nth sync of a database or its log fails with EIO. This needs tracing."""

    nth: int
    kind = "a failed sync"
    clause = "sync {nth} of a write was made to fail"


@dataclass(frozen=True, kw_only=True)
class FailingDisk(Fault):
    """Every write to a file fails."""

    full: bool = False
    """Whether the error is that of a disk with no space left, and not an I/O error."""
    from_kernel: bool = False
    """Whether to trace the subject if that is possible, so that the engine meets the true error number."""

    @property
    def kind(self) -> str:
        return "a full disk" if self.full else "a failing disk"

    def label(self, engine: str) -> str:
        return "the disk was full" if self.full else "every write to the disk failed"


class FailingCheckpoint(Fault):
    """On DuckDB, a small commit still reaches the log, but no block reaches the database's file."""

    kind = "a failed checkpoint"
    clause = "the disk failed a checkpoint"


# Stops, kills and power cuts.


@dataclass(frozen=True)
class Stop(Fault):
    """The application stands still before its Nth step."""

    nth: int
    purpose: Literal["stop", "commit", "yield", "pause"] = "stop"
    """Decides what a step is. For `stop`, which comes before a kill, it is a statement or a write to a file.
    For `commit` it is the first statement after a commit. For `yield`, which lets another process act, it is
    a statement or the taking of a lock. For `pause`, which lets another thread use the connection, it is a
    call of the driver.
    """


@dataclass(frozen=True)
class Kill(Fault):
    when: str
    kind = "a kill"
    clause = "the process was killed {when}"


@dataclass(frozen=True)
class TornCommit(Fault):
    """The process writes one key, and dies at its first write past an offset in any file."""

    offset: int
    key_length: int
    kind = "a torn commit"
    clause = "the process was killed in the middle of a commit"


@dataclass(frozen=True)
class Cut(Fault):
    """An ended store's directory gets the recorded changes before `position`, except the `dropped` ones."""

    when: str
    position: int
    dropped: frozenset[int] = frozenset()
    by_kill: bool = False
    """Whether this stands for a kill, which drops nothing, and not for a power cut."""

    @property
    def kind(self) -> str:
        return "a kill between page writes" if self.by_kill else "a power cut"

    def label(self, engine: str) -> str:
        return f"{'the process was killed' if self.by_kill else 'the power was cut'} {self.when}"


# States of the files of a store at rest.


class StaleLog(Fault):
    """After a kill, the database has a log or a hot journal that the next opening would apply."""

    kind = "a stale log"
    clause = "a crash left a log beside the database"


class RollbackJournal(Fault):
    kind = "a rollback journal"
    clause = "the file was left in rollback mode"


@dataclass(frozen=True)
class Damage(Fault):
    part: str
    """header, pages, schema (SQLite) or log (DuckDB)."""

    @property
    def kind(self) -> str:
        kinds = {"pages": "damaged pages", "header": "a damaged header"}
        return kinds.get(self.part, f"an unreadable {self.part}")

    def label(self, engine: str) -> str:
        return f"the store was left with {self.kind}"
