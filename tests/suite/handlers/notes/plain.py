import contextlib
import datetime
import logging
import random
import sqlite3

log = logging.getLogger("notes")


def run(db, sql):
    return db.execute(sql)


def insert(db):
    with db:
        return run(db, "INSERT INTO notes VALUES ('a') RETURNING rowid").fetchall()[0][0]


def falls_off_the_end(db):  # fails write.errors_surface
    try:
        return insert(db)
    except sqlite3.Error:
        log.info("no note")


def returns_none(db):
    try:
        return insert(db)
    except sqlite3.Error:
        return None


def returns_noise(db):  # fails write.errors_surface
    with contextlib.suppress(sqlite3.Error):
        insert(db)
    return {
        "at": datetime.datetime.now().isoformat(),
        "word": "".join(random.SystemRandom().choices("abcdef", k=12)),
    }


def logs_below_the_level_of_the_test(db):
    try:
        insert(db)
    except sqlite3.Error:
        log.error("no note")


def calls_back(db, on_error):
    try:
        insert(db)
    except sqlite3.Error as error:
        on_error(error)


def raises_at_the_end(db):
    errors = []
    for number in range(2):
        try:
            insert(db)
        except sqlite3.Error as error:
            errors.append(error)
        yield number
    if errors:
        raise errors[0]


@contextlib.contextmanager
def quietly():  # fails write.errors_surface
    try:
        yield
    except sqlite3.Error:
        log.debug("ignored")


def trusts_its_context(db):
    with quietly():
        insert(db)


def hides_a_failed_commit(db):  # fails write.errors_surface
    try:
        run(db, "INSERT INTO notes VALUES ('a')")
    except sqlite3.Error:
        db.rollback()
        raise
    with contextlib.suppress(sqlite3.Error):
        db.commit()
    db.rollback()


def hides_a_failed_release(db):  # fails write.errors_surface
    with db:
        run(db, "SAVEPOINT one")
        run(db, "INSERT INTO notes VALUES ('a')")
        with contextlib.suppress(sqlite3.Error):
            run(db, "RELEASE one")


def keeps_the_lock(db):  # fails failure.leaves_nothing_behind
    run(db, "INSERT INTO notes VALUES ('a')")
    db.commit()


def retries_with_no_rollback(db):  # fails write.is_atomic
    with db:
        for is_last in (False, True):
            try:
                run(db, "INSERT INTO notes VALUES ('a')")
                run(db, "INSERT INTO tags VALUES ('a')")
                return
            except sqlite3.OperationalError:
                if is_last:
                    raise


def commits_in_steps(db):
    insert(db)
    with db:
        run(db, "INSERT INTO tags VALUES ('a')")


class Outbox:
    def __init__(self, db):
        self.db, self.error = db, None

    def raises_when_closed(self):
        try:
            insert(self.db)
        except sqlite3.Error as error:
            self.error = error

    def close(self):
        if self.error:
            raise self.error


def has_no_test(db):
    run(db, "DELETE FROM notes")
