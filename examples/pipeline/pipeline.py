"""A pipeline that passes batches through DuckDB, beside a window thread that publishes their totals."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

import duckdb

log = logging.getLogger(__name__)

SCHEMA = """
    BEGIN;
    CREATE TABLE IF NOT EXISTS batch (line VARCHAR);
    CREATE TABLE IF NOT EXISTS counts (lines BIGINT);
    CREATE TABLE IF NOT EXISTS windows AS SELECT 0 AS closed;
    COMMIT;
"""


class Pipeline:
    def __init__(self, deliver: Callable[[list[str]], object], database: str = ":memory:") -> None:
        self.skipped_checkpoints = 0
        self._deliver = deliver
        self._one_batch_at_a_time = threading.Lock()
        self._db = duckdb.connect(database)
        self._db.execute(SCHEMA)

    def process(self, lines: list[str]) -> None:
        with self._one_batch_at_a_time:
            self._process(lines)

    def _process(self, lines: list[str]) -> None:
        self._db.begin()
        try:
            self._db.execute("INSERT INTO batch SELECT unnest(?)", [lines])
            self._db.execute("INSERT INTO counts SELECT count(*) FROM batch")
            rows = self._db.execute("SELECT DISTINCT trim(line) FROM batch").fetchall()
            self._db.execute("TRUNCATE batch")
        except BaseException:
            self._db.rollback()
            raise
        self._db.commit()
        self._deliver([line for (line,) in rows])
        self.checkpoint()

    def checkpoint(self) -> None:
        """Reclaim the truncated rows. If the window's transaction is in the way, the next batch will."""
        try:
            self._db.execute("CHECKPOINT")
        except duckdb.TransactionException as error:
            if "Cannot CHECKPOINT" not in str(error):
                raise
            self.skipped_checkpoints += 1
            log.info("checkpoint skipped: %s", error)

    def window_connection(self) -> duckdb.DuckDBPyConnection:
        return self._db.cursor()

    def close(self) -> None:
        self._db.close()


def close_window(db: duckdb.DuckDBPyConnection, publish: Callable[[int], object]) -> None:
    """The window thread's round. The counts only go once their total has been published."""
    with db:
        db.begin()
        ((total,),) = db.execute("SELECT coalesce(sum(lines), 0) FROM counts").fetchall()
        db.execute("UPDATE windows SET closed = closed + 1")
        publish(total)
        db.execute("DELETE FROM counts")
        db.commit()
