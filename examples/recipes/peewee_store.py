"""peewee, with a write that looks before it inserts."""

import os
from pathlib import Path

from peewee import IntegerField, Model, SqliteDatabase, TextField
from sqlite_file import FILE, SQLiteFile, use_wal

db = SqliteDatabase(None)


class Item(Model):
    key = TextField(primary_key=True)

    class Meta:
        database = db


class Status(Model):
    items = IntegerField()

    class Meta:
        database = db


class Default(SQLiteFile):
    def __init__(self, directory: Path) -> None:
        db.init(str(directory / FILE))
        self.set_up()
        db.create_tables([Item, Status])

    def set_up(self) -> None:
        db.connect()

    def transaction(self):
        return db.atomic()

    def write(self, key: str) -> None:
        self.write_many([key])

    def write_many(self, keys: list[str]) -> None:
        with self.transaction():
            for key in keys:
                Item.get_or_create(key=key)

    def keys(self) -> list[str]:
        return [item.key for item in Item.select()]

    def close(self) -> None:
        db.close()

    def checkpoint(self) -> bool:
        busy, _, _ = db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def backup(self, destination: Path) -> None:
        db.execute_sql("VACUUM INTO ?", (str(destination / FILE),))

    def background(self, hold) -> None:
        with db.connection_context():
            count = Item.select().count()
            hold("report")
            Status.replace(id=1, items=count).execute()

    def cycle(self) -> None:
        Status.replace(id=1, items=Item.select().count()).execute()


class Tuned(Default):
    def set_up(self) -> None:
        use_wal(db.connection())

    def transaction(self):
        return db.atomic("IMMEDIATE")


class Forking(Tuned):
    def set_up(self) -> None:
        super().set_up()
        os.register_at_fork(before=db.close)
