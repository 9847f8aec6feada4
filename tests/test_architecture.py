"""What the import contracts in pyproject.toml cannot show: the modules that are loaded at start-up."""

import subprocess
import sys

PACKAGE = "pytest_storage_invariants"


def test_the_commands_and_the_plugin_load_without_posix_modules_or_engines():
    absent = ["fcntl", "resource", "pwd", "grp", "termios", "apsw", "duckdb"]
    script = (
        f"import psutil, pytest, sys; sys.modules.update(dict.fromkeys({absent}));"
        f"import {PACKAGE}.cli, {PACKAGE}.plugin.session, {PACKAGE}.ledger.readers.reports"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
