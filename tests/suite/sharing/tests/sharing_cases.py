import asyncio

import pytest
from fastapi.testclient import TestClient
from kiosk import frameworks, tasks, threads


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kiosk.db"


def test_stock(path):
    stock = threads.Stock(path)
    stock.begins_twice()
    stock.holds_a_lock()
    stock.frees_its_lock_midway()
    stock.shares_a_cursor()
    stock.only_reads()
    stock.logs_by_chance()
    stock.sleeps_first()


def test_totals():
    totals = threads.Totals()
    totals.shares_a_handle(0)
    totals.takes_a_cursor(0)
    totals.is_never_on_a_thread()


def test_shelf(path):
    threads.Shelf(path).counts_down()


def test_orders(path):
    async def use(orders):
        await orders.open(path)
        await orders.awaits_midway()
        await orders.awaits_under_a_lock()
        await orders.db.close()

    asyncio.run(use(tasks.Orders()))


def test_blocking(path):
    store = tasks.Blocking(path)
    asyncio.run(store.never_awaits())
    asyncio.run(store.awaits_in_a_transaction())


def test_request(path):
    frameworks.make_app(path).test_client().post("/sell")


def test_ledger(path):
    ledger = frameworks.Ledger(path)
    ledger.sells_on_a_static_pool()
    with ledger.engine.connect() as connection:
        frameworks.is_given_its_connection(connection)


def test_connections_that_a_second_call_would_not_share():
    frameworks.PerRequest().is_made_for_each_request()
    threads.shares_inside_one_call()


def test_async_request(path):
    with TestClient(tasks.make_api(path)) as client:
        client.post("/sell")
