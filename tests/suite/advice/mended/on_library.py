import peewee


def connect(path):
    return peewee.SqliteDatabase(path, pragmas={"journal_mode": "wal"})


def save(db):
    with db.atomic():
        db.execute_sql("INSERT INTO orders VALUES (1)")
        db.execute_sql("INSERT INTO lines VALUES (1)")


def order(db):
    with db.atomic():
        db.execute_sql("INSERT INTO orders VALUES (1)")
        db.execute_sql("INSERT INTO lines VALUES (1)")


def migrate(db):
    with db.atomic():
        db.execute_sql("ALTER TABLE orders ADD COLUMN a INT")
        db.execute_sql("ALTER TABLE orders ADD COLUMN b INT")


def count(db):
    with db.atomic("IMMEDIATE"):
        (n,) = db.execute_sql("SELECT n FROM stars").fetchone()
        db.execute_sql(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    return peewee.SqliteDatabase(path, pragmas={"journal_mode": "wal"})


def beside_reader(db):
    db.execute_sql("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    return peewee.SqliteDatabase(path, timeout=0, pragmas={"journal_mode": "wal", "busy_timeout": 5000})


def beside_writer(db):
    db.execute_sql("INSERT INTO orders VALUES (1)")
