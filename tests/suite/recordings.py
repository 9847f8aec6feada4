"""Literal recordings, for testing a check's logic with no process."""

from pytest_storage_invariants.checks.catalog import EXPERIMENTS
from pytest_storage_invariants.core.blame import Place
from pytest_storage_invariants.core.effects import Effect
from pytest_storage_invariants.core.point import Point
from pytest_storage_invariants.core.recording import Call, Recording
from pytest_storage_invariants.core.run import Run
from pytest_storage_invariants.core.statement import Connection, Statement
from pytest_storage_invariants.core.write import Write
from pytest_storage_invariants.runners.pytest.child.results import result_of

HERE = (("app.py", 1),)


class Source:
    """A function is named after its file. `run` relays SQL, and `wrapper` is a decorator."""

    def place(self, line):
        return Place(line[0], relays=line[0] == "run", wraps=line[0] == "wrapper")

    def role(self, line):
        return "test" if line[0].startswith("test") else "source"


def insert(table, commit=None, line=1, nth=1, opened_in="app.py"):
    point, connection = Point((("app.py", line),), "rows", nth=nth), Connection(opened_at=(opened_in, 1))
    text = f"INSERT INTO {table}"
    return Statement(point, text, "call", table, connection, began_at=HERE, commit=commit, locked_by=point)


def recording(*statements, outcome="returned", gives=None, effect=None, **call):
    calls = {"call": Call(outcome, result=result_of(gives), commits=9, **call)}
    return Recording(list(statements), calls, test_passed=True, effect=Effect(0, **(effect or {})))


def first_finding(check_id, disturbed, control=None, later_control=None):
    """Return what a check makes of the control's first statement, if every trial gives one recording."""
    control = control or recording(insert("t", 0))
    controls = iter([control, later_control or control])
    run = Run(lambda plan: disturbed if plan.actions else next(controls))
    write = Write(run.control.statements[0], run.control, Source())
    return next(iter(EXPERIMENTS[check_id].logic(write, run)))
