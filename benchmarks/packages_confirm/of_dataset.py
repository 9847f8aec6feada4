import contextlib

import dataset

from .faults import confirm, left_behind, race, refusing

STORE = """PRAGMA journal_mode = WAL; CREATE TABLE other (id INTEGER PRIMARY KEY);
    CREATE TABLE t (id INTEGER PRIMARY KEY, place TEXT); INSERT INTO t VALUES (1, 'a');"""
INDEXED = f"{STORE} CREATE INDEX places ON t (place);"
PLACES = "SELECT place FROM t"
LOCKED = "another writer raised OperationalError: database is locked"


def opened(path):
    return dataset.connect(f"sqlite:///{path}")


def refused(event, call):
    return left_behind(
        STORE,
        opened,
        lambda db: call(db["t"]),
        refusing(event),
        lambda db: db["other"].insert({"id": 1}),
        PLACES,
    )


def raced(store, call, before):
    def whole(path):
        with contextlib.closing(opened(path)) as db:
            call(db["t"])

    return race(store, whole, before, "" if before == "DROP" else PLACES)


def add_once(table):
    table.insert_ignore({"place": "b"}, ["place"])


def findings():
    row = {"id": 1, "place": "b"}
    yield "Table.delete", LOCKED, refused("DELETE ON t", lambda t: t.delete(place="a"))
    yield "Table.insert", LOCKED, refused("INSERT ON t", lambda t: t.insert({"place": "b"}))
    yield "Table.update", LOCKED, refused("UPDATE ON t", lambda t: t.update(row, ["id"]))
    yield "Table.update_many", LOCKED, refused("UPDATE ON t", lambda t: t.update_many([dict(row)], ["id"]))
    seen = refused("INSERT ON t WHEN new.place = 'c'", lambda t: t.insert_many([{"place": p} for p in "bc"]))
    yield "Table.insert_many", r"refused.*\('b',\)\]", seen
    seen = raced(STORE, lambda t: t.create_column("foo", t.db.types.float), "ALTER")
    yield "Table._sync_table", "first raised .*duplicate column", seen
    yield "Table.create_index", "first raised .*already exists", raced(STORE, add_once, "CREATE INDEX")
    yield "Table.drop", "first raised .*no such table", raced(STORE, lambda t: t.drop(), "DROP")
    yield "Table.insert_ignore", "'b'.*'b'", raced(INDEXED, add_once, "BEGIN")


confirm(findings())
