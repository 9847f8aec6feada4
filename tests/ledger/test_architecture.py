"""The ledger and the harness meet only in the plugin, the command line and `built_ins`."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import pytest_storage_invariants

PACKAGE = "pytest_storage_invariants"
ROOT = Path(pytest_storage_invariants.__file__).parent
PROCESSES_AND_ENGINES = {"subprocess", "multiprocessing", "psutil", "sqlite3", "apsw", "duckdb"}


def imports_of(half):
    for path in (ROOT / half).rglob("*.py"):
        package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("half", ["ledger", "harness"])
def test_each_half_imports_only_itself_the_error_and_the_verdict(half):
    parts = {name.split(".")[1] for name in imports_of(half) if name.startswith(f"{PACKAGE}.")}
    assert parts - {"errors", "verdict"} == {half}


def test_the_ledger_has_no_pytest_engine_or_process_code():
    libraries = {name.partition(".")[0] for name in imports_of("ledger")}
    assert not libraries & {"pytest", "_pytest", *PROCESSES_AND_ENGINES}


def test_the_commands_and_the_plugin_load_without_posix_modules_or_engines():
    absent = ["fcntl", "resource", "pwd", "grp", "termios", "apsw", "duckdb"]
    script = (
        f"import psutil, pytest, sys; sys.modules.update(dict.fromkeys({absent}));"
        f"import {PACKAGE}.cli, {PACKAGE}.plugin.session, {PACKAGE}.ledger.readers.reports"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
