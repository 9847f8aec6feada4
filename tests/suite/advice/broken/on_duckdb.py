import duckdb


def connect(path):
    return duckdb.connect(path)


def save(db):
    db.begin()
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("INSERT INTO lines VALUES (1)")
    db.commit()


def order(db):
    db.execute("INSERT INTO orders VALUES (1)")
    db.execute("INSERT INTO lines VALUES (1)")


def migrate(db):
    db.execute("ALTER TABLE orders ADD COLUMN a INT")
    db.execute("ALTER TABLE orders ADD COLUMN b INT")
