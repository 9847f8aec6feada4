"""What the SQLite recipes share: the operations that do not depend on the library."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

FILE = "store.db"


def use_wal(connection) -> None:
    """Switch a DB-API connection to WAL. The switch ignores the busy timeout, so it is retried."""
    for attempts_left in reversed(range(500)):
        try:
            connection.cursor().execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or not attempts_left:
                raise
            time.sleep(0.01)


class SQLiteFile:
    @staticmethod
    def restore(source: Path, directory: Path) -> None:
        for sidecar in directory.glob(f"{FILE}-*"):
            sidecar.unlink()
        shutil.copy(source / FILE, directory / FILE)

    @staticmethod
    def discover(directory: Path) -> list[Path]:
        return list(directory.glob("*.db"))

    @staticmethod
    def inspect(directory: Path) -> list[str]:
        with closing(sqlite3.connect(f"{(directory / FILE).as_uri()}?mode=ro", uri=True)) as db:
            return [key for (key,) in db.execute("SELECT key FROM item")]

    @staticmethod
    def create_old(directory: Path, keys: list[str]) -> None:
        """The first release had no `status` table."""
        with closing(sqlite3.connect(directory / FILE)) as db, db:
            db.execute("CREATE TABLE item (key TEXT PRIMARY KEY)")
            db.executemany("INSERT INTO item VALUES (?)", [(key,) for key in keys])
