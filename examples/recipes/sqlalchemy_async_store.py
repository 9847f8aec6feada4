"""SQLAlchemy's ORM over aiosqlite."""

from pathlib import Path

from sqlalchemy import NullPool, event, func, select
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy_store import Base, Item, Status
from sqlite_file import FILE, SQLiteFile, use_wal


class Default(SQLiteFile):
    def __init__(self, directory: Path) -> None:
        self.engine = create_async_engine(f"sqlite+aiosqlite:///{directory / FILE}")

    async def open(self) -> None:
        async with self.engine.begin() as connection:
            await connection.run_sync(Base.metadata.create_all)

    async def write(self, key: str) -> None:
        await self.write_many([key])

    async def write_many(self, keys: list[str]) -> None:
        async with AsyncSession(self.engine) as session, session.begin():
            session.add_all(Item(key=key) for key in keys)

    async def keys(self) -> list[str]:
        async with AsyncSession(self.engine) as session:
            return list(await session.scalars(select(Item.key)))

    async def close(self) -> None:
        await self.engine.dispose()

    async def checkpoint(self) -> bool:
        async with self.engine.connect() as connection:
            return not (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).one().busy

    async def backup(self, destination: Path) -> None:
        async with self.engine.connect() as connection:
            await connection.exec_driver_sql("VACUUM INTO ?", (str(destination / FILE),))

    async def background(self, hold=None) -> None:
        async with AsyncSession(self.engine) as session, session.begin():
            count = await session.scalar(select(func.count(Item.key)))
            if hold:
                await hold("report")
            await session.merge(Status(id=1, items=count))

    async def cycle(self) -> None:
        await self.background()


class Tuned(Default):
    async def open(self) -> None:
        event.listen(self.engine.sync_engine, "connect", lambda connection, _record: use_wal(connection))
        async with self.engine.begin() as connection:
            await connection.exec_driver_sql("BEGIN IMMEDIATE")
            await connection.run_sync(Base.metadata.create_all)


class Forking(Tuned):
    def __init__(self, directory: Path) -> None:
        self.engine = create_async_engine(f"sqlite+aiosqlite:///{directory / FILE}", poolclass=NullPool)
