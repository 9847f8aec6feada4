"""The checks that need no adapter: where each puts which faults, and a cell's verdict from its sites."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..core.faults import (
    FailingCommit,
    FailingDisk,
    FailingStatement,
    Fault,
    Kill,
    PlantedCommit,
    Reader,
    Writer,
)
from ..core.steps import Address, Run, Statement
from ..runners.pytest.messages import Spot
from .old import judge_steps as steps
from .old.judge_steps import Judgement, Trial, by_design

IN_MEMORY = "its test keeps the database in memory"


class AsTwins(NamedTuple):
    """The call is to be made as a twin of itself: beside a second caller, or else again after a kill."""

    is_race: bool


Placing = tuple[Address, Fault] | AsTwins | Judgement | None
"""A fault and its place, or why there can be none, or nothing if none is called for."""


class Ground(NamedTuple):
    """What a fault is placed by."""

    usual: Statement
    """The statement to try, as the control ran it."""
    control: Run
    may_catch: bool
    """Whether the source has a handler above it, which may tell one error from another."""
    is_relayed: bool
    """Whether the source only passed on SQL that the test gave it."""

    @property
    def commit(self) -> Address | None:
        """The COMMIT that stored it, if its own step ran one."""
        found = self.usual.committed_by and self.control.at(self.usual.committed_by)
        return found.address if found and found.step == self.usual.step else None


Placer = Callable[[Ground], Placing]


def _failed_statement(ground: Ground) -> Placing:
    """With an earlier row before the one that fails, half a batch can show."""
    usual = ground.usual
    second = usual.address._replace(nth=usual.address.nth + 1)
    is_repeated = any(each.address == second and each.changed_rows for each in ground.control.beside(usual))
    return second if is_repeated else usual.address, FailingStatement()


def _failed_commit(ground: Ground) -> Placing:
    return (ground.commit, FailingDisk()) if ground.commit else None


def _refused_commit(ground: Ground) -> Placing:
    """Unlike a failing disk, this leaves the transaction open."""
    commit = ground.commit and ground.control.at(ground.commit)
    return (commit.address, FailingCommit()) if commit and commit.checks_foreign_keys else None


def _disk_error_for_a_handler(fault: FailingDisk) -> Placer:
    def place(ground: Ground) -> Placing:
        """DuckDB writes nothing before a transaction commits."""
        usual = ground.usual
        writes = usual.connection.engine == "sqlite" or usual.committed_at == usual.address.chain
        return (
            (ground.commit or usual.address, fault)
            if ground.may_catch and (ground.commit or writes)
            else None
        )

    return place


def _writer(rival: Writer) -> Placer:
    def place(ground: Ground) -> Placing:
        if ground.usual.connection.engine != "sqlite":  # DuckDB has no write lock.
            return None
        if ground.usual.locked_by is None:
            return by_design("the test holds the write lock before the call")
        return ground.usual.locked_by, rival

    return place


def _reader(ground: Ground) -> Placing:
    if not ground.usual.connection.is_on_file:
        return by_design(IN_MEMORY)
    return ground.usual.locked_by or ground.usual.address, Reader()


def _reader_at_the_commit(ground: Ground) -> Placing:
    """With a rollback journal, SQLite refuses the commit and leaves the transaction open."""
    connection = ground.usual.connection
    return (
        _reader(ground) if connection.is_on_file and connection.engine == "sqlite" and ground.commit else None
    )


def _checkpoint_rival(ground: Ground) -> Placing:
    return ground.usual.address, Reader() if ground.usual.connection.engine == "sqlite" else Writer()


def _checkpoint_rival_in_a_write(ground: Ground) -> Placing:
    changes_rows = any(each.address.kind == "rows" for each in ground.control.beside(ground.usual))
    return _checkpoint_rival(ground) if changes_rows else None


def _twins(is_race: bool) -> Placer:
    def place(ground: Ground) -> Placing:
        usual = ground.usual
        if not ground.control.commits_itself(usual):
            return by_design("the call leaves its commit to the test")
        if ground.is_relayed:
            return by_design("the SQL is the test's own")
        if usual.is_on_new_connection and not usual.connection.is_on_file:
            return by_design("the call makes its own database in memory")
        return AsTwins(is_race)

    return place


def _planted_commit(ground: Ground) -> Placing:
    """A call that reads a database's file and gives nothing of it may only be looking at the header."""
    usual, step = ground.usual, ground.control.steps[ground.usual.step]
    gives_bytes = step.result.get("?", frozenset()) & {"bytes", "BytesIO"} or ".body" in step.result
    return (
        (usual.address, PlantedCommit(usual.step, usual.connection.file))
        if step.writes_files or gives_bytes
        else None
    )


class SiteCheck(NamedTuple):
    judge: Callable[[Trial], Judgement] | None
    """None if its call is made as twins."""
    placers: tuple[Placer, ...]
    faults: tuple[str, ...]
    """Their kinds."""
    kinds: tuple[str, ...] = ("rows",)
    engines: tuple[str, ...] = ("sqlite", "duckdb")
    needs_teardown: bool = False
    """A failure is certain only once the fixtures have been torn down, as that may still raise the error."""

    def fits(self, spot: Spot) -> bool:
        return spot.kind in self.kinds and spot.engine in self.engines


_ERRORS = (FailingStatement.kind, FailingCommit.kind)

SITE_CHECKS = {
    "write.errors_surface": SiteCheck(
        steps.errors_surface,
        (
            *(_failed_statement, _failed_commit, _writer(Writer())),
            *(_disk_error_for_a_handler(FailingDisk(full=full)) for full in (False, True)),
        ),
        (*_ERRORS, Writer.kind),
        needs_teardown=True,
    ),
    "write.is_atomic": SiteCheck(steps.is_atomic, (_failed_statement,), _ERRORS[:1]),
    "failure.leaves_nothing_behind": SiteCheck(
        steps.leaves_nothing_behind,
        (_failed_statement, _failed_commit, _refused_commit, _reader_at_the_commit, _writer(Writer())),
        (*_ERRORS, Writer.kind),
    ),
    "writer.waits_for_writer": SiteCheck(
        steps.waits_for_writer,
        (_writer(Writer(commit=True, hurry=False)),),
        (Writer.kind,),
        ("rows", "schema"),
        ("sqlite",),
    ),
    "writer.survives_readers": SiteCheck(steps.survives_readers, (_reader,), (Reader.kind,)),
    "checkpoint.never_silently_noops": SiteCheck(
        steps.never_silently_noops, (_checkpoint_rival,), ("a rival",), ("checkpoint",)
    ),
    "checkpoint.refusal_is_not_fatal": SiteCheck(
        steps.refusal_is_not_fatal,
        (_checkpoint_rival_in_a_write,),
        ("a rival",),
        ("checkpoint",),
        ("duckdb",),
    ),
    "callers.safe_across_processes": SiteCheck(
        None, (_twins(True),), ("a second process",), ("rows", "schema"), ("sqlite",)
    ),
    "write.survives_retry": SiteCheck(None, (_twins(False),), (Kill.kind,), ("rows", "schema")),
    "backup.holds_acknowledged_writes": SiteCheck(
        steps.copy_holds_commits, (_planted_commit,), (PlantedCommit.kind,), ("copy",)
    ),
    "restore.yields_backup": SiteCheck(
        steps.restore_yields_file, (_planted_commit,), (PlantedCommit.kind,), ("replace",), ("sqlite",)
    ),
}
