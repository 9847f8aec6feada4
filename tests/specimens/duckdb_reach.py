"""DuckDB stores that write in other ways than `execute`, or whose faults are hard to reach."""

import contextlib
import shutil

import duckdb

from . import caught_by, expect, passes
from .duckdb_correct import ConnectsPerCall, LogsAndCheckpointsApart

FAILURE, CRASH = "failure.leaves_nothing_behind", "write.survives_crash"


@caught_by(FAILURE, "half a batch")
@caught_by(CRASH, "half a batch")
class InsertsRelationsOneByOne(LogsAndCheckpointsApart):
    def write(self, key):
        """Not as a relation: before DuckDB 2, that hides a failed commit, which would be caught first."""
        self.db.execute("INSERT INTO items VALUES (?)", [key])

    def write_many(self, keys):
        for key in keys:
            self.db.values([key]).insert_into("items")


@passes(FAILURE, CRASH, "write.errors_surface")
class InsertsRelationsInATransaction(InsertsRelationsOneByOne):
    checkpoint = None
    write = LogsAndCheckpointsApart.write

    def write_many(self, keys):
        with self.transaction():
            super().write_many(keys)


@expect("write.errors_surface", "failing" if duckdb.__version__.startswith("1.") else "covered")
class InsertsARelationInAutocommit(LogsAndCheckpointsApart):
    """Before DuckDB 2, `insert_into` returns as usual when its own commit fails."""

    write_many = None

    def write(self, key):
        self.db.values([key]).insert_into("items")


if hasattr(duckdb, "Appender"):

    @caught_by(FAILURE, "half a batch")
    @caught_by(CRASH, "half a batch")
    class OpensAnAppenderForEachRow(LogsAndCheckpointsApart):
        def write_many(self, keys):
            for key in keys:
                with self.db.appender("items") as appender:
                    appender.append_row(key)

    @passes(FAILURE, CRASH)
    class KeepsOneAppender(LogsAndCheckpointsApart):
        checkpoint = None

        def migrate(self):
            super().migrate()
            self.appender = self.db.appender("items")

        def write_many(self, keys):
            self.appender.append_rows([key] for key in keys)
            self.appender.flush()


@passes(FAILURE, CRASH)
class RunsAwkwardScripts(LogsAndCheckpointsApart):
    """On DuckDB 1.4, `extract_statements` refuses the first script."""

    checkpoint = None

    def write(self, key):
        self.db.execute(
            "CREATE OR REPLACE TEMP TABLE p AS SELECT 1 a, 2 b; PIVOT p ON a USING sum(b)"
        ).fetchall()
        self.db.execute(r"SELECT $x$;$x$, e'\';', [1][1] /* a /* nested; */ comment; */; SELECT 1").fetchall()
        super().write(key)


@caught_by("write.errors_surface", "No space left on device")
class DropsWritesWhenTheDiskIsFull(LogsAndCheckpointsApart):
    def write(self, key):
        try:
            super().write(key)
        except duckdb.Error as error:
            if "No space left" not in str(error):
                raise


@caught_by("restore.yields_backup", "after a crash left a log")
class HasNoLogBetweenCallsAndRestoresUnderOne(ConnectsPerCall):
    def backup(self, destination):
        shutil.copy(self.path, destination)

    @staticmethod
    def restore(source, directory):
        shutil.copy(source / "store.duckdb", directory)


@caught_by("sidecars.not_mistaken_for_databases", "took store.duckdb.wal.checkpoint")
class KnowsOnlyThePlainLog(LogsAndCheckpointsApart):
    @staticmethod
    def discover(directory):
        (directory / "store.duckdb.wal.checkpoint").touch()
        return [path for path in directory.glob("*.duckdb*") if path.suffix != ".wal"]


@expect("migration.survives_crash", "inconclusive", "migrated nothing")
class OldStoreIsCurrent(LogsAndCheckpointsApart):
    @staticmethod
    def create_old(directory, keys):
        with contextlib.closing(OldStoreIsCurrent(directory)) as store:
            store.write_many(keys)


@caught_by("checkpoint.refusal_is_not_fatal", "write_many() raised")
class OnlyItsBatchesCheckpoint(LogsAndCheckpointsApart):
    def write(self, key):
        super().write_many([key])

    def write_many(self, keys):
        super().write_many(keys)
        self.db.checkpoint()
