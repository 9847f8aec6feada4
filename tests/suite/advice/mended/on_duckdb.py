import duckdb


def connect(path):
    return duckdb.connect(path)


def save(db):
    db.begin()
    try:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")
    except BaseException:
        db.rollback()
        raise
    db.commit()


def order(db):
    db.begin()
    try:
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")
    except BaseException:
        db.rollback()
        raise
    db.commit()


def migrate(db):
    db.begin()
    try:
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")
    except BaseException:
        db.rollback()
        raise
    db.commit()
