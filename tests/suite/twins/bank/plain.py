import fcntl
import os
import random
import time
import uuid


def claims_a_job(db):  # fails callers.safe_across_processes
    with db:
        for (job,) in db.execute("SELECT id FROM jobs WHERE owner IS NULL LIMIT 1").fetchall():
            db.execute("UPDATE jobs SET owner = 'me' WHERE id = ?", [job])
            return job
    return None


def claims_with_a_token(db):
    token = uuid.uuid4().hex
    with db:
        db.execute(
            "UPDATE jobs SET owner = ? WHERE id = (SELECT min(id) FROM jobs WHERE owner IS NULL)", [token]
        )
    return db.execute("SELECT id FROM jobs WHERE owner = ?", [token]).fetchone()[0]


def reads_the_number_back(db):  # fails callers.safe_across_processes
    with db:
        db.execute("UPDATE totals SET n = n + 1")
    return db.execute("SELECT n FROM totals").fetchone()[0]


def checks_then_creates(db):  # fails callers.safe_across_processes
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'extra'").fetchall():
        db.execute("CREATE TABLE extra (x)")


def retries_optimistically(db):
    while True:
        ((n,),) = db.execute("SELECT n FROM totals").fetchall()
        with db:
            if db.execute("UPDATE totals SET n = ? WHERE n = ?", [n + 1, n]).rowcount:
                return n + 1


def takes_a_lock_of_its_own(db):
    with open(db.execute("PRAGMA database_list").fetchone()[2] + ".lock", "w") as lock, db:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ((n,),) = db.execute("SELECT n FROM totals").fetchall()
        db.execute("UPDATE totals SET n = ?", [n + 1])


def waits_for_the_last_job(db):
    while not db.execute("SELECT id FROM jobs WHERE id = 2").fetchall():
        time.sleep(0.01)
    with db:
        db.execute("DELETE FROM jobs WHERE id = 2")


def logs_with_times_and_ids(db):
    db.execute("SELECT count(*) FROM events").fetchall()
    with db:
        db.execute(
            "INSERT INTO events VALUES (?, ?, random(), ?)", [str(uuid.uuid4()), time.time(), os.getpid()]
        )
    return {"id": uuid.uuid4(), "at": time.time()}


def tosses_a_coin(db):
    with db:
        db.execute("INSERT OR IGNORE INTO jobs (id) VALUES (3)")
    with db:
        db.execute(
            "INSERT INTO events (key, luck) SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM events)",
            [uuid.uuid4().hex, random.random() < 0.5],
        )


def draws_a_shard_in_sql(db):
    with db:
        db.execute("INSERT OR IGNORE INTO jobs (id) VALUES (3)")
    with db:
        db.execute("UPDATE jobs SET owner = abs(random() % 10) WHERE id = 3")


def loses_a_random_amount(db):  # fails callers.safe_across_processes
    ((n,),) = db.execute("SELECT n FROM totals").fetchall()
    with db:
        db.execute("UPDATE totals SET n = ?", [n + random.choice([1, 1, 1, 2])])


def counts_receipts(db):  # fails callers.safe_across_processes
    ((n,),) = db.execute("SELECT n FROM totals").fetchall()
    with db:
        db.execute("INSERT INTO receipts DEFAULT VALUES")
        db.execute("UPDATE totals SET n = ?", [n + 1])


def imports_in_chunks(db):
    for chunk in ([10, 11], [12, 13], [14]):
        with db:
            db.executemany("INSERT OR IGNORE INTO jobs (id) VALUES (?)", [[key] for key in chunk])


def records_its_version_last(db):  # fails write.survives_retry callers.safe_across_processes
    if not db.execute("PRAGMA user_version").fetchone()[0]:
        db.execute("ALTER TABLE jobs ADD COLUMN priority")
        db.execute("PRAGMA user_version = 1")
