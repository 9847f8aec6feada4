"""Measure what `probe` and the gate cost on any checkout, against plain pytest.

    python -m benchmarks.checkout FOLDER --source NAME --edit PATH:FUNCTION [--python PYTHON] [-- PYTEST_ARGS]

It works on a copy, and runs that project's tests. PYTHON must have the project's needs and this package.
"""

import argparse
import ast
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

OURS = ("-m", "pytest_storage_invariants")
GATE = ("-m", "pytest", "-q", "--invariants")


class Cost(NamedTuple):
    cpu: float
    wall: float
    first_finding: float | None


def measure(command: list[str], root: Path, variables: dict[str, str], log: Path) -> Cost:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    used, began, first_finding = cpu(), time.monotonic(), None
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        log.open("w", buffering=1) as kept,
        subprocess.Popen(command, cwd=root, env=variables, **streams) as process,
    ):
        for line in process.stdout:
            kept.write(line)
            if first_finding is None and line.startswith("Found at "):
                first_finding = time.monotonic() - began
    if process.returncode not in (0, 1):
        sys.exit(f"{shlex.join(command)} exited {process.returncode}. See {log}")
    return Cost(cpu() - used, time.monotonic() - began, first_finding)


def edit(root: Path, site: str) -> None:
    """Add a statement to a function, which moves every line after it."""
    file, _, name = site.rpartition(":")
    text = (root / file).read_text()
    functions = (
        it for it in ast.walk(ast.parse(text)) if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    last = next(it for it in functions if it.name == name.rpartition(".")[2]).body[-1]
    lines = text.splitlines(keepends=True)
    lines.insert(last.lineno - 1, " " * last.col_offset + "pass\n")
    (root / file).write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--source", required=True)
    parser.add_argument("--edit", required=True, help="the function to change for the last run")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("pytest_args", nargs="*")
    options = parser.parse_intermixed_args()
    scratch = Path(tempfile.mkdtemp(prefix="checkout-"))
    ignored = shutil.ignore_patterns(".pytest_cache", ".venv")
    root = shutil.copytree(options.folder, scratch / "copy", symlinks=True, ignore=ignored)
    (scratch / "home").mkdir()
    variables = {
        **os.environ,
        "HOME": str(scratch / "home"),
        "PYTEST_ADDOPTS": shlex.join(options.pytest_args),
    }
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"The copy and the logs are in {scratch}", flush=True)

    def run(name: str, *arguments: str) -> Cost:
        return measure([options.python, *arguments], root, variables, scratch / f"{name}.txt")

    def show(work: str, cost: Cost, target: float) -> None:
        ratios = f"{cost.cpu / plain.cpu:.2f}x the CPU time, {cost.wall / plain.wall:.2f}x the wall time"
        print(f"{work}: {ratios} (target: at most {target:g}x)", flush=True)

    run("bytecode", "-m", "pytest", "--collect-only", "-q")
    plain = run("plain", "-m", "pytest", "-q")
    print(f"plain pytest: {plain.cpu:.0f} s of CPU, {plain.wall:.0f} s in all", flush=True)
    cold = run("probe", *OURS, "probe", "--source", options.source)
    show("probe, nothing cached", cold, 4)
    if cold.first_finding is not None:
        print(f"its first finding: {cold.first_finding:.0f} s (target: at most 30 s)", flush=True)
    run("init", *OURS, "init", "--source", options.source)
    committed = shutil.copytree(root, scratch / "committed", symlinks=True, ignore=ignored)

    def gate(name: str) -> Cost:
        """As in CI: in a new checkout, with only the cache kept from the last run."""
        cache = (root / ".pytest_cache").rename(scratch / "cache")
        shutil.rmtree(root)
        shutil.copytree(committed, root, symlinks=True)
        cache.rename(root / ".pytest_cache")
        return run(name, *GATE)

    gate("first gate")
    show("the gate, nothing changed", gate("gate"), 1.5)
    edit(committed, options.edit)
    show("the gate, one function changed", gate("edited"), 2)


if __name__ == "__main__":
    main()
