import contextlib

import aiosqlite
import apsw
import duckdb
import peewee
import sqlalchemy


def on_sqlalchemy(path):  # fails callers.safe_across_processes
    with sqlalchemy.create_engine(f"sqlite:///{path}").begin() as connection:
        n = connection.scalar(sqlalchemy.text("SELECT n FROM totals"))
        connection.execute(sqlalchemy.text("UPDATE totals SET n = :n"), {"n": n + 1})


def on_peewee(path):  # fails callers.safe_across_processes
    totals = peewee.Table("totals", ["n"]).bind(peewee.SqliteDatabase(path))
    totals.update(n=totals.select().scalar() + 1).execute()


def on_apsw(path):  # fails callers.safe_across_processes
    db = apsw.Connection(path)
    db.execute("UPDATE totals SET n = ?", [db.execute("SELECT n FROM totals").get + 1])


async def on_aiosqlite(path):  # fails callers.safe_across_processes
    async with aiosqlite.connect(path) as db:
        ((n,),) = await db.execute_fetchall("SELECT n FROM totals")
        await db.execute("UPDATE totals SET n = ?", [n + 1])
        await db.commit()


def orders_in_two_commits(db):  # fails write.survives_retry
    db.execute("INSERT INTO orders (item) VALUES ('a')")
    db.execute("INSERT INTO lines VALUES (currval('numbers'), [1, 2])")


def loads_each_day_once(path):
    with contextlib.closing(duckdb.connect(path)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS days (day INT PRIMARY KEY)")
        for day in (1, 2):
            db.execute("INSERT OR IGNORE INTO days VALUES (?)", [day])


def counts_receipts_on_apsw(db):  # fails callers.safe_across_processes
    ((n,),) = db.execute("SELECT n FROM totals").fetchall()
    with db:
        db.execute("INSERT INTO receipts DEFAULT VALUES")
        db.execute("UPDATE totals SET n = ?", [n + 1])
