"""Time `probe` against plain pytest on the whole test suites of published packages.

    python -m benchmarks.packages [--limit SECONDS] [NAME ...] [-- PROBE_FLAGS]

This downloads and runs other people's code. Everything is kept in build/packages, or in $PACKAGES_FOLDER:
the probe's JSON as NAME.json, and the rest of each run's output in logs/.
"""

import argparse
import collections
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .package_list import PACKAGES

FOLDER = Path(os.environ.get("PACKAGES_FOLDER") or Path(__file__).parents[1] / "build" / "packages").resolve()
SECONDS_TO_EXIT = 10
"""How long a command has, after SIGTERM, to end its own child processes."""


class Run(NamedTuple):
    seconds: float
    exit_status: int
    megabytes: float
    """The peak resident memory of its largest process, not the sum over its processes."""


class NotMeasured(Exception):
    pass


def pip(command: str, *arguments: str | Path) -> None:
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", command, *quiet, "--no-deps", *arguments], check=True)


def empty_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def unpack(name: str) -> Path:
    """A new copy each time, so that no run finds the databases, bytecode or cache of an earlier one."""
    version = PACKAGES[name].version
    pattern = f"{name.replace('-', '[-_]')}-{version}.tar.gz"
    if not any((FOLDER / "sdists").glob(pattern)):
        pip("download", "--no-binary", name, "--dest", FOLDER / "sdists", f"{name}=={version}")
    archive = next((FOLDER / "sdists").glob(pattern))
    root = empty_folder(FOLDER / archive.name.removesuffix(".tar.gz"))
    with tarfile.open(archive) as files:
        files.extractall(FOLDER, filter="data")
    # Without a file of its own, pytest would climb to this project's settings.
    (FOLDER / "pytest.ini").write_text("[pytest]\n")
    shutil.rmtree(FOLDER / ".pytest_cache", ignore_errors=True)
    return root


def install_needs(name: str) -> Path:
    """Install again whenever the pins change. pytest loads the plugins that it finds on PYTHONPATH."""
    needs = PACKAGES[name].needs
    folder = FOLDER / "needs" / name
    installed = folder / "pins.txt"
    if not installed.exists() or installed.read_text() != needs:
        empty_folder(folder)
        if needs:
            pip("install", "--target", folder, *needs.split())
        installed.write_text(needs)
    return folder


