"""What the checks cost, as ratios within this run: python -m benchmarks.harness"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pytest_storage_invariants.harness.catalog import CATALOG
from pytest_storage_invariants.harness.runner import Adapter, run_check

ROOT = Path(__file__).parents[1]
ROUNDS = 5
CHECKS = [id for id, check in CATALOG.items() if "sqlite" in check.engines and id != "memory.flat_under_soak"]
FLOOR = """
import pathlib, sys
from benchmarks.stores import OneSecond
store = OneSecond(pathlib.Path(sys.argv[1]))
store.write("key")
store.close()
"""


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def floor() -> float:
    with tempfile.TemporaryDirectory() as directory:
        return seconds(lambda: subprocess.run([sys.executable, "-c", FLOOR, directory], cwd=ROOT, check=True))


def check(check_id: str, store: str) -> float:
    def run() -> None:
        verdict = run_check(check_id, Adapter(f"benchmarks.stores:{store}", ROOT))
        if verdict.status != "covered":
            sys.exit(f"{check_id} on {store} is {verdict.status}: {verdict.reason}")

    return seconds(run)


def probe(cores: list[int], only: list[str]) -> float:
    command = [sys.executable, "-m", "pytest_storage_invariants", "probe", "benchmarks.stores:OneSecond"]
    command += [f"--only={check_id}" for check_id in only]

    def pin() -> None:
        os.sched_setaffinity(0, cores)

    return seconds(lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True, preexec_fn=pin))


def show(work: str, ratio: float, target: str, met: bool) -> None:
    print(f"{work:<58}{ratio:7.2f}x   target {target:<14}{'met' if met else 'MISSED'}")


def main() -> None:
    for folder in ("pytest_storage_invariants", "tests/specimens", "benchmarks"):
        compileall.compile_dir(ROOT / folder, quiet=1)  # As an installation is.
    floors, short, long = [], {id: [] for id in CHECKS}, {id: [] for id in CHECKS}
    for _ in range(ROUNDS):
        for check_id in CHECKS:  # Interleaved, so that a change in the machine's load reaches all three.
            floors.append(floor())
            short[check_id].append(check(check_id, "OneSecond"))
            long[check_id].append(check(check_id, "OneMinute"))
    base = statistics.median(floors)
    costs = {check_id: statistics.median(times) / base for check_id, times in short.items()}
    print(f"The floor is {base * 1000:.0f} ms. Each check against it:")
    for check_id, cost in sorted(costs.items(), key=lambda item: item[1]):
        print(f"  {check_id:<44}{cost:5.1f}x")
    median, whole = statistics.median(costs.values()), sum(costs.values())
    show("The median check against the floor", median, "at most 5x", median <= 5)
    show(
        f"All {len(CHECKS)} SQLite checks but the soak against the floor", whole, "at most 100x", whole <= 100
    )
    patient = sum(map(statistics.median, long.values())) / (whole * base)
    show("The same with a 60 s busy timeout against 1 s", patient, "at most 2x", patient <= 2)

    cores = sorted(os.sched_getaffinity(0))[:2] if hasattr(os, "sched_getaffinity") else []
    if len(cores) < 2:
        print("probe on two cores against one: not measured, as this needs Linux and two cores")
        return
    for work, only in (("probe", []), ("probe but the soak", CHECKS)):
        gain = statistics.median(probe(cores[:1], only) / probe(cores, only) for _ in range(ROUNDS))
        show(f"{work} on two cores against one", gain, "at least 1.6x", gain >= 1.6)


if __name__ == "__main__":
    main()
