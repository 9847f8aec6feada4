import logging

from sqlitedict import SqliteDict

from .faults import beside_reader, confirm


def create(path):
    SqliteDict(path).close()


def save(path):
    with SqliteDict(path, autocommit=True) as store:
        store["key"] = "value"


logging.disable()
seen = beside_reader(create, save, "SELECT key FROM unnamed")
confirm([("SqliteMultithread.run", r"database is locked, \[\]", seen)])