def environment(name: str, root: Path) -> dict[str, str]:
    paths = [root, install_needs(name)]
    paths += [Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    home = empty_folder(FOLDER / "homes" / name)
    return {**os.environ, "HOME": str(home), "PYTHONPATH": os.pathsep.join(map(str, paths))}


def wait(process: subprocess.Popen, seconds: float) -> float | None:
    """Return its peak memory in megabytes, which `Popen.wait` discards, or None if it is still running."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if pid:
            process.returncode = os.waitstatus_to_exitcode(status)
            return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        time.sleep(0.01)
    return None


def stop(process: subprocess.Popen) -> None:
    os.killpg(process.pid, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(SECONDS_TO_EXIT)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(
    name: str, arguments: Sequence[str], limit: float, log: Path, output: Path | None = None
) -> Run | None:
    """Time `python -m ARGUMENTS` in a new copy of the package. Return None if it is stopped at the limit."""
    root = unpack(name)
    return timed(arguments, root, environment(name, root), limit, log, output)


def timed(
    arguments: Sequence[str],
    root: Path,
    variables: dict[str, str],
    limit: float,
    log: Path,
    output: Path | None = None,
) -> Run | None:
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as stderr, output.open("w") if output else contextlib.nullcontext(stderr) as stdout:
        began = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=root,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            megabytes = wait(process, limit)
        finally:
            if process.returncode is None:
                stop(process)
    return None if megabytes is None else Run(time.monotonic() - began, process.returncode, megabytes)


def measure_plain(name: str, limit: float) -> Run:
    log = FOLDER / "logs" / f"{name}.plain.txt"
    plain = run(name, ["pytest", *PACKAGES[name].pytest_args], limit, log)
    if plain is None:
        raise NotMeasured(f"plain pytest was stopped at {limit:g} s. See {log}")
    summaries = re.findall(r"^.*\d+ passed.* in [\d.]+s", log.read_text(errors="replace"), re.MULTILINE)
    if plain.exit_status not in (0, 1) or not summaries:
        raise NotMeasured(f"plain pytest did not run the suite (exit status {plain.exit_status}). See {log}")
    outcomes = re.findall(r"(\d+) (passed|failed|skipped|xfailed|xpassed|errors?)", summaries[-1])
    total = sum(int(count) for count, _ in outcomes)
    print(f"  tests  {total}: {', '.join(map(' '.join, outcomes))}")
    print(f"  plain  {plain.seconds:.1f} s, {plain.megabytes:.0f} MB")
    return plain


def probe_command(name: str, flags: Sequence[str]) -> list[str]:
    package = PACKAGES[name]
    own = ["--source", package.source, "--json", *flags]
    return ["pytest_storage_invariants", "probe", *own, "--", *package.pytest_args]


def measure_probe(name: str, flags: Sequence[str], limit: float, plain: Run) -> dict[str, dict]:
    """Return the probe's JSON."""
    package = PACKAGES[name]
    log, output = FOLDER / "logs" / f"{name}.probe.txt", FOLDER / f"{name}.json"
    probe = run(name, probe_command(name, flags), limit, log, output)
    target = f" (target: at most {package.target:g}x)" if package.target else ""
    if probe is None:
        raise NotMeasured(f"probe was stopped at {limit:g} s, so over {limit / plain.seconds:.1f}x{target}")
    try:
        checks = json.loads(output.read_text())
    except ValueError:
        raise NotMeasured(f"probe printed no JSON (exit status {probe.exit_status}). See {log}") from None
    print(f"  probe  {probe.seconds:.1f} s, {probe.megabytes:.0f} MB")
    print(f"  ratio  {probe.seconds / plain.seconds:.1f}x{target}")
    return checks


def print_sites(checks: dict[str, dict]) -> None:
    """A site counts as tried if at least one check judged it."""
    statuses = collections.defaultdict(set)
    findings = []
    for check_id, check in checks.items():
        for each in check["sites"]:
            statuses[each["site"]].add(each["status"])
            if each["status"] == "failing":
                findings.append((each["site"], check_id, each["reason"]))
    untried = sum(each == {"untried"} for each in statuses.values())
    failing = sum("failing" in each for each in statuses.values())
    print(f"  sites  {len(statuses) - untried} tried, {untried} untried, {failing} failing")
    for site, check_id, reason in sorted(findings):
        print(f"  failing {site} {check_id}\n      {reason}")


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.packages",
        description=__doc__.splitlines()[0],
        epilog="Arguments after -- go to probe.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(PACKAGES)}")
    text = "stop a run that takes longer (default: %(default)s)"
    parser.add_argument("--limit", type=float, default=600, metavar="SECONDS", help=text)
    dashes = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:dashes])
    options.probe_flags = words[dashes + 1 :]
    if unknown := set(options.names) - set(PACKAGES):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(PACKAGES)}.")
    return options


def main(words: list[str]) -> None:
    options = parse(words)
    sys.stdout.reconfigure(line_buffering=True)
    # A suite runs in its own process group, so it must be stopped on SIGTERM as it is on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    unmeasured = []
    for name in options.names or PACKAGES:
        print(f"{name} {PACKAGES[name].version} ({PACKAGES[name].kind})")
        try:
            plain = measure_plain(name, options.limit)
            checks = measure_probe(name, options.probe_flags, options.limit, plain)
            print_sites(checks)
        except NotMeasured as error:
            print(f"  {error}")
            unmeasured.append(name)
        print()
    if unmeasured:
        sys.exit(f"Not measured: {', '.join(unmeasured)}")


if __name__ == "__main__":
    main(sys.argv[1:])
