"""What the ledger costs, against its targets. Run it on Linux or macOS; `gate` measures only the gate.

The gate's overhead is a ratio of the instructions that whole pytest processes execute, as valgrind counts
them, so the machine's load does not affect it. `pip install pytest-verifies` puts that plugin beside ours.

Every other figure compares real processes that take turns within this one run, by the least CPU time (user
and system) that each took in any round.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

TESTS, INVARIANTS, TESTS_PER_FILE = 5_000, 500, 100
GATE_AT_MOST = 1.10
MEGABYTE = 1_000_000

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
OURS = ["-p", "pytest_storage_invariants.plugin"]
REPORT = [sys.executable, "-m", "pytest_storage_invariants", "report", "run.out"]
ENVIRONMENT = {
    **os.environ,
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONHASHSEED": "0",
}

Name = TypeVar("Name")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(folder: Path, command: list[str]) -> Cost:
    process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, peak / MEGABYTE)


def instructions_of(folder: Path, command: list[str]) -> int:
    """Of the second of two runs. The first leaves the bytecode and the committed files that a project has."""
    cost_of(folder, command)
    counts = folder.with_suffix(".counts")
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"]
    cost_of(folder, [*counter, f"--log-file={counts}.log", *command])
    return int(counts.read_text().rpartition("summary:")[2])


def take_turns(runs: Mapping[Name, tuple[Path, list[str]]], rounds: int) -> dict[Name, Cost]:
    costs: dict[Name, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, (folder, command) in runs.items():
            costs[name].append(cost_of(folder, command))
    return {name: min(found) for name, found in costs.items()}


def show(work: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"{work:<58} {figure:<32} {target}{'' if met else '  MISSED'}", flush=True)


def show_ratio(work: str, cost: Cost, base: Cost, at_most: float) -> None:
    ratio = cost.seconds / base.seconds
    figure = f"{ratio:.2f}x ({cost.seconds:.2f} s / {base.seconds:.2f} s)"
    show(work, figure, f"at most {at_most:.2f}x", ratio <= at_most)


def write_registry(folder: Path, invariants: int, subjects: int = 1, patterns: bool = False) -> None:
    folder.mkdir(parents=True)
    lines = ["version: 1", "subjects:", *(f"  s{n}: {{}}" for n in range(subjects)), "invariants:"]
    for n in range(invariants):
        lines += [f"  family{n % 20}.i{n}:", f"    claim: Invariant number {n} holds."]
        if patterns:
            lines.append(f'    proven_by: {{s0: "*.test_i{n}_s0"}}')
    (folder / "invariants.yaml").write_text("\n".join(lines))


def write_tests(folder: Path, decorator: str) -> None:
    (folder / "pytest.ini").write_text("[pytest]\nmarkers = invariant\n")
    for first in range(0, TESTS, TESTS_PER_FILE):
        tests = [
            f"@pytest.mark.{decorator}('family{n % 20}.i{n % INVARIANTS}')\ndef test_{n}(): pass\n"
            for n in range(first, first + TESTS_PER_FILE)
        ]
        (folder / f"test_{first}.py").write_text("import pytest\n" + "".join(tests))


def under_pytest(scratch: Path) -> None:
    work = f"{TESTS:,} tests over {INVARIANTS} invariants"
    if not shutil.which("valgrind"):
        show(work, "not measured: install valgrind")
        return
    ours, peer = scratch / "ours", scratch / "peer"
    write_registry(ours, INVARIANTS)
    write_tests(ours, "invariant")
    runs = {
        "off": (ours, PYTEST),
        "no flag": (ours, [*PYTEST, *OURS]),
        "--invariants": (ours, [*PYTEST, *OURS, "--invariants"]),
    }
    if find_spec("pytest_verifies"):
        peer.mkdir()
        write_tests(peer, "verifies")
        baseline = [{"id": f"family{n % 20}.i{n}", "text": "It holds."} for n in range(INVARIANTS)]
        (peer / "baseline.json").write_text(json.dumps({"requirements": baseline}))
        flags = ["--verifies-baseline=baseline.json", "--verifies-fail-under=100", "--verifies-md=page.md"]
        runs["pytest-verifies"] = (peer, [*PYTEST, "-p", "pytest_verifies.plugin", *flags])
    base = instructions_of(*runs.pop("off"))
    for name, (folder, command) in runs.items():
        count = instructions_of(folder, command)
        figure = f"{count / base:.3f}x ({count / 1e9:.2f} G / {base / 1e9:.2f} G)"
        target = f"at most {GATE_AT_MOST:.2f}x" if name == "--invariants" else ""
        show(f"{work}, {name} / off", figure, target, not target or count / base <= GATE_AT_MOST)


def case_xml(name: str, claim: str) -> str:
    output = f"<system-out>flushing 3 rows\n{claim and f'COVERS {claim}'}\nflushed</system-out>"
    return (
        f'<testcase classname="org.example.sink.FlushTest" name="{name}" time="0.012">{output}</testcase>\n'
    )


def go_events(name: str, claim: str) -> str:
    logged = f"COVERS {claim}" if claim else "flushed 3 rows"
    lines = [f"=== RUN   {name}", f"    sink_test.go:8: {logged}", f"--- PASS: {name} (0.01s)"]
    common = {"Time": "2026-01-01T00:00:00.123456789Z", "Package": "example.org/sink", "Test": name}
    events = [
        {"Action": "run"},
        *({"Action": "output", "Output": f"{line}\n"} for line in lines),
        {"Action": "pass"},
    ]
    return "".join(f"{json.dumps(common | event, separators=(',', ':'))}\n" for event in events)


class Format(NamedTuple):
    name: str
    start: str
    test: Callable[[str, str], str]
    end: str


FORMATS = [
    Format("JUnit", "<testsuite>", case_xml, "</testsuite>"),
    Format("Go's JSON", "", go_events, '{"Action":"pass","Package":"example.org/sink"}\n'),
]


def many_cells(scratch: Path) -> None:
    runs = {}
    for cells in (1_000, 10_000):
        folder, invariants = scratch / f"{cells} cells", cells // 10
        write_registry(folder, invariants, subjects=10, patterns=True)
        cases = [
            case_xml(f"test_i{n}_s{s}", f"family{n % 20}.i{n}@s{s}")
            for n in range(invariants)
            for s in range(10)
        ]
        (folder / "run.out").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
        runs[cells] = (folder, [*REPORT, "--report=run.json", "--report=run.md"])
    costs = take_turns(runs, rounds=3)
    show_ratio("report, 10,000 / 1,000 cells", costs[10_000], costs[1_000], 12)


def large_reports(scratch: Path, form: Format, one_claim_in: int) -> None:
    runs = {}
    for megabytes in (10, 100):
        folder = scratch / f"{megabytes} MB of {form.name}, 1 in {one_claim_in}"
        write_registry(folder, 100)
        with (folder / "run.out").open("w") as file:
            size, n = file.write(form.start), 0
            while size < megabytes * MEGABYTE:
                cell, rest = divmod(n, one_claim_in)
                size += file.write(
                    form.test(f"test_{n}", "" if rest else f"family{cell % 20}.i{cell % 100}@s0")
                )
                n += 1
            file.write(form.end)
        runs[megabytes] = (folder, REPORT)
    costs = take_turns(runs, rounds=2)
    claiming = f"1 test in {one_claim_in} claims" if one_claim_in > 1 else "every test claims"
    show_ratio(f"report, 100 / 10 MB of {form.name}, {claiming}", costs[100], costs[10], 12)
    peak = costs[100].megabytes
    show(f"  peak memory for 100 MB, {n:,} tests", f"{peak:.0f} MB", "under 150 MB", peak < 150)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        under_pytest(scratch)
        if sys.argv[1:] == ["gate"]:
            return
        many_cells(scratch)
        for form in FORMATS:
            large_reports(scratch, form, one_claim_in=10)
            large_reports(scratch, form, one_claim_in=1)


if __name__ == "__main__":
    main()
