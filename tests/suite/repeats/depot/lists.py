"""Statements that grow with a list, and some that only look so."""

import sqlite3

import sqlalchemy


def marks(items, mark="?", between=", "):
    return between.join([mark] * len(items))


def by_variables(db, ids):  # fails statement.takes_long_list
    return db.execute(f"SELECT 1 WHERE 0 = ? AND 1 IN ({marks(ids)})", [0, *ids]).fetchall()


def by_rows(db, notes):  # fails statement.takes_long_list
    values = [value for note in notes for value in (note["id"], note["text"])]
    db.execute(f"INSERT INTO notes VALUES {marks(notes, '(?, ?)')}", values)


async def by_union(db, names):  # fails statement.takes_long_list
    return await db.execute_fetchall(marks(names, "SELECT ?", " UNION "), names)


def by_terms(db, *ids):  # fails statement.takes_long_list
    terms = sqlalchemy.or_(*(sqlalchemy.literal_column("1") == id for id in ids))
    return db.execute(sqlalchemy.select(1).where(terms)).all()


def by_nesting(db, ids):  # fails statement.takes_long_list
    where = "false"
    for id in ids:
        where = f"(({where}) IS TRUE OR {id} = 1)"
    return db.execute(f"SELECT 1 WHERE {where}").fetchall()


def in_pieces(db, ids):
    for start in range(0, len(ids), 5000):
        some = ids[start : start + 5000]
        db.execute(f"SELECT 1 WHERE 1 IN ({marks(some)})", some).fetchall()


def with_a_fallback(db, ids):
    try:
        db.execute(f"SELECT 1 WHERE {marks(ids, '1 = ?', ' OR ')}", ids)
    except sqlite3.OperationalError:
        for id in ids:
            db.execute("SELECT 1 WHERE 1 = ?", [id])


def with_a_cap(db, ids):
    if len(ids) > 100:
        raise ValueError("at most 100 ids")
    db.execute(f"SELECT 1 WHERE 1 IN ({marks(ids)})", ids)


def by_status(db, statuses):
    db.execute(f"SELECT 1 WHERE 'open' IN ({marks(statuses)})", statuses)
