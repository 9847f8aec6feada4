"""Where to inject each kind of fault for a write. Each function returns the injections that apply, if any."""

from __future__ import annotations

from .faults import CommitInLog, FailingCommit, FailingDisk, FailingStatement, Reader, Writer
from .finding import Finding, by_design
from .plan import Inject
from .write import Write

Injections = list[Inject | Finding]
"""A finding says why a fault that is called for cannot be injected."""

TEST_HOLDS_LOCK = by_design("the test holds the write lock before the call")


def failed_statement(write: Write) -> Injections:
    """Fail the second row of a batch, so that half of it can show."""
    point = write.statement.point
    second = write.control.at(point._replace(nth=point.nth + 1))
    if second and second.call == write.statement.call and second.changed_rows:
        point = second.point
    return [Inject(point, FailingStatement())]


def failed_commit(write: Write) -> Injections:
    return [Inject(write.commit, FailingDisk())] if write.commit else []


def refused_commit(write: Write) -> Injections:
    """A deferred foreign key, unlike a failing disk, leaves the transaction open."""
    commit = write.commit and write.control.at(write.commit)
    return [Inject(commit.point, FailingCommit())] if commit and commit.checks_foreign_keys else []


def disk_errors(write: Write) -> Injections:
    """Only for a handler that may tell them apart. DuckDB writes nothing before a transaction commits."""
    statement = write.statement
    reaches_disk = write.commit or write.engine == "sqlite" or statement.committed_at == statement.chain
    if not (write.may_catch and reaches_disk):
        return []
    return [Inject(write.commit or statement.point, FailingDisk(full=full)) for full in (False, True)]


def writer(write: Write, rival: Writer = Writer()) -> Injections:  # noqa: B008
    if write.engine != "sqlite":  # DuckDB has no write lock.
        return []
    lock = write.statement.locked_by
    return [Inject(lock, rival) if lock else TEST_HOLDS_LOCK()]


def reader(write: Write) -> Injections:
    return [Inject(write.statement.locked_by or write.statement.point, Reader())]


def checkpoint_rival(write: Write) -> Injections:
    return [Inject(write.statement.point, Reader() if write.engine == "sqlite" else Writer())]


def commit_in_log(write: Write) -> Injections:
    """A call that reads a database's file and gives nothing of it may only be looking at the header."""
    statement, result = write.statement, write.call.result
    gives_bytes = result.get("?", frozenset()) & {"bytes", "BytesIO"} or ".body" in result
    fault = CommitInLog(statement.call, statement.connection.file)
    return [Inject(statement.point, fault)] if write.call.writes_files or gives_bytes else []
