"""How a budget that runs out is shared among the checks."""

from pytest_storage_invariants.checks.catalog import EXPERIMENTS
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.engine.rounds import Rounds
from pytest_storage_invariants.system.process.cutoff import Cutoff

from .files import project

CONNECT = """
import sqlite3
def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (0); CREATE TABLE log (x)")
    return db
"""
BUMP = """
def {0}(db):
    (count,) = db.execute("SELECT x FROM t").fetchone()
    for text in ("UPDATE t SET x = ?", "INSERT INTO log VALUES (?)"):
        db.execute(text, [count + 1])
"""
TEST = """
def test_{0}(tmp_path):
    app.{0}(app.connect(tmp_path / "db"))
"""


class AlmostSpent(Cutoff):
    """It leaves each site the time for one check."""

    seconds_left = 1e-9


def test_each_check_that_finds_lost_data_and_each_function_gets_a_turn(tmp_path, monkeypatch):
    cutoff, plain = AlmostSpent(), Rounds._to_the_cutoff
    monkeypatch.setattr(Rounds, "_to_the_cutoff", lambda *given: cutoff.set() or plain(*given))
    likely = {id for id, check in EXPERIMENTS.items() if check.finds_lost_data}
    names = [f"bump_{number}" for number in range(len(likely))]
    app, tests = CONNECT + "".join(map(BUMP.format, names)), "import app" + "".join(map(TEST.format, names))
    source = Source((), project(tmp_path, app=app, test_app=tests))
    found = find_and_try_sites(
        source, list(EXPERIMENTS), len, [f"app.py:{it}" for it in names], cutoff=cutoff
    )
    tried = [(id, site.site) for id, sites in found.items() for site in sites if site.status != "untried"]
    assert sorted(id for id, _ in tried) == sorted(likely)
    assert sorted(site for _, site in tried) == [f"app.py:{name}" for name in names]
