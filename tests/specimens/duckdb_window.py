"""DuckDB in memory, with a job that publishes inside its transaction. Another program can park there too."""

import duckdb

from . import caught_by, passes

CHECK = "pipeline.batch.independent_of_window_io"


@caught_by(CHECK, "Cannot CHECKPOINT")
class FailsTheBatch:
    def __init__(self, directory):
        self.db = duckdb.connect()
        self.db.execute("CREATE TABLE items (key VARCHAR); CREATE TABLE batch (key VARCHAR)")
        self.db.execute("CREATE TABLE windows AS SELECT 0 AS closed")

    def write(self, key):
        self.db.execute("INSERT INTO batch VALUES (?)", [key])
        self.db.execute("INSERT INTO items FROM batch; TRUNCATE batch")
        self.reclaim()

    def reclaim(self):
        self.db.execute("CHECKPOINT")

    def keys(self):
        return [key for (key,) in self.db.execute("FROM items").fetchall()]

    def close(self):
        self.db.close()

    def background(self, hold):
        with self.db.cursor() as window:
            window.execute("BEGIN; UPDATE windows SET closed = closed + 1")
            hold("publish")
            window.commit()


@passes(CHECK)
class SkipsARefusedCheckpoint(FailsTheBatch):
    def reclaim(self):
        try:
            super().reclaim()
        except duckdb.TransactionException as error:
            if "Cannot CHECKPOINT" not in str(error):
                raise
