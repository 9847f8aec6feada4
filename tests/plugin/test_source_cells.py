"""Cells on a source are checks like any other, and their sites are tried once in a run."""

import pytest

from tests.cli.shop import PUT, SURFACE, write_shop
from tests.plugin.project import STATUS

ATOMIC = "write.is_atomic"
REGISTRY = f"""\
version: 1
subjects:
  shop: {{source: shop.py}}
invariants:
  {SURFACE}: {{except_at: {{shop: ["{PUT}", "shop.py:clear"]}}}}
  {ATOMIC}:
"""


@pytest.fixture
def shop(project):
    write_shop(project)
    project.write("invariants.yaml", REGISTRY)
    return project


def test_xdist_workers_share_one_trial_and_the_reports_list_its_sites(shop):
    reports = ("--invariants-report=run.json", "--invariants-report=run.html")
    run = shop.pytest("-n2", "--dist=each", *reports)
    assert run.status == 0
    assert run.text.count("Collecting the tests") == 1
    assert "6 passed" in run.text
    assert "why: shop.py:clear holds" in run.text
    verdict = shop.reported(SURFACE, "shop")["tests"][0]["verdicts"][0]
    assert {s["site"]: s["status"] for s in verdict["sites"]} == {PUT: "failing", "shop.py:clear": "covered"}
    assert f"{PUT}: known fault for {SURFACE}" in shop.read("run.html")
    assert "2 sites: 1 with known faults." in run.text


def test_the_repeat_command_fails_at_a_known_fault_and_has_no_gate(shop):
    run = shop.pytest(f"--invariants-site={PUT}", f"invariants.yaml::{SURFACE}[shop]")
    assert (run.status, "Fix: " in run.text, "The gate" in run.text) == (1, True, False)


def test_a_shard_tries_the_whole_suite_whatever_it_selects(shop):
    shop.replace("invariants.yaml", f'"{PUT}", ', "")
    shop.write("other.ini", "[pytest]\npython_functions = proof_*\n")
    shop.replace("test_shop.py", "def test_", "def proof_")
    run = shop.pytest("-c", "other.ini", "--invariants-shard", "--junitxml=one.xml", "-m", "invariant")
    assert "1 failed, 1 passed, 1 deselected" in run.text
    assert shop.read("one.xml").count("<testcase ") == 2
    report = shop.command("report", "one.xml")
    assert (report.status, f"why: it fails at {PUT}, as shown above" in report.text) == (1, True)
    assert (shop.status(SURFACE, "shop"), shop.status(ATOMIC, "shop")) == ("failing", "covered")


def test_parts_divide_the_trials_whatever_each_shard_selects(shop):
    shop.write("test_other.py", "def test_other(): ...")
    for number, selection in ((1, "-kother"), (2, "test_shop.py")):
        run = shop.pytest(
            "--invariants-shard", f"--invariants-part={number}/2", f"--junitxml={number}.xml", selection
        )
        assert (run.status, "3 passed" in run.text) == (0, True)
    assert sorted(PUT in shop.read(name) for name in ("1.xml", "2.xml")) == [False, True]
    assert shop.command("report", "1.xml", "2.xml").status == 0
    assert (PUT in shop.read(STATUS), "shop.py:clear" in shop.read(STATUS).partition("sites:")[2]) == (
        True,
        True,
    )
    lost = shop.command("report", "1.xml")
    assert (lost.status, "no shard ran with --invariants-part=2/2" in lost.text) == (1, True)


@pytest.mark.parametrize(
    ("part", "message"), [("0/2", "must be K/N"), ("2", "must be K/N"), ("1/2", "Add --inv")]
)
def test_a_bad_part_is_refused(shop, part, message):
    run = shop.pytest(f"--invariants-part={part}")
    assert (run.status, message in run.text) == (4, True)


def test_a_cell_that_no_test_reaches_is_missing(shop):
    shop.replace("test_shop.py", "def test_", "import pytest\n@pytest.mark.no_storage_probe\ndef test_")
    run = shop.pytest("--invariants", "--strict-markers")
    assert (run.status, shop.status(SURFACE, "shop")) == (1, "missing")
    assert "Restore the tests that reached it" in run.text


def test_a_source_that_matches_nothing_is_said_once(shop):
    shop.replace("invariants.yaml", "source: shop.py", "source: shoq.py")
    run = shop.pytest("--invariants")
    assert (run.status, shop.status(ATOMIC, "shop")) == (1, "inconclusive")
    assert run.text.count("invariants.yaml:3: the source 'shoq.py' matches nothing") == 1


@pytest.mark.parametrize("arguments", [["--collect-only"], ["-k", "put_and_clear"]])
def test_a_run_without_its_checks_tries_nothing(shop, arguments):
    run = shop.pytest("--invariants", *arguments)
    assert (run.status, "Collecting the tests" in run.text) == (0, False)
