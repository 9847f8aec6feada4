"""Requests and sessions on one connection."""

import sqlite3

import duckdb
import flask
import sqlalchemy

from .threads import SCHEMA


def make_app(path):
    app, db = flask.Flask(__name__), sqlite3.connect(path, check_same_thread=False)
    db.executescript(SCHEMA)

    @app.post("/sell")
    def sells_in_a_request():  # fails callers.safe_across_threads
        with db:
            (n,) = db.execute("SELECT n FROM stock").fetchone()
            db.execute("UPDATE stock SET n = ?", [n - 1])
        return "sold"

    @app.get("/left")
    def left():
        return str(PerRequest().is_made_for_each_request())

    return app


class PerRequest:
    def __init__(self):
        self.db = duckdb.connect()

    def is_made_for_each_request(self):
        return self.db.execute("SELECT 1").fetchone()


class Ledger:
    def __init__(self, path):
        sqlite3.connect(path).executescript(SCHEMA).connection.close()
        self.engine = sqlalchemy.create_engine(
            f"sqlite:///{path}", poolclass=sqlalchemy.StaticPool, connect_args={"check_same_thread": False}
        )

    def sells_on_a_static_pool(self):  # fails callers.safe_across_threads
        with self.engine.begin() as connection:
            n = connection.exec_driver_sql("SELECT n FROM stock").scalar()
            connection.exec_driver_sql("UPDATE stock SET n = ?", (n - 1,))


def is_given_its_connection(connection):
    n = connection.exec_driver_sql("SELECT n FROM stock").scalar()
    connection.exec_driver_sql("UPDATE stock SET n = ?", (n - 1,))
    connection.commit()
