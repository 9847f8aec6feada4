from sqlite_migrate import Migrations
from sqlite_utils import Database

from .faults import confirm, kill_and_retry, race

OLD_KEY = "CREATE TABLE _sqlite_migrations (migration_set TEXT, name TEXT PRIMARY KEY, applied_at TEXT)"
migrations = Migrations("test")


@migrations()
def add_dog(db):
    db["dogs"].insert({"name": "Cleo"})


def apply(path):
    migrations.apply(Database(path))


def findings():
    exists = "first raised .*already exists"
    yield "Migrations.apply, raced", exists, race("", apply, r"CREATE TABLE \[dogs")
    yield "Migrations.ensure_migrations_table, raced", exists, race("", apply, r"CREATE TABLE \[_sqlite")
    seen = kill_and_retry("", apply, r"INSERT INTO \[_sqlite_migrations\]", "SELECT * FROM dogs")
    yield "Migrations.apply, killed", "Cleo.*Cleo", seen
    tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
    seen = kill_and_retry(OLD_KEY, apply, r"INSERT INTO \[_sqlite_migrations_new", tables)
    yield "Migrations.ensure_migrations_table, killed", "_sqlite_migrations_new", seen


confirm(findings())
