import contextlib
import os
import shutil
import tarfile
import zipfile


def copies_after_a_blind_checkpoint(db, path, target):  # fails backup.holds_acknowledged_writes
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(path, target)


def zips_the_file(_db, path, target):  # fails backup.holds_acknowledged_writes
    with zipfile.ZipFile(target, "w") as archive:
        archive.write(path)


def gives_the_bytes(_db, path, _target):  # fails backup.holds_acknowledged_writes
    with open(path, "rb") as file:
        return file.read()


def tars_the_log_too(_db, path, target):
    with tarfile.open(target, "w") as archive:
        for suffix in ("", "-wal"):
            archive.add(path + suffix)


def refuses_when_busy(db, path, target):
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise RuntimeError("busy")
    shutil.copy(path, target)


def looks_at_the_header(_db, path, _target):
    with open(path, "rb") as file:
        return file.read(6) == b"SQLite"


def copies_duckdb_unchecked(_db, path, target):  # fails backup.holds_acknowledged_writes
    shutil.copy(path, target)


def checkpoints_duckdb_first(db, path, target):
    db.execute("CHECKPOINT")
    shutil.copy(path, target)


def copies_over_the_file(backup, path):  # fails restore.yields_backup
    shutil.copy(backup, path)


def renames_over_the_file(backup, path):  # fails restore.yields_backup
    os.replace(backup, path)


def removes_the_log_first(backup, path):
    for suffix in ("-wal", "-shm"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path + suffix)
    shutil.copy(backup, path)
