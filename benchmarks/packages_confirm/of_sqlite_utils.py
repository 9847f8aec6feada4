import contextlib

from click.testing import CliRunner
from sqlite_utils import Database, Migrations
from sqlite_utils.cli import cli

from .faults import beside_reader, brief_writer, confirm, kill_and_retry, left_behind, race, reader

STORE = """CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO t VALUES (1, 'a');
    CREATE UNIQUE INDEX names ON t (name); CREATE VIEW v AS SELECT 1; CREATE TABLE other (id);
    CREATE TABLE plain_t (name TEXT); INSERT INTO plain_t VALUES ('a');"""
NAMES = "SELECT name FROM t"
OBJECTS = "SELECT name FROM sqlite_master WHERE type IN ('index', 'trigger') AND sql NOT NULL"
LOCKED = "database is locked"
migrations = Migrations("test")


@migrations(transactional=False)
def vacuum(db):
    db.execute("VACUUM")


def on_database(call):
    def whole(path):
        with contextlib.closing(Database(path)) as db:
            call(db)

    return whole


def command(name, *arguments, text=None):
    def whole(path):
        result = CliRunner().invoke(cli, [name, path, *arguments], input=text, catch_exceptions=False)
        if result.exit_code:
            raise RuntimeError(result.output)

    return whole


def locks():
    def after_reader(call):
        return left_behind(STORE, Database, call, reader, lambda db: db.conn.commit(), NAMES)

    insert = "INSERT INTO t (name) VALUES ('b')"
    yield "Database.execute", f"^raised .*{LOCKED}.*'b'", after_reader(lambda db: db.execute(insert))
    seen = after_reader(lambda db: db.query(f"{insert} RETURNING name"))
    yield "Database.query", f"another writer raised .*{LOCKED}", seen
    yield (
        "add_column",
        LOCKED,
        brief_writer(STORE, command("add-column", "t", "size", "--record-to", "recorded.py"), "BEGIN"),
    )
    replace = on_database(lambda db: db.create_view("v", "SELECT 2", replace=True))
    yield "Database.create_view", LOCKED, brief_writer(STORE, replace, "BEGIN")
    bulk = command("bulk", "INSERT INTO t (name) VALUES (:name)", "-", "--nl", text='{"name": "b"}')
    yield "insert_upsert_implementation", rf"{LOCKED}, \[\('a',\)\]", beside_reader(STORE, bulk, NAMES)


def races():
    def raced(call, before, query=""):
        return race(STORE, on_database(call), before, query)

    twice, exists, taken = (
        f"first raised .*{each}" for each in ("duplicate column", "already exists", "UNIQUE")
    )
    seen = raced(lambda db: db.create_table("other", {"id": str, "size": int}, transform=True), "ALTER")
    yield "Database.create_table", twice, seen
    yield (
        "Table.add_missing_columns",
        twice,
        raced(lambda db: db["t"].add_missing_columns([{"age": 1}]), "ALTER"),
    )
    yield "Table.convert", twice, raced(lambda db: db["t"].convert("name", str.upper, output="loud"), "ALTER")
    searchable = on_database(
        lambda db: db["t"].insert({"name": "a"}).enable_fts(["name"], create_triggers=True)
    )
    yield (
        "Table.disable_fts",
        "first raised .*no such table",
        race(searchable, command("disable-fts", "t"), "DROP TABLE"),
    )
    yield "Table.insert_all", exists, raced(lambda db: db["new"].insert_all([{"foo": 1}]), "BEGIN")
    yield "Table.lookup", taken, raced(lambda db: db["t"].lookup({"name": "b"}), "BEGIN")
    seen = raced(
        lambda db: db["plain_t"].transform(rename={"name": "label"}), "BEGIN", "SELECT * FROM plain_t"
    )
    yield "Table.transform", r"\[\('name',\)\]", seen
    yield "Migrations.apply", taken, raced(migrations.apply, "VACUUM")
    yield "Migrations.ensure_migrations_table", exists, raced(migrations.ensure_migrations_table, "BEGIN")
    keyed = f"{STORE} CREATE TABLE child (t REFERENCES t (id));"
    seen = race(keyed, on_database(lambda db: db.index_foreign_keys()), "CREATE INDEX", OBJECTS)
    yield "Database.index_foreign_keys", "idx_child_t_2", seen


def kills():
    load = command("insert", "pets", "-", "--csv", text="name,age\nCleo,6")
    yield "_insert_docs", "'6'", kill_and_retry("", load, 'CREATE TABLE "pets_new', "SELECT * FROM pets")
    ask = on_database(lambda db: db.supports_on_conflict)
    seen = kill_and_retry("", ask, "DROP TABLE", "SELECT name FROM sqlite_master")
    yield "Database.supports_on_conflict", "t[0-9a-f]{32}", seen
    records = [{"n": 1}, {"n": 2}, {"n": 3}, {"n": 4, "extra": 1}]
    load = on_database(lambda db: db["t"].insert_all(records, batch_size=2, alter=True))
    yield "Table.insert_all, killed", r"\(6,\)", kill_and_retry("", load, "ALTER", "SELECT count(*) FROM t")
    plain = "CREATE TABLE t (name TEXT);"
    # A second whole call raises, so this one asks first, as a caller would.
    enable = on_database(
        lambda db: db["t"].detect_fts() or db["t"].enable_fts(["name"], create_triggers=True)
    )
    yield "Table.enable_fts", r"\[\]$", kill_and_retry(plain, enable, "CREATE TRIGGER", OBJECTS)
    searchable = on_database(
        lambda db: db["t"].insert({"name": "a"}).enable_fts(["name"], create_triggers=True)
    )
    seen = kill_and_retry(searchable, on_database(lambda db: db["t"].disable_fts()), "DROP TRIGGER", OBJECTS)
    yield "Table.disable_fts, killed", "t_ai", seen
    seen = kill_and_retry("", on_database(migrations.ensure_migrations_table), "CREATE UNIQUE", OBJECTS)
    yield "Migrations.ensure_migrations_table, killed", r"\[\]$", seen


confirm(each for group in (locks, races, kills) for each in group())
