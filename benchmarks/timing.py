"""What the benchmarks of the checks share."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
_OPEN_WORK_CLOSE = """
import importlib, pathlib, sys
file, name = sys.argv[1].split(":")
sys.path.insert(0, str(pathlib.Path(file).parent))
store = getattr(importlib.import_module(pathlib.Path(file).stem), name)(pathlib.Path(sys.argv[2]))
{work}
store.close()
"""


def compile_sources() -> None:
    """An installation has its bytecode, so the benchmarks do too."""
    for folder in ("pytest_storage_invariants", "tests/specimens", "benchmarks", "examples"):
        compileall.compile_dir(ROOT / folder, quiet=1)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def python(*arguments: str, cwd: Path = ROOT) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def floor(adapter: str, work: str = 'store.write("key")') -> float:
    """The time to start Python, import `path/file.py:Name`, open a new store, do the work and close."""
    script = _OPEN_WORK_CLOSE.format(work=work)
    with tempfile.TemporaryDirectory() as directory:
        return seconds(lambda: python("-c", script, adapter, directory).check_returncode())


def show(work: str, ratio: float, at_most: float = float("inf"), at_least: float = 0) -> None:
    target = f"at least {at_least:g}x" if at_least else f"at most {at_most:g}x"
    print(
        f"{work:<66}{ratio:7.2f}x   target {target:<14}{'met' if at_least <= ratio <= at_most else 'MISSED'}"
    )
