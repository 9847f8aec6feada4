"""Builds the Go janitor with and without its bug, and probes each.

It is not in the repository's registry, whose committed statuses must not depend on whether Go is installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
DEBIAN = Path("/usr/share/gocode")
FIX = """\
	var busy, frames, copied int
	err := db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied)
	if err == nil && busy != 0 {
		log.Printf("WARNING a reader is in the way: checkpointed %d of %d frames", copied, frames)
	}
"""
BUG = '	_, err := db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")\n'


def probe(folder, source, *checks):
    if not (shutil.which("go") and (DEBIAN / "src/github.com/mattn/go-sqlite3").is_dir()):
        leave_out = pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip
        leave_out("the Go example needs Debian's golang-go and golang-github-mattn-go-sqlite3-dev")
    (folder / "janitor.go").write_text(source)
    shutil.copy(HERE / "janitor_adapter.py", folder)
    environment = {**os.environ, "GO111MODULE": "off", "GOPATH": str(DEBIAN)}
    subprocess.run(
        ["go", "build", "-tags", "libsqlite3", "janitor.go"], cwd=folder, env=environment, check=True
    )
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", "janitor_adapter.py:Janitor"]
    command += [f"--only={check}" for check in checks]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_go_janitor_that_drops_the_result_row_is_caught(tmp_path):
    source = (HERE / "janitor.go").read_text()
    assert source.count(FIX) == 1
    run = probe(tmp_path, source.replace(FIX, BUG), "checkpoint.never_silently_noops")
    assert run.returncode == 1, run.stdout + run.stderr
    assert "checkpointed=" in run.stdout


def test_go_janitor_that_reads_it_passes(tmp_path):
    checks = ("checkpoint.never_silently_noops", "write.survives_crash", "power.keeps_acknowledged_writes")
    run = probe(tmp_path, (HERE / "janitor.go").read_text(), *checks)
    assert run.returncode == 0, run.stdout + run.stderr
    assert f"{len(checks)} covered" in run.stdout
