"""DuckDB stores that are given one key twice, or are purged of all."""

import contextlib
import threading

import duckdb

from . import caught_by, expect

KEY, PURGE = "write.takes_repeated_key", "storage.shrinks_after_purge"


@expect(KEY, "covered", "keep it once")
class Tags:
    turn = threading.Lock()
    absent = "{} EXCEPT FROM tags"

    def __init__(self, directory):
        self.path = directory / "tags.duckdb"
        self.db = duckdb.connect(self.path, config={"threads": 1})
        self.db.execute("CREATE TABLE IF NOT EXISTS tags (key VARCHAR)")

    def write(self, key):
        self.write_many([key])

    def write_many(self, keys):
        with self.turn, self.db.cursor() as db:
            db.begin()
            new = f"SELECT unnest({keys!r}) AS key"
            db.execute(f"INSERT INTO tags {self.absent.format(new)}")
            db.commit()

    def keys(self):
        return [key for (key,) in self.db.execute("FROM tags").fetchall()]

    def close(self):
        self.db.close()


@caught_by(KEY, "twice in one batch was kept twice")
class ComparesABatchOnlyWithTheTable(Tags):
    absent = "FROM ({}) ANTI JOIN tags USING (key)"


@caught_by(KEY, "by two threads at once was kept twice")
class ThreadsSeeOnlyTheirSnapshots(Tags):
    turn = contextlib.nullcontext()


@caught_by(PURGE, "still took")
class HidesItsKeys(Tags):
    absent = "{}"

    def purge(self):
        self.db.execute("ALTER TABLE tags RENAME TO purged; CREATE TABLE tags (key VARCHAR)")


@expect(PURGE, "covered")
class CopiesWhatIsLeft(HidesItsKeys):
    def purge(self):
        copy = self.path.with_name("copy.duckdb")
        self.db.execute(f"DELETE FROM tags.main.tags; ATTACH '{copy}'; COPY FROM DATABASE tags TO copy")
        self.db.close()
        copy.replace(self.path)


@caught_by(PURGE, "still took")
class KeepsTheFileThatItReplaced(HidesItsKeys):
    def purge(self):
        self.db.close()
        self.path.rename(self.path.with_suffix(".old"))
