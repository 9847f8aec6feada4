import apsw


def connect(path):
    db = apsw.Connection(path)
    db.set_busy_timeout(5000)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def save(db):
    db.execute("BEGIN")
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("INSERT INTO lines VALUES (1)")
    db.execute("COMMIT")


def order(db):
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("INSERT INTO lines VALUES (1)")


def migrate(db):
    db.execute("ALTER TABLE orders ADD COLUMN a INT")
    db.execute("ALTER TABLE orders ADD COLUMN b INT")


def count(db):
    with db:
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    db = apsw.Connection(path)
    db.set_busy_timeout(5000)
    return db


def beside_reader(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    db = apsw.Connection(path)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def beside_writer(db):
    with db:
        db.execute("INSERT INTO orders VALUES (1)")
