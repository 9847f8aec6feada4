"""SQLAlchemy, aiosqlite and Django. Each function that takes `path` is called once by a test."""

import aiosqlite
import django.db
from sqlalchemy import ForeignKey, create_engine, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from .plain import ADD, SCHEMA, connect, logged


class Base(DeclarativeBase):
    pass


class Player(Base):
    __tablename__ = "players"
    id: Mapped[int] = mapped_column(primary_key=True)
    team: Mapped[int] = mapped_column(ForeignKey("teams.id"))


class Team(Base):
    __tablename__ = "teams"
    id: Mapped[int] = mapped_column(primary_key=True)
    players = relationship(Player, cascade="all, delete")


def engine_for(file):
    connect(file).close()
    return create_engine(f"sqlite:///{file}")


def only_flushes(path):  # fails write.is_committed
    with Session(engine_for(path)) as session:
        session.add(Team())
        session.flush()


def only_adds(path):  # fails write.is_committed
    with Session(engine_for(path)) as session:
        session.add(Team())


def adds_and_thinks_again(path):
    with Session(engine_for(path)) as session:
        session.add(Team())
        session.rollback()
    with logged(), Session(engine_for(path)) as session:
        session.add(Team())
        raise ValueError


async def adds_before_an_error(path):
    with logged():
        async with AsyncSession(create_async_engine(f"sqlite+aiosqlite:///{path}")) as session:
            session.add(Team())
            raise ValueError


def closes_a_connection(path):  # fails write.is_committed
    with engine_for(path).connect() as connection:
        connection.execute(text(ADD))


def rolls_a_session_back(path):
    with Session(engine_for(path)) as session:
        session.execute(text(ADD))
        session.rollback()


def lets_the_orm_cascade(path):
    with Session(engine_for(path)) as session, session.begin():
        session.add(team := Team())
        session.flush()
        session.delete(team)


def orphans_in_bulk(path):  # fails delete.leaves_no_orphans
    with Session(engine_for(path)) as session, session.begin():
        session.query(Team).delete()


def misspells_in_sqlalchemy(path):  # fails write.fits_schema
    with logged(), engine_for(path).begin() as connection:
        connection.execute(text("UPDATE teams SET title = 1"))


def is_given_a_session(session):
    session.execute(text(ADD))
    session.add(Team())


def is_given_an_engine(engine):
    with engine.begin() as connection:
        connection.execute(text("DELETE FROM teams"))


async def forgets_in_an_async_session(path):  # fails write.is_committed
    connect(path).close()
    engine = create_async_engine(f"sqlite+aiosqlite:///{path}")
    async with AsyncSession(engine) as session:
        await session.execute(text(ADD))
    await engine.dispose()


async def rolls_an_async_session_back(path):
    connect(path).close()
    engine = create_async_engine(f"sqlite+aiosqlite:///{path}")
    async with AsyncSession(engine) as session:
        await session.execute(text(ADD))
        await session.rollback()
    await engine.dispose()


async def forgets_on_aiosqlite(path):  # fails write.is_committed delete.leaves_no_orphans
    async with aiosqlite.connect(path) as db:
        await db.executescript(SCHEMA)
        await db.execute("DELETE FROM teams")


async def closes_aiosqlite_on_an_error(path):
    with logged():
        async with aiosqlite.connect(path) as db:
            await db.executescript(SCHEMA)
            await db.execute(ADD)
            raise ValueError


async def open_async(file):
    connect(file).close()
    return await aiosqlite.connect(file)


async def is_given_aiosqlite(db):
    await db.execute(ADD)


def saves_in_django():
    django.db.connection.cursor().execute("CREATE TABLE IF NOT EXISTS visits (n)")
    django.db.connection.cursor().execute("INSERT INTO visits VALUES (1)")


def misspells_in_django():  # fails write.fits_schema
    with logged(), django.db.transaction.atomic():
        django.db.connection.cursor().execute("UPDATE visits SET total = 1")


def leaves_autocommit_off():  # fails write.is_committed
    django.db.connection.cursor().execute("CREATE TABLE IF NOT EXISTS visits (n)")
    django.db.transaction.set_autocommit(False)
    django.db.connection.cursor().execute("INSERT INTO visits VALUES (2)")
