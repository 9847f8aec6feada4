"""Budgets over real pytest-benchmark tests, with a timer that counts rather than a clock."""

from importlib.metadata import version

import pytest

REGISTRY = """
    version: 1
    subjects: {store: {}}
    invariants:
      commit.fast:
        claim: A commit stays fast.
        budget: %s
"""
BENCHMARKS = """
    import pytest

    now = [0.0]
    pytestmark = pytest.mark.benchmark(timer=lambda: now[0])

    def commit(seconds):
        now[0] += seconds

    def test_quiet(benchmark):
        benchmark.pedantic(commit, (0.010,), rounds=3)

    @pytest.mark.invariant("commit.fast")
    def test_after_reader(benchmark):
        benchmark.pedantic(commit, (0.040,), rounds=3)
"""


@pytest.fixture
def judge(project):
    def judge(budget, *arguments):
        project.write("invariants.yaml", REGISTRY % budget)
        project.write("test_commit.py", BENCHMARKS)
        run = project.pytest("--invariants", "--invariants-report=run.json", *arguments)
        level = project.reported("commit.fast")
        return run.status, level["status"], level["tests"][0]["reason"]

    return judge


@pytest.mark.parametrize(
    ("budget", "exit_status", "status", "reason"),
    [
        ("{at_most: 50ms}", 0, "covered", "median 40ms is within the budget of 50ms"),
        ("{at_most: 30ms, stat: max}", 1, "failing", "max 40ms is over the budget of 30ms"),
        ("{at_most: 5x, of: '*test_quiet'}", 0, "covered", "4x the 10ms of test_commit.py::test_quiet"),
        ("{at_most: 3x, of: '*test_quiet'}", 1, "failing", "is over the budget of 3x"),
        ("{at_most: 3x, of: '*test_renamed'}", 1, "inconclusive", "no benchmark of the same run matches"),
    ],
)
def test_a_benchmark_is_held_to_its_budget(judge, budget, exit_status, status, reason):
    found = judge(budget)
    assert found[:2] == (exit_status, status)
    assert reason in found[2]


measures_in_workers = pytest.mark.skipif(
    version("pytest-benchmark").startswith("4."), reason="4 does measure"
)


@pytest.mark.parametrize("flag", ["--benchmark-disable", pytest.param("-n2", marks=measures_in_workers)])
def test_a_benchmark_that_measured_nothing_is_inconclusive(judge, flag):
    assert judge("{at_most: 1h}", flag)[:2] == (1, "inconclusive")


def test_deselecting_the_reference_is_not_red(judge):
    assert judge("{at_most: 5x, of: '*test_quiet'}", "-k", "reader")[:2] == (0, "not run")


@pytest.mark.parametrize(("budget", "status"), [("5x", "covered"), ("3x", "failing")])
def test_a_shard_carries_its_measurements(project, budget, status):
    project.write("invariants.yaml", REGISTRY % f"{{at_most: {budget}, of: '*test_quiet'}}")
    project.write("test_commit.py", BENCHMARKS)
    assert project.pytest("--invariants-shard", "--junitxml=shard.xml").status == 0
    project.command("report", "shard.xml")
    assert project.status("commit.fast") == status
