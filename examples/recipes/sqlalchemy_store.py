"""SQLAlchemy's ORM over sqlite3."""

import os
from pathlib import Path

from sqlalchemy import create_engine, event, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from sqlite_file import FILE, SQLiteFile, use_wal


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "item"
    key: Mapped[str] = mapped_column(primary_key=True)


class Status(Base):
    __tablename__ = "status"
    id: Mapped[int] = mapped_column(primary_key=True)
    items: Mapped[int]


class Default(SQLiteFile):
    def __init__(self, directory: Path) -> None:
        self.engine = create_engine(f"sqlite:///{directory / FILE}")
        self.set_up()

    def set_up(self) -> None:
        Base.metadata.create_all(self.engine)

    def write(self, key: str) -> None:
        self.write_many([key])

    def write_many(self, keys: list[str]) -> None:
        with Session(self.engine) as session, session.begin():
            session.add_all(Item(key=key) for key in keys)

    def keys(self) -> list[str]:
        with Session(self.engine) as session:
            return list(session.scalars(select(Item.key)))

    def close(self) -> None:
        self.engine.dispose()

    def checkpoint(self) -> bool:
        with self.engine.connect() as connection:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def backup(self, destination: Path) -> None:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(destination / FILE),))

    def background(self, hold) -> None:
        with Session(self.engine) as session, session.begin():
            count = session.scalar(select(func.count(Item.key)))
            hold("report")
            session.merge(Status(id=1, items=count))

    def cycle(self) -> None:
        self.background(lambda _name: None)


class Tuned(Default):
    def set_up(self) -> None:
        event.listen(self.engine, "connect", lambda connection, _record: use_wal(connection))
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            Base.metadata.create_all(connection)


class Forking(Tuned):
    def set_up(self) -> None:
        super().set_up()
        os.register_at_fork(before=self.engine.dispose)
