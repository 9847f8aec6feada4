"""Whether verdicts ever vary: python -m benchmarks.repeatability EXPERIMENT... [--times N] [--only PATTERN]

Two checks run at once for each core, so that each competes with the others. The last line of an experiment
says how busy that kept the cores.
"""

import argparse
import collections
import contextlib
import dataclasses
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from pytest_storage_invariants.adapter.run.probing import probe
from pytest_storage_invariants.adapter.run.runner import Adapter, Runner
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS, SOURCE_CHECKS
from pytest_storage_invariants.core.verdict import Verdict
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.system.process.outside import cores
from tests.examples.incidents import INCIDENTS
from tests.examples.recipes import FINDINGS, RECIPES
from tests.programs.matrix import matrix
from tests.specimens import Expectation, expectations

ROOT = Path(__file__).parents[1]
AT_ONCE = 2 * cores()
PER_SURVEY = 10
"""So many runs of a check share one import and survey, as the checks of a real run do."""
UNHURRIED_TIMEOUT = 600.0

Lines = Iterator[tuple[str, bool]]
"""What to print, and whether it is as wanted."""


class Trial(NamedTuple):
    name: str
    check: str
    adapter: Adapter
    wanted: str
    settings: Mapping[str, float] | None = None

    def run(self, times: int) -> list[Verdict]:
        with contextlib.closing(Runner(self.adapter)) as runner:
            return [runner.run(self.check, self.settings) for _ in range(times)]


def trial_of(expected: Expectation) -> Trial:
    adapter = Adapter(expected.adapter, ROOT, expected.timeout)
    return Trial(str(expected), expected.check, adapter, expected.status, dict(expected.settings))


def repeated(trials: Iterable[Trial], times: int, only: str) -> Lines:
    with ProcessPoolExecutor(AT_ONCE) as pool:
        shares = [min(PER_SURVEY, times - done) for done in range(0, times, PER_SURVEY)]
        runs = [
            (each, [pool.submit(each.run, n) for n in shares])
            for each in trials
            if re.search(only, each.name)
        ]
        for trial, futures in runs:
            verdicts = [verdict for future in futures for verdict in future.result()]
            counts = dict(collections.Counter(verdict.status for verdict in verdicts))
            wrong = {verdict.reason for verdict in verdicts if verdict.status != trial.wanted}
            yield f"{trial.name}: wanted {trial.wanted}, got {counts} {wrong or ''}", not wrong


def incidents(times: int, only: str) -> Lines:
    """Each incident's bug and each fixed application."""
    with tempfile.TemporaryDirectory() as folder:
        trials = [
            Trial(name, incident.check, adapter, wanted)
            for name, incident in INCIDENTS.items()
            for adapter, wanted in (
                (incident.relived(Path(folder)), "failing"),
                (incident.fixed(), "covered"),
            )
        ]
        yield from repeated(trials, times or 100, only)


def checks(times: int, only: str) -> Lines:
    """For each check and engine, the first correct specimen and the first broken one."""
    firsts = {(each.check, each.engine, each.status): each for each in reversed(expectations())}
    chosen = [each for _, each in sorted(firsts.items()) if each.status in ("covered", "failing")]
    return repeated(map(trial_of, chosen), times or 10, only)


def programs(times: int, only: str) -> Lines:
    """A correct and a broken program for each check that fits, as a server and as a command."""
    return repeated(map(trial_of, matrix(("ForkedServer", "ForkedCommand"))), times or 20, only)


def interpreters(times: int, only: str) -> Lines:
    """The same programs, each of whose processes starts a new Python. That takes several times as long."""
    return repeated(map(trial_of, matrix()), times or 1, only)


def probed(adapter: str) -> dict[str, Verdict]:
    ids = [id for id, check in ADAPTER_CHECKS.items() if not (check.optional or id.startswith("power."))]
    return probe(Adapter(adapter, RECIPES), ids, lambda _: None).verdicts


def recipes(times: int, only: str) -> Lines:
    """The checks that the recipes' findings speak of, through `probe`, on each real library."""
    with ProcessPoolExecutor(AT_ONCE // cores()) as pool:
        started = {
            each: pool.map(probed, [each] * (times or 10)) for each in FINDINGS if re.search(only, each)
        }
        for adapter, results in started.items():
            runs = list(results)
            varied = [id for id in runs[0] if len({run[id].status for run in runs}) > 1]
            red = {run[id].reason for id in varied for run in runs if run[id].status != "covered"}
            counts = dict(collections.Counter(verdict.status for verdict in runs[0].values()))
            failing = {id for id, verdict in runs[0].items() if verdict.status == "failing"}
            unexpected = sorted(failing ^ (set(FINDINGS[adapter]) & set(runs[0])))
            line = f"{adapter}, {len(runs)} runs: {counts}; varied: {varied} {red or ''}"
            yield f"{line}; unexpected: {unexpected}", not (varied or unexpected)


def shortcuts(times: int, only: str) -> Lines:
    """Every specimen without the speed-ups. The tests hold it to the same verdict with them."""

    def unhurried(trial: Trial) -> Trial:
        timeout = trial.adapter.timeout or UNHURRIED_TIMEOUT  # Some wait out a minute several times.
        return trial._replace(adapter=dataclasses.replace(trial.adapter, shortcuts=False, timeout=timeout))

    return repeated((unhurried(trial_of(each)) for each in expectations()), times or 1, only)


def site_statuses(project: str, shortcuts: bool = True) -> dict[tuple[str, str], str]:
    source = Source((), ROOT / "tests/suite" / project, timeout=2, shortcuts=shortcuts)
    found = find_and_try_sites(source, SOURCE_CHECKS, lambda _: None)
    return {(check, site.site): site.status for check, sites in found.items() for site in sites}


def sources(times: int, only: str) -> Lines:
    """Every site of the projects that the tests probe, with the speed-ups and once without."""
    with ProcessPoolExecutor(AT_ONCE // cores()) as pool:
        for project in (each for each in ("shop", "handlers", "twins") if re.search(only, each)):
            runs = list(pool.map(site_statuses, [project] * (times or 100)))
            slow = site_statuses(project, shortcuts=False)
            for name, others in ((f"{len(runs)} runs", runs), ("without the speed-ups", [slow])):
                varied = {key for run in others for key, _ in run.items() ^ runs[0].items()}
                yield f"{project}, {len(runs[0])} verdicts, {name}: varied: {sorted(varied)}", not varied


def main() -> int:
    experiments = {
        each.__name__: each
        for each in (incidents, checks, programs, interpreters, recipes, shortcuts, sources)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="+", choices=experiments)
    parser.add_argument("--times", type=int, default=0, help="how often to repeat each verdict")
    parser.add_argument("--only", default="", help="only the rows whose name matches this pattern")
    options, steady = parser.parse_args(), True
    for name in options.experiment:
        psutil.cpu_percent()
        outcomes = []
        for line, as_wanted in experiments[name](options.times, options.only):
            print(f"{'ok' if as_wanted else 'VARIED'}  {line}", flush=True)
            outcomes.append(as_wanted)
        busy = psutil.cpu_percent()
        print(f"{name}: {sum(outcomes)} of {len(outcomes)} as wanted, with the cores {busy:.0f}% busy")
        steady &= all(outcomes)
    return int(not steady)


if __name__ == "__main__":
    sys.exit(main())
