"""Stands in for a program in any language. Its window job posts a total from inside a transaction."""

import sys
import threading
import urllib.request

import duckdb

db = duckdb.connect()
db.execute("CREATE TABLE items (key VARCHAR); CREATE TABLE windows AS SELECT 0 AS closed")


def close_window(url):
    with db.cursor() as window:
        window.execute("BEGIN; UPDATE windows SET closed = closed + 1")
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"total").close()
        window.commit()


for line in sys.stdin:
    verb, argument = line.split()
    if verb == "add":
        db.execute("INSERT INTO items VALUES (?)", [argument])
    elif verb == "window":
        threading.Thread(target=close_window, args=[argument]).start()
    print(*(key for (key,) in db.execute("FROM items").fetchall()), flush=True)
