import contextlib

from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]


def adds(engine):
    with Session(engine) as session, session.begin():
        session.add_all([Item(name="a"), Item(name="b")])


def only_rolls_back(engine):  # fails write.errors_surface
    with Session(engine) as session:
        try:
            session.add_all([Item(name="a"), Item(name="b")])
            session.commit()
        except exc.SQLAlchemyError:
            session.rollback()


async def adds_async(engine):
    async with AsyncSession(engine) as session, session.begin():
        session.add(Item(name="a"))


async def hides_async(engine):  # fails write.errors_surface
    async with AsyncSession(engine) as session:
        session.add(Item(name="a"))
        with contextlib.suppress(exc.OperationalError):
            await session.commit()
