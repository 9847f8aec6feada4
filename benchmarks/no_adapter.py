"""What the checks through a team's tests cost: python -m benchmarks.no_adapter [confinement] [growth]"""

import itertools
import os
import shutil
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .packages import timed
from .timing import ROOT, compile_sources, show

ROUNDS = 8
SITES = (30, 300, 3000)
SITES_IN_A_MODULE = 30
# Both sides import the same modules, and only one of them confines.
SWITCH = """
import os
from pytest_storage_invariants.system.confinement import confined

if os.environ["CONFINED"] == "no":
    confined.redirect = lambda copies: None
    confined.kernel.restrict = lambda paths, supervisor: None
    confined.kernel.passes_self_test = lambda scratch, supervisor: True
"""
SITE = """
def save_{n}(db):
    with db:
        db.execute("INSERT INTO notes VALUES ({n})")
"""
TEST = """
def test_{n}(connection):
    {module}.save_{n}(connection)
"""
CONFTEST = """
import sqlite3, pytest

@pytest.fixture
def connection(tmp_path):
    db = sqlite3.connect(tmp_path / "notes.db")
    db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (n)")
    yield db
    db.close()
"""


def probe(root: Path, *flags: str, **variables: str) -> tuple[float, float]:
    """Its seconds, and the megabytes of its largest process."""
    command = ["pytest_storage_invariants", "probe", *flags]
    run = timed(command, root, {**os.environ, **variables}, 3600, root.parent / "log.txt")
    if run is None or run.exit_status not in (0, 1):
        sys.exit((root.parent / "log.txt").read_text())
    return run.seconds, run.megabytes


def confinement(folder: Path) -> None:
    """On the test suite's own project of Django, Flask, FastAPI and SQLAlchemy handlers.

    The machine's speed varies by more than the cost. So the two probes run at the same time, each on a core
    of its own, and they change cores after each round.
    """
    (folder / "sitecustomize.py").write_text(SWITCH)
    path = os.pathsep.join([str(folder), str(ROOT)])

    def seconds(is_confined: str, core: int) -> float:
        os.sched_setaffinity(0, [core])  # For this thread, and the processes that it starts.
        root = shutil.copytree(ROOT / "tests/suite/handlers", Path(tempfile.mkdtemp(dir=folder), "handlers"))
        return probe(root, PYTHONPATH=path, CONFINED=is_confined)[0]

    ratios, cores = [], sorted(os.sched_getaffinity(0))[:2]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(ROUNDS):
            confined, free = pool.map(seconds, ("yes", "no"), cores)
            ratios.append(confined / free)
            cores.reverse()
    show(
        f"A confined probe over a free one ({min(ratios):.2f} to {max(ratios):.2f})",
        statistics.median(ratios),
        1.05,
    )


def growth(folder: Path) -> None:
    """Each site has a test of its own."""
    measured = []
    for sites in SITES:
        (root := folder / str(sites)).mkdir()
        (root / "pytest.ini").write_text("[pytest]")
        (root / "conftest.py").write_text(CONFTEST)
        for first in range(0, sites, SITES_IN_A_MODULE):
            module, numbers = f"store_{first}", range(first, first + SITES_IN_A_MODULE)
            (root / f"{module}.py").write_text("".join(SITE.format(n=n) for n in numbers))
            tests = "".join(TEST.format(n=n, module=module) for n in numbers)
            (root / f"test_{module}.py").write_text(f"import {module}\n{tests}")
        measured.append((sites, *probe(root)))
        print("{} sites: {:.1f} s, {:.0f} MB".format(*measured[-1]), flush=True)
    for (fewer, before, memory_before), (more, after, memory) in itertools.pairwise(measured):
        show(f"Time for a site at {more} sites, over that at {fewer}", (after / more) / (before / fewer), 1)
        show(f"Memory at {more} sites, over that at {fewer}", memory / memory_before, 1.25)


if __name__ == "__main__":
    compile_sources()
    for part in (confinement, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
