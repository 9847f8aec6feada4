"""Try published packages' sites with their own tests: python -m benchmarks.packages [NAME ...]

This downloads and runs other people's code. Everything is kept in build/packages.
"""

import collections
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from pytest_storage_invariants.harness.suite.checks import SOURCE_CHECKS
from pytest_storage_invariants.harness.suite.runner import Source, find_and_try_sites
from pytest_storage_invariants.verdict import SiteVerdict

FOLDER = Path(__file__).parents[1] / "build" / "packages"


class Package(NamedTuple):
    version: str
    source: str
    pytest_args: tuple[str, ...]
    needs: tuple[str, ...] = ()
    """Everything that its tests import and that this project's `dev` extra lacks."""


DELETES = ("-k", "test_delete_node")
QUICK_QUEUE_TESTS = "not (1000 or multi or random)"
DATEUTIL = ("python-dateutil==2.9.0.post0", "six==1.17.0")
SQLITE_UTILS_3 = ("sqlite-utils==3.38", *DATEUTIL)
NO_ADDOPTS = ("-o", "addopts=")
PACKAGES = {
    "sqlitedict": Package("2.1.0", "sqlitedict.py", ("tests",)),
    "django-solo": Package("2.5.1", "solo", ("solo/tests/tests.py", "--ds=solo.tests.settings")),
    "django-treebeard": Package(
        "4.7.1", "treebeard", ("treebeard/tests/test_treebeard.py", "--ds=treebeard.tests.settings", *DELETES)
    ),
    "persist-queue": Package(
        "1.1.0",
        "persistqueue",
        ("persistqueue/tests/test_pdict.py", "persistqueue/tests/test_sqlqueue.py", "-k", QUICK_QUEUE_TESTS),
        ("cbor2==5.6.5", "msgpack==1.1.0"),
    ),
    "sqlite-migrate": Package("0.1b0", "sqlite_migrate", ("tests/test_sqlite_migrate.py",), SQLITE_UTILS_3),
    "duckdb-engine": Package(
        "0.17.0",
        "duckdb_engine",
        (
            "duckdb_engine/tests/test_basic.py",
            "-m",
            "not remote_data",
            "-k",
            "not simple_string",
            *NO_ADDOPTS,
        ),
        ("fsspec==2025.9.0", "sqlalchemy==2.0.43"),
    ),
    "sqlite-utils": Package(
        "3.38",
        "sqlite_utils",
        tuple(f"tests/test_{each}.py" for each in ("delete", "duplicate", "enable_counts", "extract")),
        DATEUTIL,
    ),
    "diskcache": Package(
        "5.6.3", "diskcache", ("tests/test_index.py", "-k", "getsetdel or popitem", *NO_ADDOPTS)
    ),
}


def pip(command: str, *arguments: str | Path) -> None:
    quiet = ["--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", command, *quiet, "--no-deps", *arguments], check=True)


def unpack(name: str, version: str) -> Path:
    """A new copy each time, since a database left by an earlier run would not be disturbed."""
    pattern = f"{name.replace('-', '[-_]')}-{version}.tar.gz"
    if not any((FOLDER / "sdists").glob(pattern)):
        pip("download", "--no-binary", name, "--dest", FOLDER / "sdists", f"{name}=={version}")
    archive = next((FOLDER / "sdists").glob(pattern))
    root = FOLDER / archive.name.removesuffix(".tar.gz")
    shutil.rmtree(root, ignore_errors=True)
    with tarfile.open(archive) as files:
        files.extractall(FOLDER, filter="data")
    # Without a file of its own, pytest would climb to this project's settings.
    (FOLDER / "pytest.ini").write_text("[pytest]\n")
    return root


def install(name: str, needs: tuple[str, ...]) -> Path:
    target = FOLDER / "needs" / name
    if needs and not target.exists():
        pip("install", "--no-compile", "--target", target, *needs)
    return target


def probe(name: str) -> dict[str, tuple[SiteVerdict, ...]]:
    package = PACKAGES[name]
    root = unpack(name, package.version)
    paths = [root, root / "src", install(name, package.needs)]
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(map(str, paths))):
        source = Source((package.source,), root, package.pytest_args)
        return find_and_try_sites(source, list(SOURCE_CHECKS), lambda line: print(line, file=sys.stderr))


def show(name: str, results: dict[str, tuple[SiteVerdict, ...]], seconds: float) -> None:
    statuses = collections.defaultdict(list)
    for check_id, verdicts in results.items():
        for each in verdicts:
            statuses[each.site].append(each.status)
            if each.status != "covered":
                print(f"{each.status} {check_id} {each.site} ({each.where})\n    {each.reason}")
                print(f"    {each.test}")
    untried = sum(set(each) == {"untried"} for each in statuses.values())
    failing = sum("failing" in each for each in statuses.values())
    findings = sum(each.count("failing") for each in statuses.values())
    print(
        f"{name} {PACKAGES[name].version}: sites tried {len(statuses) - untried}, untried {untried}, "
        f"failing {failing}; findings {findings}; {seconds:.0f} s\n",
        flush=True,
    )


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PACKAGES):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(PACKAGES)}.")
    for name in names or PACKAGES:
        began = time.monotonic()
        results = probe(name)
        show(name, results, time.monotonic() - began)


if __name__ == "__main__":
    main(sys.argv[1:])
