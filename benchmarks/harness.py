"""What the checks cost on a light store: python -m benchmarks.harness [PART]... `main` lists the parts.

Every figure is a ratio within this run.
"""

import contextlib
import functools
import os
import statistics
import subprocess
import sys

from pytest_storage_invariants.adapter.run.runner import Adapter, Runner
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS

from .timing import ROOT, compile_sources, floor, seconds, show

ROUNDS = 9
"""With fewer, the median moves by a tenth from one run to the next."""
# These have a target of their own, as a multiple of the floor. Each is run on a store that passes it.
TARGETS = {
    "callers.safe_across_fork": (10, "tests.specimens.sqlite_callers:HasNoConnectionToInherit"),
    "callers.safe_across_processes": (10, "OneSecond"),
    "callers.safe_across_threads": (10, "TakesTurns"),
    "open.spares_unreadable_store": (10, "OneSecond"),
    "reader.sees_latest_writes": (10, "OneSecond"),
    "write.is_atomic": (10, "OneSecond"),
    "write.takes_large_batch": (10, "OneSecond"),
    "write.survives_retry": (10, "OneSecond"),
    "write.takes_repeated_key": (10, "TakesTurns"),
    "storage.shrinks_after_purge": (10, "tests.specimens.sqlite_keys:Vacuums"),
    "power.keeps_acknowledged_writes": (25, "OneSecond"),
    "power.never_corrupts": (25, "OneSecond"),
}
RELEASED = [
    id
    for id, check in ADAPTER_CHECKS.items()
    if "sqlite" in check.engines and id not in TARGETS and "soak" not in id
]
"""The SQLite checks of release 0.1, but for its soak."""
PEAK = """
import resource, sys
from benchmarks.harness import alone
alone("power.keeps_acknowledged_writes", sys.argv[1])
print(max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
"""
LIGHT = "benchmarks/stores.py:OneSecond"


def runner_of(store: str) -> contextlib.closing[Runner]:
    return contextlib.closing(Runner(Adapter(store if ":" in store else f"benchmarks.stores:{store}", ROOT)))


def run(check_id: str, runner: Runner) -> None:
    verdict = runner.run(check_id)
    if verdict.status != "covered":
        sys.exit(f"{check_id} is {verdict.status}: {verdict.reason}")


def alone(check_id: str, store: str) -> None:
    """With the imports and the survey, which the checks of one run share."""
    with runner_of(store) as runner:
        run(check_id, runner)


def released() -> None:
    floors, times, wholes = [], {id: [] for id in RELEASED}, []
    for _ in range(ROUNDS):
        for check_id in RELEASED:  # Interleaved, so that a change in the machine's load reaches both.
            floors.append(floor(LIGHT))
            times[check_id].append(seconds(functools.partial(alone, check_id, "OneSecond")))
        wholes.append(together("OneSecond"))
    base = statistics.median(floors)
    costs = {id: statistics.median(each) / base for id, each in times.items()}
    shares = {id: statistics.median(each[id] for each in wholes) / base for id in RELEASED}
    print(f"The floor is {base * 1000:.0f} ms. Each check against it, alone and in one run of all:")
    for check_id in sorted(costs, key=costs.get):
        print(f"  {check_id:<44}{costs[check_id]:5.1f}x {shares[check_id]:5.1f}x")
    show("The median check in one run of all, against the floor", statistics.median(shares.values()), 3)
    show("The median check alone, against the floor", statistics.median(costs.values()), 3)
    show(f"One run of these {len(RELEASED)} checks, against the floor", sum(shares.values()), 100)


def together(store: str) -> dict[str, float]:
    """Each check's time in one run of them all, with an equal share of the imports and the survey."""
    times = {}

    def run_all() -> None:
        with runner_of(store) as runner:
            times.update({id: seconds(functools.partial(run, id, runner)) for id in RELEASED})

    shared = seconds(run_all) - sum(times.values())
    return {id: each + shared / len(times) for id, each in times.items()}


def each() -> None:
    for check_id, (target, store) in TARGETS.items():
        pairs = [(floor(LIGHT), seconds(functools.partial(alone, check_id, store))) for _ in range(ROUNDS)]
        base, took = map(statistics.median, zip(*pairs, strict=True))
        show(f"{check_id} alone, against the floor", took / base, target)


def batch() -> None:
    """What the store itself needs for the large batch, which no change to the harness can save."""
    work = 'store.write_many([f"key-{n:04}" for n in range(250_001)]); store.keys()'
    pairs = [(floor(LIGHT), floor(LIGHT, work)) for _ in range(ROUNDS)]
    base, took = map(statistics.median, zip(*pairs, strict=True))
    print(f"Writing and listing 250,001 keys with no harness, against the floor: {took / base:.1f}x")


def patient() -> None:
    ratios = [
        sum(together("OneMinute").values()) / sum(together("OneSecond").values()) for _ in range(ROUNDS)
    ]
    show("Those checks with a 60 s busy timeout, against 1 s", statistics.median(ratios), 2)


def cores() -> None:
    def probe(allowed: list[int]) -> float:
        command = [sys.executable, "-m", "pytest_storage_invariants", "probe", "benchmarks.stores:OneSecond"]
        command += [f"--only={check_id}" for check_id in RELEASED]
        pin = functools.partial(os.sched_setaffinity, 0, allowed)
        return seconds(
            lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True, preexec_fn=pin)
        )

    two = sorted(os.sched_getaffinity(0))[:2] if hasattr(os, "sched_getaffinity") else []
    if len(two) < 2:
        print("probe on two cores against one: not measured, as this needs Linux and two cores")
        return
    gain = statistics.median(probe(two[:1]) / probe(two) for _ in range(ROUNDS))
    show("The speed of probe on two cores, against one", gain, at_least=1.6)


def memory() -> None:
    """Memory must follow the bytes written, and not the store's size."""
    small, large = (
        int(subprocess.check_output([sys.executable, "-c", PEAK, store], cwd=ROOT)) / 1024
        for store in ("OneSecond", "HundredMegabytes")
    )
    print(
        f"A power check's largest process: {small:.0f} MB on an empty store, {large:.0f} MB on one of 100 MB"
    )
    show("Its peak memory on 100 MB, against an empty store", large / small, 2)


def main() -> None:
    compile_sources()
    # `memory` comes first: a child's peak starts from that of its parent, which the large batch raises.
    parts = {part.__name__: part for part in (memory, released, each, batch, patient, cores)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
