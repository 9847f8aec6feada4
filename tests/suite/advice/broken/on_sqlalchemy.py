from sqlalchemy import create_engine, event


def connect(path):
    engine = create_engine(f"sqlite:///{path}")
    event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA journal_mode = WAL").close())
    return engine.connect()


def save(db):
    db.exec_driver_sql("INSERT INTO orders VALUES (1)")
    db.exec_driver_sql("INSERT INTO lines VALUES (1)")
    db.commit()


def order(db):
    db.exec_driver_sql("INSERT INTO orders VALUES (1)")
    db.commit()
    db.exec_driver_sql("INSERT INTO lines VALUES (1)")
    db.commit()


def migrate(db):
    with db.engine.begin() as db:
        db.exec_driver_sql("ALTER TABLE orders ADD COLUMN a INT")
        db.exec_driver_sql("ALTER TABLE orders ADD COLUMN b INT")


def connect_star(path):
    engine = create_engine(f"sqlite:///{path}")
    event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA journal_mode = WAL").close())
    return engine.connect()


def star(db):
    with db.engine.begin() as db:
        (n,) = db.exec_driver_sql("SELECT n FROM stars").fetchone()
        db.exec_driver_sql(f"UPDATE stars SET n = {n + 1}")


def connect_count(path):
    engine = create_engine(f"sqlite:///{path}", connect_args={"isolation_level": None})
    event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA journal_mode = WAL").close())
    event.listen(engine, "begin", lambda db: db.exec_driver_sql("BEGIN"))
    return engine.connect()


def count(db):
    with db.engine.begin() as db:
        (n,) = db.exec_driver_sql("SELECT n FROM stars").fetchone()
        db.exec_driver_sql(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    engine = create_engine(f"sqlite:///{path}")
    return engine.connect()


def beside_reader(db):
    with db.engine.begin() as db:
        db.exec_driver_sql("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    engine = create_engine(f"sqlite:///{path}", connect_args={"timeout": 0})
    event.listen(engine, "connect", lambda driver, _: driver.execute("PRAGMA journal_mode = WAL").close())
    return engine.connect()


def beside_writer(db):
    with db.engine.begin() as db:
        db.exec_driver_sql("INSERT INTO orders VALUES (1)")
