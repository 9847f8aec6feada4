import contextlib

import pytest
import sqlalchemy
from alembic import command
from alembic.config import Config
from library import by_hand, models


@pytest.mark.parametrize(
    "name",
    ["column", "key", "on_rows", "already_there", "rebuild", "renamed", "warehouse", "values", "macro"],
)
def test_by_hand(tmp_path, name):
    with contextlib.closing(getattr(by_hand, name)(tmp_path / "library.db")) as db:
        db.execute(f"INSERT INTO {name}_ (title) VALUES ('{'a' if by_hand.IS_FIRST else 'b'}')")
        db.commit()


def test_django(db):
    models.Book.objects.create()
    assert models.Book.objects.count() == 1


def test_alembic(tmp_path):
    with sqlalchemy.create_engine(f"sqlite:///{tmp_path}/shelf.db").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "library")
        command.upgrade(config, "head")
        connection.exec_driver_sql("INSERT INTO shelf (title) VALUES ('a')")
