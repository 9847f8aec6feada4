"""`storage-invariants report`: shards, other runners' reports, and bad input."""

import random
import shutil
import subprocess
import sys

import pytest

from tests.ledger.test_junit import REPORTS, case, suite
from tests.plugin.project import PAGE, REGISTRY, STATUS, marked

SPLITS = {
    "by keyword": [("-k", "first"), ("-k", "not first")],
    "by file": [("tests/test_first.py",), ("tests/test_keeps.py", "tests/test_orders.py")],
    "by ignoring": [("tests/test_first.py",), ("--ignore=tests/test_first.py",)],
    "by node id": [
        ("tests/test_first.py::test_one",),
        ("tests/test_first.py::test_two", "tests/test_keeps.py", "tests/test_orders.py"),
    ],
}


def shard(project, name, *arguments):
    return project.pytest("--invariants-shard", f"--junitxml={name}", *arguments).status


@pytest.mark.parametrize("split", SPLITS)
def test_a_lost_shard_is_red_although_the_other_covers_every_cell(green, split):
    green.write("tests/test_first.py", marked("keeps", name="one") + marked("keeps", name="two"))
    before = green.generated()
    assert [shard(green, f"{n}.xml", *arguments) for n, arguments in enumerate(SPLITS[split])] == [0, 0]
    assert green.command("report", "0.xml", "1.xml", "--check").status == 0
    run = green.command("report", "1.xml")
    assert run.status == 1
    assert "why: tests/test_first.py" in run.text
    assert green.generated() == before


def test_a_shard_neither_gates_nor_writes(green):
    before = green.generated()
    green.remove("tests/test_keeps.py")
    assert shard(green, "shard.xml") == 0
    assert green.generated() == before
    assert (green.command("report", "shard.xml").status, green.status("keeps")) == (1, "missing")


def test_a_shard_that_pytest_refused_to_run_is_red(green):
    assert shard(green, "shard.xml", "tests/test_absent.py") == 4
    run = green.command("report", "shard.xml")
    assert (run.status, green.status("keeps")) == (1, "covered")
    assert "a shard may be lost" in run.text


def test_a_crashed_worker_is_in_its_shard(green):
    green.write("tests/test_keeps.py", marked("keeps", "os._exit(1)"))
    shard(green, "shard.xml", "-n2")
    assert (green.command("report", "shard.xml").status, green.status("keeps")) == (1, "failing")


@pytest.mark.parametrize("place", ["body", "above"])
def test_a_pass_in_another_job_cancels_a_skip(green, monkeypatch, place):
    skip = "if 'DISK' not in os.environ: pytest.skip(allow_module_level=True)"
    green.write("tests/test_keeps.py", marked("keeps", **{place: skip}))
    shard(green, "without.xml")
    monkeypatch.setenv("DISK", "1")
    shard(green, "with.xml")
    assert green.command("report", "without.xml").status == 1
    assert green.command("report", "without.xml", "with.xml").status == 0


@pytest.fixture
def polyglot(green):
    registry = REGISTRY.replace("subjects:", "levels: [unit, live]\nsubjects:\n  kafka: {external: true}")
    sends = (
        "  sends: {claim: It sends., applies_to: kafka, requires: live, proven_by: {kafka: '*.TestPasses'}}"
    )
    green.write("invariants.yaml", registry.replace("    claim", "    applies_to: store\n    claim") + sends)
    shutil.copy(REPORTS / "gotestsum.xml", green.write("go reports/a=b.xml", ""))
    shard(green, "shard.xml")
    return green


@pytest.mark.parametrize("argument", ["live=go reports/a=b.xml", "live=go*/*.xml"])
def test_another_runners_report_proves_an_external_subject(polyglot, argument):
    assert polyglot.command("report", "shard.xml", argument).status == 0
    assert polyglot.status("sends", "kafka", "live") == "covered"
    assert polyglot.pytest("--invariants-check").status == 0
    assert polyglot.command("report", "shard.xml", "--check").status == 1


def test_a_file_without_a_level_counts_at_the_first(polyglot):
    assert polyglot.command("report", "shard.xml", "go reports/a=b.xml").status == 1
    assert polyglot.status("sends", "kafka") == "covered"


def test_only_the_named_levels_are_judged(polyglot):
    assert polyglot.command("report", "shard.xml", "--level", "unit").status == 0


