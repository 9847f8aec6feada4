"""DuckDB on a file."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import duckdb

FILE = "store.duckdb"


class Default:
    """As it is usually first written."""

    def __init__(self, directory: Path) -> None:
        self.db = duckdb.connect(directory / FILE)
        self.db.execute("CREATE TABLE IF NOT EXISTS item (key VARCHAR)")
        self.db.execute("CREATE TABLE IF NOT EXISTS status AS SELECT 0 AS items")

    def write(self, key: str) -> None:
        self.db.execute("INSERT INTO item VALUES (?)", [key])
        self.checkpoint()

    def write_many(self, keys: list[str]) -> None:
        self.db.executemany("INSERT INTO item VALUES (?)", [[key] for key in keys])

    def keys(self) -> list[str]:
        return [key for (key,) in self.db.execute("SELECT key FROM item").fetchall()]

    def close(self) -> None:
        self.db.close()

    def checkpoint(self) -> bool:
        self.db.execute("CHECKPOINT")
        return True

    def backup(self, destination: Path) -> None:
        self.db.execute(f"ATTACH '{destination / FILE}' AS copy")
        self.db.execute("COPY FROM DATABASE store TO copy; DETACH copy")

    def background(self, hold) -> None:
        with hold.before_commit(self.db.cursor()) as db, transaction(db):
            db.execute("UPDATE status SET items = (SELECT count(*) FROM item)")

    def cycle(self) -> None:
        self.db.execute("UPDATE status SET items = items + 1")
        self.checkpoint()

    @staticmethod
    def restore(source: Path, directory: Path) -> None:
        (directory / f"{FILE}.wal").unlink(missing_ok=True)
        shutil.copy(source / FILE, directory / FILE)

    @staticmethod
    def discover(directory: Path) -> list[Path]:
        return list(directory.glob("*.duckdb"))

    @staticmethod
    def create_old(directory: Path, keys: list[str]) -> None:
        with duckdb.connect(directory / FILE) as db:
            db.execute("CREATE TABLE item AS SELECT unnest(?) AS key", [keys])


@contextmanager
def transaction(db):
    db.begin()
    try:
        yield
    except BaseException:
        db.rollback()
        raise
    db.commit()


class Tuned(Default):
    def write_many(self, keys: list[str]) -> None:
        with self.db.cursor() as db, transaction(db):
            db.executemany("INSERT INTO item VALUES (?)", [[key] for key in keys])

    def keys(self) -> list[str]:
        with self.db.cursor() as db:
            return [key for (key,) in db.execute("SELECT key FROM item").fetchall()]

    def checkpoint(self) -> bool:
        try:
            return super().checkpoint()
        except duckdb.TransactionException as error:
            if "Cannot CHECKPOINT" not in str(error):
                raise
            return False
