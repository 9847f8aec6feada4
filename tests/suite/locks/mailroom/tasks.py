import asyncio

import aiosqlite
import anyio

from . import services
from .plain import ADD, connect


async def sleeps_in_a_task(path):  # fails locks.not_held_across_waits
    async with aiosqlite.connect(path) as db:
        await db.execute(ADD)
        await asyncio.sleep(0.001)
        await db.commit()


async def delivers_on_a_thread(path):  # fails locks.not_held_across_waits
    async with aiosqlite.connect(path) as db:
        await db.execute(ADD)
        await asyncio.to_thread(services.deliver, "a")
        await db.commit()


async def writes_on_a_thread(path):  # fails locks.not_held_across_waits
    db = connect(path, check_same_thread=False)
    await asyncio.to_thread(db.execute, ADD)
    await asyncio.sleep(0.001)
    db.commit()


async def ticks_beside_a_writer(path):
    written, ticked = asyncio.Event(), asyncio.Event()

    async def write():
        async with aiosqlite.connect(path) as db:
            await db.execute(ADD)
            written.set()
            await ticked.wait()
            await db.commit()
        await asyncio.sleep(0.001)

    async def tick():
        await written.wait()
        await asyncio.sleep(0.001)
        ticked.set()

    await asyncio.gather(write(), tick())


async def delivers_on_anyios_thread(path):  # fails locks.not_held_across_waits
    async with aiosqlite.connect(path) as db:
        await db.execute(ADD)
        await anyio.to_thread.run_sync(services.deliver, "a")
        await db.commit()
