"""The reference SQLite store, with a short and a long busy timeout, and variants for some checks."""

import threading

from tests.specimens.sqlite_store import Store


class OneSecond(Store):
    timeout = 1.0


class OneMinute(Store):
    timeout = 60.0


class TakesTurns(OneSecond):
    """Threads share its connection under a lock."""

    def __init__(self, directory):
        self.turn = threading.Lock()
        super().__init__(directory)

    def write_many(self, keys):
        with self.turn:
            super().write_many(keys)


class HundredMegabytes(OneSecond):
    def migrate(self):
        if self.version() == 0:
            self.db.executescript("""
                CREATE TABLE ballast AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 1000)
                SELECT zeroblob(100000) FROM n;
                PRAGMA wal_checkpoint(TRUNCATE)""")
        super().migrate()
