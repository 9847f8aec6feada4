"""Whether verdicts ever vary: python -m benchmarks.repeatability {incidents,programs,recipes,shortcuts}..."""

import argparse
import collections
import contextlib
import dataclasses
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_storage_invariants.harness.catalog import CATALOG
from pytest_storage_invariants.harness.probing import probe
from pytest_storage_invariants.harness.runner import Adapter, run_check
from tests.examples.incidents import INCIDENTS
from tests.examples.recipes import FINDINGS, RECIPES
from tests.programs.matrix import matrix
from tests.specimens import Expectation, expectations

ROOT = Path(__file__).parents[1]
CORES = os.cpu_count() or 1
UNHURRIED_TIMEOUT = 600.0


@contextlib.contextmanager
def every_core_busy() -> Iterator[None]:
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(CORES)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def incidents(times: int = 100) -> Iterator[tuple[str, bool]]:
    """Each incident's bug and each fixed application, on a busy machine."""
    with tempfile.TemporaryDirectory() as folder, every_core_busy(), ThreadPoolExecutor(CORES) as pool:
        for name, incident in INCIDENTS.items():
            for target, wanted in (
                (incident.relived(Path(folder)), "failing"),
                (incident.fixed(), "covered"),
            ):
                verdicts = pool.map(run_check, [incident.check] * times, [target] * times)
                counts = collections.Counter(verdict.status for verdict in verdicts)
                yield f"{name}: wanted {wanted}, got {dict(counts)}", counts[wanted] == times


def programs(times: int = 20) -> Iterator[tuple[str, bool]]:
    """A correct and a broken program for each check that fits, as a server and as a command. Takes hours."""

    def status(expected: Expectation) -> str:
        adapter = Adapter(expected.adapter, ROOT)
        return run_check(expected.check, adapter, settings=dict(expected.settings)).status

    with every_core_busy(), ThreadPoolExecutor(CORES) as pool:
        for expected in matrix():
            counts = collections.Counter(pool.map(status, [expected] * times))
            yield (
                f"{expected}: wanted {expected.status}, got {dict(counts)}",
                counts[expected.status] == times,
            )


def recipes(times: int = 10) -> Iterator[tuple[str, bool]]:
    """The checks that the recipes' findings speak of, through `probe`, on each real library."""
    checks = [id for id, check in CATALOG.items() if not (check.optional or id.startswith("power."))]
    for adapter in FINDINGS:
        runs = [probe(Adapter(adapter, RECIPES), checks, lambda _: None).verdicts for _ in range(times)]
        varied = [id for id in checks if len({run[id].status for run in runs}) > 1]
        red = {run[id].reason for id in varied for run in runs if run[id].status != "covered"}
        counts = collections.Counter(verdict.status for verdict in runs[0].values())
        failing = {id for id, verdict in runs[0].items() if verdict.status == "failing"}
        unexpected = sorted(failing ^ (set(FINDINGS[adapter]) & set(checks)))
        line = (
            f"{adapter}, {times} runs: {dict(counts)}; varied: {varied} {red or ''}; unexpected: {unexpected}"
        )
        yield line, not (varied or unexpected)


def shortcuts() -> Iterator[tuple[str, bool]]:
    """Every specimen with and without the speed-ups. Unhurried, some wait out a minute several times."""

    def both_ways(expected: Expectation) -> tuple[str, str]:
        quick = Adapter(expected.adapter, ROOT, expected.timeout)
        slow = dataclasses.replace(quick, shortcuts=False, timeout=expected.timeout or UNHURRIED_TIMEOUT)
        settings = dict(expected.settings)
        return tuple(run_check(expected.check, each, settings=settings).status for each in (quick, slow))

    specimens = expectations()
    with ThreadPoolExecutor(2 * CORES) as pool:
        pairs = dict(zip(map(str, specimens), pool.map(both_ways, specimens), strict=True))
    differing = {name: pair for name, pair in pairs.items() if len(set(pair)) > 1}
    yield (
        f"{len(pairs)} specimen verdicts with and without the speed-ups; differing: {differing}",
        not differing,
    )


def main() -> int:
    experiments = {each.__name__: each for each in (incidents, programs, recipes, shortcuts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="+", choices=experiments)
    steady = True
    for name in parser.parse_args().experiment:
        for line, as_wanted in experiments[name]():
            print(f"{'ok' if as_wanted else 'VARIED'}  {line}", flush=True)
            steady &= as_wanted
    return int(not steady)


if __name__ == "__main__":
    sys.exit(main())
