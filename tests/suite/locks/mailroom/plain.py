import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import apsw

from . import services
from .services import Translator

ADD = "INSERT INTO letters VALUES ('a')"


def connect(path, **options):
    db = sqlite3.connect(path, **options)
    db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS letters (text)")
    return db


def sleeps(db):  # fails locks.not_held_across_waits
    with db:
        db.execute(ADD)
        sleep(0.001)


def sleeps_unless_stopped(db):  # fails locks.not_held_across_waits
    with db:
        db.execute(ADD)
        threading.Event().wait(0.001)


def finds_that_it_is_ready(db):
    ready = threading.Event()
    ready.set()
    with db:
        db.execute(ADD)
        ready.wait(5)


def runs_a_program(db):  # fails locks.not_held_across_waits
    with db:
        db.execute("BEGIN IMMEDIATE")
        services.convert()


def delivers(db):  # fails locks.not_held_across_waits
    with db:
        db.execute(ADD)
        services.deliver("a")


def translates(db):  # fails locks.not_held_across_waits
    translator = Translator()
    with db:
        db.execute(ADD)
        translator.translate("a")


def posts(db, client):  # fails locks.not_held_across_waits
    with db:
        db.execute(ADD)
        client.post("http://words.invalid")


def waits_for_a_pool(db):  # fails locks.not_held_across_waits
    with ThreadPoolExecutor() as pool, db:
        db.execute(ADD)
        pool.submit(services.deliver, "a").result()


def sleeps_in_apsw(path):  # fails locks.not_held_across_waits
    db = apsw.Connection(str(path))
    with db:
        db.execute("CREATE TABLE letters (text)")
        time.sleep(0.001)


def leaves_work_to_a_pool(db):
    with ThreadPoolExecutor() as pool, db:
        db.execute(ADD)
        pool.submit(services.deliver, "a")


def calls_quick_code(db, clock):
    translator = Translator()
    with db:
        db.execute(ADD)
        services.with_retries(clock)
        return services.page_size(), translator.language(), clock()


def calls_what_it_is_given(db, mailer):
    with db:
        db.execute(ADD)
        mailer.send("a")


def delivers_between_transactions(db):
    for _ in range(2):
        with db:
            db.execute("BEGIN")
            db.execute("SELECT * FROM letters").fetchall()
            services.deliver("a")
            db.execute(ADD)


def leaves_the_commit(db):
    services.deliver("a")
    db.execute(ADD)


def fills_a_temporary_table(db):
    db.execute("CREATE TEMP TABLE drafts (text)")
    with db:
        db.execute("INSERT INTO drafts VALUES ('a')")
        db.execute("CREATE INDEX by_text ON drafts (text)")
        db.execute("DELETE FROM temp.drafts")
        services.deliver("a")


def delivers_after_a_savepoint(db):
    db.execute("SAVEPOINT letter")
    db.execute(ADD)
    db.execute("RELEASE letter")
    services.deliver("a")


def delivers_after_an_inner_savepoint(db):  # fails locks.not_held_across_waits
    db.execute("SAVEPOINT letter")
    db.execute("SAVEPOINT letter")
    db.execute(ADD)
    db.execute("RELEASE letter")
    services.deliver("a")
    db.execute("RELEASE letter")


def backs_off(db):
    for _ in range(2):
        try:
            db.execute(ADD)
            db.commit()
            return
        except sqlite3.OperationalError:
            pass
        time.sleep(0.001)
