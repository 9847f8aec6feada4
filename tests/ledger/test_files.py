"""Committed files stay whole through a full disk, a kill and a second run."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

from pytest_storage_invariants.ledger.text import files

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")
PRELUDE = """
import os, resource, signal, sys
from pathlib import Path
from pytest_storage_invariants.ledger.text import files
"""
WRITE = "files.write_atomically({Path('small'): 'new', Path('large'): 'new' * 10_000})"


@pytest.fixture
def folder(tmp_path):
    for name in ("small", "large"):
        (tmp_path / name).write_text("old")
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def run(folder, script):
    return subprocess.run(
        [sys.executable, "-Bc", PRELUDE + script], cwd=folder, capture_output=True, text=True
    )


@posix_only
def test_a_full_disk_leaves_both_files_as_they_were(folder):
    done = run(folder, f"resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n{WRITE}")
    assert "BadInput: large: cannot be written: File too large" in done.stderr
    assert contents(folder) == {"small": "old", "large": "old"}


@posix_only
def test_a_kill_in_mid_write_leaves_both_files_as_they_were(folder):
    # The kernel ends the process at the moment that it writes past the limit.
    limits = (
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"
    )
    done = run(folder, f"signal.signal(signal.SIGXFSZ, signal.SIG_DFL); {limits}\n{WRITE}")
    assert done.returncode == -signal.SIGXFSZ
    assert [(folder / name).read_text() for name in ("small", "large")] == ["old", "old"]


@posix_only
def test_a_rewrite_keeps_links_and_permissions(folder):
    (folder / "small").chmod(0o640)
    (folder / "link").symlink_to("small")
    files.write_atomically({folder / "link": "new"})
    assert contents(folder) == {"small": "new", "link": "new", "large": "old"}
    assert (folder / "small").stat().st_mode & 0o777 == 0o640


@posix_only
def test_two_runs_at_once_each_keep_the_others_level(tmp_path):
    # Each run stops after reading the committed files, and the second must not get that far meanwhile.
    script = dedent("""
        import fcntl, sys
        from pathlib import Path
        from pytest_storage_invariants.ledger import evidence
        from pytest_storage_invariants.ledger.gate import findings, matrix, settlement
        from tests.ledger.samples import one_cell, result

        def announcing(event, arguments):
            if event == "fcntl.flock":
                print("locking", flush=True)

        def paused(*arguments):
            print("has read", flush=True)
            sys.stdin.read()
            return matrix.build_matrix(*arguments)

        sys.addaudithook(announcing)
        settlement.build_matrix = paused
        level, registry = sys.argv[1], one_cell(folder=Path(sys.argv[2]))
        proof = evidence.Evidence((result("covered", level=level),))
        settlement.settle(registry, proof, matrix.Scope((level,), False), findings.Policy("pytest"))
    """)
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))

    def start(level):
        command = [sys.executable, "-c", script, level, tmp_path]
        return subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start("unit") as first:
        assert [first.stdout.readline(), first.stdout.readline()] == ["locking\n", "has read\n"]
        with start("live") as second:
            assert second.stdout.readline() == "locking\n"
            first.communicate(timeout=60)
            second.communicate(timeout=60)
    assert "unit: covered, live: covered" in (tmp_path / "docs/coverage/status.yaml").read_text()
