"""The test that stands for a statement is the same on a busy machine."""

import pytest

from pytest_storage_invariants.core import recording
from pytest_storage_invariants.core.point import Point
from pytest_storage_invariants.engine.choose import Survey
from pytest_storage_invariants.engine.source_index import SourceIndex
from pytest_storage_invariants.runners.source_files import SourceFiles

from .files import project


@pytest.mark.parametrize(("times", "chosen"), [({"seconds": 9.0}, "small"), ({"slept": 3.0}, "large")])
def test_a_test_is_passed_over_for_sleeping_and_not_for_a_busy_machine(tmp_path, times, chosen):
    project(tmp_path, app="def save(db): db.execute('INSERT INTO t VALUES (1)')")
    survey = Survey(SourceIndex(SourceFiles([], str(tmp_path), [])))
    for name, fields in (("small", {"size": 1, **times}), ("large", {"size": 5})):
        statement = recording.Statement(Point(((str(tmp_path / "app.py"), 1),), "rows", "call"), "INSERT")
        survey.add(
            recording.Test(name, 0, "", ""), recording.Recording([statement], test_passed=True, **fields)
        )
    (candidate,) = survey.candidates
    assert candidate.sightings[0].test.id == chosen


def test_the_middle_of_a_long_migration_is_tried_once_unless_a_handler_is_above_it(tmp_path):
    callers = (
        "def a(): migrate()\ndef b(): migrate()\ndef c():\n    try: migrate()\n    except OSError: pass\n"
    )
    app = str(project(tmp_path, app=callers + "def migrate():\n" + "    step()\n" * 12) / "app.py")
    survey = Survey(SourceIndex(SourceFiles([], str(tmp_path), [])))
    for caller in (1, 2, 4):
        points = (Point(((app, step), (app, caller)), "schema") for step in range(7, 19))
        steps = [recording.Statement(point, "CREATE") for point in points]
        survey.add(recording.Test(str(caller), 0, "", ""), recording.Recording(steps, test_passed=True))
    tried = [(it.statement.chain[1][1], it.statement.chain[0][1]) for it in survey.candidates]
    assert sorted(step for caller, step in tried if caller == 2) == [7, 8, 18]
    assert [sum(caller == line for caller, _ in tried) for line in (1, 4)] == [12, 12]
    assert sum({"app.py:a", "app.py:b"} <= it.functions for it in survey.candidates) == 9
