import asyncio
import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import aiosqlite


async def add(path):
    async with aiosqlite.connect(path) as db:
        await db.execute("INSERT INTO notes VALUES ('a')")
        await db.commit()


async def gathers(path):
    await asyncio.gather(add(path))


async def gathers_and_drops(path):  # fails write.errors_surface
    await asyncio.gather(add(path), return_exceptions=True)


async def leaves_it_to_asyncio_to_log(path):
    await asyncio.wait([asyncio.create_task(add(path))])


def add_now(path):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO notes VALUES ('a')")


class Saver:
    def __init__(self):
        self.pool, self.jobs = ThreadPoolExecutor(1), []

    def keeps_the_future(self, path):
        self.jobs.append(self.pool.submit(add_now, path))

    def drops_the_future(self, path):  # fails write.errors_surface
        self.pool.submit(add_now, path)

    def close(self):
        self.pool.shutdown()
        for job in self.jobs:
            job.result()


class Writer:
    """Its task outlives the call that starts it, and is given work through a queue."""

    def __init__(self, db, queue):
        self.db, self.task = db, asyncio.create_task(self.serve(queue))

    async def serve(self, queue):
        while answer := await queue.get():
            try:
                answer.set_result(await self.writes_for_the_queue())
            except sqlite3.Error as error:
                await self.db.rollback()
                answer.set_exception(error)

    async def writes_for_the_queue(self):
        await self.db.execute("INSERT INTO notes VALUES ('a')")
        self.count()
        await self.db.commit()

    def count(self):
        self.written = getattr(self, "written", 0) + 1
