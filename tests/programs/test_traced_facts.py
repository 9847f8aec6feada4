"""What the tracer assumes of the engines. A failure here means that an engine release changed it."""

import contextlib
import fcntl
import os
import re
import sqlite3
import struct
import subprocess
import sys

import duckdb
import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter, surveyed
from pytest_storage_invariants.adapter.scene.scene import Scene
from pytest_storage_invariants.core.faults import FailingDisk, FailingSync
from tests.adapter.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")


@contextlib.contextmanager
def scene_of(specimen):
    with surveyed(Adapter(f"tests.specimens.{specimen}", ROOT)) as (workload, survey):
        yield Scene(workload, survey, survey.targets[0], {}, print)


def error_under(scene, store, fault):
    with scene.inject(fault, store) as injection:
        write = store.start_write().finish()
    assert injection.fired
    assert write.outcome == "refused"
    return re.sub(r"store-\d+", "", write.error)


@pytest.mark.parametrize("specimen", ["sqlite_store:Store", "sqlite_reach:Apsw", "duckdb_correct:Store"])
def test_reworded_full_disk_is_the_engines_own_error_for_enospc(specimen):
    with scene_of(specimen) as scene:
        reworded = error_under(scene, scene.open(), FailingDisk(full=True))
        store = scene.open()
        real = error_under(scene, store, FailingDisk(full=True, from_kernel=True))
        assert "ENOSPC" in store.session.trace().activity().disk_error
    assert reworded == real


def test_write_whose_log_sync_failed_can_reappear_after_a_kill():
    with scene_of("sqlite_power:WalFull") as scene:
        store = scene.open()
        assert "disk I/O error" in error_under(scene, store, FailingSync(1))
        (key,) = scene.history.latest("write").keys
        assert key not in store.keys().result
        assert key in scene.successor(store).open().keys().result


def test_duckdb_from_1_5_refuses_reads_after_a_failed_sync():
    with scene_of("duckdb_correct:LogsAndCheckpointsApart") as scene:
        store = scene.open()
        error_under(scene, store, FailingSync(1))
        is_invalidated = "invalidated" in store.start("keys").finish().error
    assert is_invalidated == (not duckdb.__version__.startswith("1.4."))


def test_duckdb_admits_no_second_process_even_to_read(tmp_path):
    script = "import duckdb, sys; duckdb.connect(sys.argv[1], read_only=True)"
    with duckdb.connect(tmp_path / "facts.duckdb"):
        command = [sys.executable, "-c", script, tmp_path / "facts.duckdb"]
        assert "Could not set lock" in subprocess.run(command, capture_output=True, text=True).stderr


def locked(path, candidates):
    """The kind of lock on each byte that has one. Closing the file drops them all, so ask only once."""
    with open(path, "rb") as file:
        asked = (struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0) for byte in candidates)
        kinds = [struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, each))[0] for each in asked]
    names = {fcntl.F_RDLCK: "shared", fcntl.F_WRLCK: "exclusive"}
    return {byte: names[kind] for byte, kind in zip(candidates, kinds, strict=True) if kind in names}


PENDING = 2**30


@pytest.mark.parametrize(
    ("mode", "begin", "expected"),
    [
        ("WAL", "BEGIN", {124: "shared"}),
        ("WAL", "BEGIN IMMEDIATE", {120: "exclusive", 124: "shared"}),
        ("DELETE", "BEGIN", {PENDING + 2: "shared"}),
        ("DELETE", "BEGIN IMMEDIATE", {PENDING + 1: "exclusive", PENDING + 2: "shared"}),
        ("DELETE", "BEGIN EXCLUSIVE", dict.fromkeys(range(PENDING, PENDING + 3), "exclusive")),
    ],
)
def test_bytes_that_sqlite_locks(tmp_path, mode, begin, expected):
    path = tmp_path / "facts.db"
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE t (i); {begin}; SELECT * FROM t")
        where = (f"{path}-shm", range(120, 128)) if mode == "WAL" else (path, range(PENDING, PENDING + 3))
        assert locked(*where) == expected