def test_weakening_needs_accepting_here_too(green):
    shard(green, "shard.xml")
    green.write("invariants.yaml", REGISTRY + "    enforced: false")
    assert green.command("report", "shard.xml").status == 1
    assert green.command("report", "shard.xml", "--accept").status == 0
    assert green.command("report", "shard.xml", "--check").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.xml"], "absent.xml: no such file"),
        (["unit=absent/*.xml"], "absent/*.xml: no such file"),
        (["tests"], "tests: cannot be read"),
        (["pytest.ini"], "pytest.ini:1: not JUnit XML"),
        (["live=good.xml"], "live=good.xml: invariants.yaml has no level 'live'"),
        (["--report", "run.pdf"], "must end in"),
        (["--check", "--accept"], "not allowed with"),
        (["--file", "absent.yaml"], "absent.yaml: no such file"),
    ],
)
def test_bad_input_exits_two_and_touches_no_file(green, arguments, message):
    before = green.generated()
    green.write("good.xml", suite(case("<failure/>")))
    run = green.command("report", "--report", "run.json", "good.xml", *arguments)
    assert run.status == 2
    assert message in run.text
    assert green.generated() == before
    assert not (green.path / "run.json").exists()


def test_the_command_finds_the_registry_from_a_subfolder(green):
    green.git("init")
    green.write("tests/run.xml", suite(case()))
    command = [
        sys.executable,
        "-m",
        "pytest_storage_invariants",
        "report",
        "run.xml",
        "--report",
        "../run.json",
    ]
    assert subprocess.run(command, cwd="tests", capture_output=True).returncode == 1
    assert green.report()["registry"] == {"file": "../invariants.yaml", "repository_path": "invariants.yaml"}


BEHAVIOURS = {
    "": ("covered", "pass"),
    "@pytest.mark.skip": ("skipped", "pass"),
    "@pytest.mark.xfail": ("inconclusive", "pass"),
    "@pytest.mark.xfail(reason='known')": ("failing", "assert 0"),
    "@pytest.mark.flaky(reruns=1)": ("flaky", "assert request.node.execution_count == 2"),
    "@pytest.mark.flaky(reruns=2)": ("failing", "assert 0"),
    "@pytest.mark.parametrize('x', [1, 2])": (
        "skipped",
        "request.getfixturevalue('x') == 1 or pytest.skip()",
    ),
    "# fails in teardown": ("failing", "request.addfinalizer(lambda: 1 / 0)"),
}
ORDER = ["failing", "flaky", "inconclusive", "skipped", "covered"]


def write_random_suite(project, rng):
    """Returns the status that each cell should get at each level."""
    invariants, levels = [f"i{n}" for n in range(12)], ["unit", "live"]
    keys = ["", "requires: live", "requires: [unit, live]", "enforced: false"]
    lines = [f"  {name}: {{claim: It holds., {rng.choice(keys)}}}\n" for name in invariants]
    header = "version: 1\nlevels: [unit, live]\nsubjects: {store: {}}\ninvariants:\n"
    project.write("invariants.yaml", header + "".join(lines))
    seen = {(name, level): [] for name in invariants for level in levels}
    for module in range(4):
        skipped = module == 0 and rng.random() < 0.5
        source = "import pytest\n" + ("pytest.importorskip('absent')\n" if skipped else "")
        for number in range(8):
            above = rng.choice(list(BEHAVIOURS)) if rng.random() < 0.5 else ""
            status, body = BEHAVIOURS[above]
            for name, level in rng.sample(sorted(seen), rng.randint(0, 2)):
                source += f"@pytest.mark.invariant('{name}', level='{level}')\n"
                seen[name, level].append("skipped" if skipped else status)
            extra = ", x" if "parametrize" in above else ""
            source += f"{above}\ndef test_n{number}(request{extra}):\n    {body}\n"
        project.write(f"test_m{module}.py", source)
    return {cell: min(statuses, key=ORDER.index, default="missing") for cell, statuses in seen.items()}


@pytest.mark.parametrize("seed", range(4))
def test_one_run_xdist_and_merged_shards_agree(project, seed):
    rng = random.Random(seed)
    expected = write_random_suite(project, rng)

    def answer():
        findings = sorted((f["message"], f["reasons"]) for f in project.report()["findings"])
        files = project.read(STATUS), project.read(PAGE)
        assert {(name, level): project.status(name, level=level) for name, level in expected} == expected
        shutil.rmtree("docs")
        return project.report()["passed"], findings, files

    project.pytest("--invariants-report=run.json")
    alone = answer()
    project.pytest("--invariants-report=run.json", "-n2")
    assert answer() == alone
    files = rng.sample([f"test_m{module}.py" for module in range(4)], 4)
    some = " or ".join(f"test_n{number}" for number in rng.sample(range(8), 4))
    shard(project, "a.xml", *files[:2])
    shard(project, "b.xml", *files[2:], "-k", some)
    shard(project, "c.xml", *files[2:], "-k", f"not ({some})")
    project.command("report", *rng.sample(["a.xml", "b.xml", "c.xml"], 3), "--report", "run.json")
    assert answer() == alone
