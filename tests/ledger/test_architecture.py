"""The ledger and the harness meet only in the plugin and the command line."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest_storage_invariants

PACKAGE = "pytest_storage_invariants"
ROOT = Path(pytest_storage_invariants.__file__).parent
PROCESSES_AND_ENGINES = {"subprocess", "multiprocessing", "psutil", "sqlite3", "apsw", "duckdb"}


def imports_in(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(half):
    return [name for path in (ROOT / half).rglob("*.py") for name in imports_in(path)]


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


def test_no_module_imports_itself_through_others():
    """Imports inside functions and under TYPE_CHECKING count too. The package's own lazy names do not."""
    modules = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__"): path for name, path in modules.items()}
    graph = {
        name: {each if each in modules else each.rpartition(".")[0] for each in imports_in(path)}
        for name, path in modules.items()
        if name != PACKAGE
    }
    assert any(graph[f"{PACKAGE}.adapter.run.runner"] & graph.keys())
    graphlib.TopologicalSorter(graph).prepare()
