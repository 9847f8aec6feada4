"""What all the default checks cost on applications: python -m benchmarks.applications [NAME]..."""

import argparse
import json
import statistics
import tempfile
from importlib.util import find_spec
from pathlib import Path

from .timing import ROOT, compile_sources, floor, python, seconds, show

APPLICATIONS = {
    "light": ("benchmarks/stores.py:OneSecond", "sqlite3"),
    "heavy": ("benchmarks/adapters/heavy_store.py:Heavy", "sqlite3"),
    "sqlalchemy": ("examples/recipes/sqlalchemy_store.py:Tuned", "sqlalchemy"),
    "django": ("examples/recipes/django_store.py:Tuned", "django"),
    "duckdb": ("examples/recipes/duckdb_store.py:Tuned", "duckdb"),
    "optuna": ("benchmarks/adapters/optuna_studies.py:Studies", "optuna"),
    "llm": ("benchmarks/adapters/llm_logs.py:Logs", "llm"),
}
"""Each one's adapter, and the package that it needs."""
PROBE_AT_MOST, PYTEST_AT_MOST = 15, 20
"""The targets for the heavy store."""


def probe(adapter: str) -> tuple[float, dict[str, str]]:
    """Its time, and the status of each check that fits."""
    runs = []
    took = seconds(lambda: runs.append(python("-m", "pytest_storage_invariants", "probe", adapter, "--json")))
    statuses = {id: verdict["status"] for id, verdict in json.loads(runs[0].stdout).items()}
    return took, {id: status for id, status in statuses.items() if status != "not_applicable"}


def under_pytest(adapter: str, check_ids: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        subjects = {"store": {"adapter": f"{ROOT}/{adapter}"}}
        registry = {"version": 1, "subjects": subjects, "invariants": dict.fromkeys(check_ids)}
        Path(folder, "invariants.yaml").write_text(json.dumps(registry))
        plugins = ["-p", "pytest_storage_invariants.plugin", "-p", "xdist.plugin"]
        command = ["-m", "pytest", *plugins, "--invariants", "-n", "2"]
        return seconds(lambda: python(*command, cwd=Path(folder)).check_returncode())


def measure(name: str, rounds: int) -> None:
    adapter, package = APPLICATIONS[name]
    if not find_spec(package):
        print(f"{name}: not measured, as {package} is not installed")
        return
    floors, probes, pytests = [floor(adapter)], [], []
    for _ in range(rounds):
        took, statuses = probe(adapter)
        probes.append(took)
        floors.append(floor(adapter))
        if name == "heavy":
            pytests.append(under_pytest(adapter, list(statuses)))
        floors.append(floor(adapter))
    base, took = statistics.median(floors), statistics.median(probes)
    counts = {status: list(statuses.values()).count(status) for status in sorted(set(statuses.values()))}
    print(f"{name}: the floor is {base:.2f} s, and probe takes {took:.1f} s, or {took / base:.0f}x: {counts}")
    if pytests:
        show("  probe against the floor", took / base, PROBE_AT_MOST)
        show(
            "  pytest --invariants -n 2 against the floor", statistics.median(pytests) / base, PYTEST_AT_MOST
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(APPLICATIONS)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    compile_sources()
    for name in options.names or APPLICATIONS:
        measure(name, options.rounds)


if __name__ == "__main__":
    main()
