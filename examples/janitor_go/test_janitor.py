"""Builds the Go janitor on each driver, with and without its bug, and probes it.

It is not in the repository's registry, whose committed statuses must not depend on whether Go is installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# `libsqlite3` links mattn's driver to the system's SQLite, which saves a minute of compiling C.
BUILD_TAGS = {"modernc": "", "mattn": "mattn,libsqlite3"}
FIX = """\
	var busy, frames, copied int
	err := db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied)
	if err == nil && busy != 0 {
		log.Printf("a reader is in the way: checkpointed %d of %d frames", copied, frames)
	}
"""
BUG = '	_, err := db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")\n'

pytestmark = pytest.mark.parametrize("driver", BUILD_TAGS)


def probe(folder, driver, source, *checks):
    if not shutil.which("go"):
        leave_out = pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip
        leave_out("the Go example needs Go 1.25 or later")
    shutil.copytree(HERE, folder, dirs_exist_ok=True)
    (folder / "janitor.go").write_text(source)
    environment = {**os.environ, "CGO_ENABLED": "1", "CC": "gcc"}
    subprocess.run(["go", "build", f"-tags={BUILD_TAGS[driver]}"], cwd=folder, env=environment, check=True)
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", "janitor_adapter.py:Janitor"]
    command += [f"--only={check}" for check in checks]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_go_janitor_that_drops_the_result_row_is_caught(tmp_path, driver):
    source = (HERE / "janitor.go").read_text()
    assert source.count(FIX) == 1
    run = probe(tmp_path, driver, source.replace(FIX, BUG), "checkpoint.never_silently_noops")
    assert run.returncode == 1, run.stdout + run.stderr
    assert "checkpointed=" in run.stdout
    assert "QueryRow" in run.stdout


def test_go_janitor_that_reads_it_passes(tmp_path, driver):
    checks = (
        "checkpoint.never_silently_noops",
        "checkpoint.outlasts_short_readers",
        "write.survives_crash",
        "power.keeps_acknowledged_writes",
    )
    run = probe(tmp_path, driver, (HERE / "janitor.go").read_text(), *checks)
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"{len(checks)} covered" in run.stdout
