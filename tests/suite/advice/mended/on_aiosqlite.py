import aiosqlite


async def connect(path):
    db = await aiosqlite.connect(path)
    await db.execute_fetchall("PRAGMA journal_mode = WAL")
    return db


async def save(db):
    try:
        await db.execute("INSERT INTO orders VALUES (1)")
        await db.execute("INSERT INTO lines VALUES (1)")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise


async def order(db):
    try:
        await db.execute("BEGIN")
        await db.execute("INSERT INTO orders VALUES (1)")
        await db.execute("INSERT INTO lines VALUES (1)")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise


async def migrate(db):
    try:
        await db.execute("BEGIN")
        await db.execute("ALTER TABLE orders ADD COLUMN a INT")
        await db.execute("ALTER TABLE orders ADD COLUMN b INT")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise


async def star(db):
    try:
        await db.execute("BEGIN IMMEDIATE")
        ((n,),) = await db.execute_fetchall("SELECT n FROM stars")
        await db.execute(f"UPDATE stars SET n = {n + 1}")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise


async def connect_beside_reader(path):
    db = await aiosqlite.connect(path)
    await db.execute_fetchall("PRAGMA journal_mode = WAL")
    return db


async def beside_reader(db):
    try:
        await db.execute("INSERT INTO orders VALUES (1)")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise


async def connect_beside_writer(path):
    db = await aiosqlite.connect(path, timeout=5)
    await db.execute_fetchall("PRAGMA journal_mode = WAL")
    return db


async def beside_writer(db):
    try:
        await db.execute("INSERT INTO orders VALUES (1)")
        await db.commit()
    except BaseException:
        await db.rollback()
        raise
