"""Stores whose tasks share a connection."""

import asyncio
import contextlib
import sqlite3

import aiosqlite
import fastapi

from .threads import SCHEMA


class Orders:
    async def open(self, path):
        self.db, self.lock = await aiosqlite.connect(path), asyncio.Lock()
        await self.db.executescript(SCHEMA)

    async def awaits_midway(self):  # fails callers.safe_across_threads
        ((n,),) = await self.db.execute_fetchall("SELECT n FROM stock")
        await self.db.execute("UPDATE stock SET n = ?", [n - 1])
        await self.db.commit()

    async def awaits_under_a_lock(self):
        async with self.lock:
            ((n,),) = await self.db.execute_fetchall("SELECT n FROM stock")
            await self.db.execute("UPDATE stock SET n = ?", [n - 1])
            await self.db.commit()


class Blocking:
    def __init__(self, path):
        self.db = sqlite3.connect(path)
        self.db.executescript(SCHEMA)

    async def never_awaits(self):
        with self.db:
            (n,) = self.db.execute("SELECT n FROM stock").fetchone()
            self.db.execute("UPDATE stock SET n = ?", [n - 1])

    async def awaits_in_a_transaction(self):  # fails callers.safe_across_threads
        with self.db:
            self.db.execute("BEGIN")
            await asyncio.sleep(0)
            self.db.execute("UPDATE stock SET n = n - 1")


def make_api(path):
    @contextlib.asynccontextmanager
    async def start(api):
        async with aiosqlite.connect(path) as api.state.db:
            await api.state.db.executescript(SCHEMA)
            yield

    api = fastapi.FastAPI(lifespan=start)

    @api.post("/sell")
    async def awaits_in_a_view():  # fails callers.safe_across_threads
        ((n,),) = await api.state.db.execute_fetchall("SELECT n FROM stock")
        await api.state.db.execute("UPDATE stock SET n = ?", [n - 1])
        await api.state.db.commit()

    return api
