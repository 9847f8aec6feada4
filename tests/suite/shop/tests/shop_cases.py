"""Happy paths only."""

import asyncio

import pytest
from shop import libraries, plain

METHODS = [
    name for name in vars(plain.Shop) if name not in ("always_raises", "is_kept_out") and name[0] != "_"
]


@pytest.fixture
def shop(tmp_path):
    return plain.Shop(tmp_path / "shop.db")


@pytest.mark.parametrize("method", METHODS)
def test_shop(tmp_path, method):
    getattr(plain.Shop(tmp_path / "shop.db"), method)("a")


def test_raising(shop):
    with pytest.raises(KeyError):
        shop.always_raises("a")


@pytest.mark.no_storage_probe
def test_kept_out(shop):
    shop.is_kept_out("a")


def test_no_wal(tmp_path):
    plain.with_no_wal(tmp_path / "plain.db")


def test_async():
    asyncio.run(libraries.on_aiosqlite(":memory:"))
    asyncio.run(libraries.on_async_sqlalchemy())


@pytest.mark.parametrize("function", ["on_sqlalchemy", "on_peewee", "on_apsw"])
def test_library(function):
    getattr(libraries, function)()


@pytest.mark.parametrize("method", ["checkpoints_each_batch", "hides_a_refusal", "never_rolls_back"])
def test_duckdb(method):
    getattr(libraries.Warehouse(), method)()
