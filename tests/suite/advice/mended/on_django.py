from django.conf import settings
from django.db import connection, transaction

settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})


def _cursor(path, options):
    connection.close()
    connection.settings_dict.update(NAME=path, OPTIONS=options)
    return connection.cursor()


def connect(path):
    return _cursor(path, {"init_command": "PRAGMA journal_mode = WAL", "transaction_mode": "IMMEDIATE"})


def save(db):
    with transaction.atomic():
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def order(db):
    with transaction.atomic():
        db.execute("INSERT INTO orders VALUES (1)")
        db.execute("INSERT INTO lines VALUES (1)")


def migrate(db):
    with transaction.atomic():
        db.execute("ALTER TABLE orders ADD COLUMN a INT")
        db.execute("ALTER TABLE orders ADD COLUMN b INT")


def star(db):
    with transaction.atomic():
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def count(db):
    with transaction.atomic():
        (n,) = db.execute("SELECT n FROM stars").fetchone()
        db.execute(f"UPDATE stars SET n = {n + 1}")


def connect_beside_reader(path):
    return _cursor(path, {"init_command": "PRAGMA journal_mode = WAL"})


def beside_reader(db):
    db.execute("INSERT INTO orders VALUES (1)")


def connect_beside_writer(path):
    return _cursor(path, {"init_command": "PRAGMA journal_mode = WAL", "timeout": 5})


def beside_writer(db):
    db.execute("INSERT INTO orders VALUES (1)")
