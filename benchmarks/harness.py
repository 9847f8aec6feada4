"""What the checks cost, as ratios within this run: python -m benchmarks.harness [core] [each] [memory]"""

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
# These have a target of their own, as a multiple of the floor. Each is run on a store that passes it.
TARGETS = {
    "callers.safe_across_fork": (10, "tests.specimens.sqlite_callers:HasNoConnectionToInherit"),
    "callers.safe_across_processes": (10, "OneSecond"),
    "callers.safe_across_threads": (10, "TakesTurns"),
    "open.spares_unreadable_store": (10, "OneSecond"),
    "reader.sees_latest_writes": (10, "OneSecond"),
    "write.is_atomic": (10, "OneSecond"),
    "write.takes_large_batch": (10, "OneSecond"),
    "power.keeps_acknowledged_writes": (25, "OneSecond"),
    "power.never_corrupts": (25, "OneSecond"),
}
CHECKS = [
    id
    for id, check in CATALOG.items()
    if "sqlite" in check.engines and id not in TARGETS and "soak" not in id
]
PEAK = """
import resource, sys
from benchmarks.harness import check
check("power.keeps_acknowledged_writes", sys.argv[1])
print(max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
"""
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
        verdict = run_check(check_id, Adapter(store if ":" in store else f"benchmarks.stores:{store}", ROOT))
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


def each() -> None:
    for check_id, (target, store) in TARGETS.items():
        floors, times = zip(*((floor(), check(check_id, store)) for _ in range(ROUNDS)), strict=True)
        cost = statistics.median(times) / statistics.median(floors)
        show(f"{check_id} against the floor", cost, f"at most {target}x", cost <= target)


def memory() -> None:
    """Memory must follow the bytes written, and not the store's size."""
    small, large = (
        int(subprocess.check_output([sys.executable, "-c", PEAK, store], cwd=ROOT)) / 1024
        for store in ("OneSecond", "HundredMegabytes")
    )
    print(
        f"A power check's largest process: {small:.0f} MB on an empty store, {large:.0f} MB on one of 100 MB"
    )
    show("Its peak memory on 100 MB against an empty store", large / small, "at most 2x", large <= 2 * small)


def core() -> None:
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
    show(f"These {len(CHECKS)} checks together against the floor", whole, "at most 100x", whole <= 100)
    patient = sum(map(statistics.median, long.values())) / (whole * base)
    show("The same with a 60 s busy timeout against 1 s", patient, "at most 2x", patient <= 2)

    cores = sorted(os.sched_getaffinity(0))[:2] if hasattr(os, "sched_getaffinity") else []
    if len(cores) < 2:
        print("probe on two cores against one: not measured, as this needs Linux and two cores")
        return
    for work, only in (("probe with the soak", [*CHECKS, "memory.flat_under_soak"]), ("probe", CHECKS)):
        gain = statistics.median(probe(cores[:1], only) / probe(cores, only) for _ in range(ROUNDS))
        show(f"{work} on two cores against one", gain, "at least 1.6x", gain >= 1.6)


def main() -> None:
    for folder in ("pytest_storage_invariants", "tests/specimens", "benchmarks"):
        compileall.compile_dir(ROOT / folder, quiet=1)  # As an installation is.
    parts = {part.__name__: part for part in (core, each, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
