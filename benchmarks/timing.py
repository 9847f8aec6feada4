"""What the benchmarks of the checks share."""

import compileall
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]


def compile_sources() -> None:
    """An installation has its bytecode, so the benchmarks do too."""
    for folder in ("pytest_storage_invariants", "tests/specimens", "benchmarks", "examples"):
        compileall.compile_dir(ROOT / folder, quiet=1)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def show(work: str, ratio: float, at_most: float = float("inf"), at_least: float = 0) -> None:
    target = f"at least {at_least:g}x" if at_least else f"at most {at_most:g}x"
    print(
        f"{work:<66}{ratio:7.2f}x   target {target:<14}{'met' if at_least <= ratio <= at_most else 'MISSED'}"
    )
