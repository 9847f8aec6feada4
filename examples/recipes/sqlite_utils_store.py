"""sqlite-utils."""

import os
from contextlib import closing
from pathlib import Path

from sqlite_file import FILE, SQLiteFile, use_wal
from sqlite_utils import Database


class Default(SQLiteFile):
    def __init__(self, directory: Path) -> None:
        self.path = directory / FILE
        self.db = Database(self.path)
        self.set_up()

    def set_up(self) -> None:
        self.db["item"].create({"key": str}, pk="key", if_not_exists=True)
        self.db["status"].create({"id": int, "items": int}, pk="id", if_not_exists=True)

    def write(self, key: str) -> None:
        self.db["item"].insert({"key": key})

    def write_many(self, keys: list[str]) -> None:
        self.db["item"].insert_all({"key": key} for key in keys)

    def keys(self) -> list[str]:
        return [row["key"] for row in self.db["item"].rows]

    def close(self) -> None:
        self.db.close()

    def checkpoint(self) -> bool:
        busy, _, _ = self.db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def backup(self, destination: Path) -> None:
        self.db.conn.execute("VACUUM INTO ?", [str(destination / FILE)])

    def background(self, hold) -> None:
        with closing(Database(self.path)) as db:
            count = db["item"].count
            hold("report")
            db["status"].insert({"id": 1, "items": count}, replace=True)

    def cycle(self) -> None:
        self.db["status"].insert({"id": 1, "items": self.db["item"].count}, replace=True)


class Tuned(Default):
    def set_up(self) -> None:
        use_wal(self.db.conn)
        with self.db.conn:
            self.db.conn.execute("BEGIN IMMEDIATE")
            super().set_up()


class Forking(Tuned):
    def set_up(self) -> None:
        super().set_up()
        os.register_at_fork(before=self.close, after_in_parent=self.connect, after_in_child=self.connect)

    def connect(self) -> None:
        self.db = Database(self.path)
