"""Every way of losing a cell ends red, in one process and under xdist."""

import pytest

from .project import REGISTRY, marked

FIRST_TIME = """
    def first_time():
        seen = os.path.exists("seen")
        open("seen", "w").close()
        return not seen
"""
FAILING_TEARDOWN = """
    @pytest.fixture
    def resource():
        yield
        raise OSError("cannot close")
"""
UNITTEST = """
    import unittest
    import pytest

    @pytest.mark.invariant("keeps")
    class TestKeeps(unittest.TestCase):
        def test_each(self):
            for size in (1, 2):
                with self.subTest(size=size):
                    self.assertEqual(size, 1)
"""
ONE_CASE_SKIPPED = '@pytest.mark.parametrize("size", [1, pytest.param(2, marks=pytest.mark.skip)])'
SKIPPED_SUBTEST = """
    with subtests.test("large"):
        pytest.skip("too slow")
"""
needs_subtests = pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")

LOSSES = {
    "deleted": ("", "missing", "no test claims it"),
    "failed": (marked("keeps", "assert 1 == 2"), "failing", "assert 1 == 2"),
    "skipped": (marked("keeps", above="@pytest.mark.skip(reason='no disk')"), "skipped", "no disk"),
    "xfailed": (marked("keeps", "assert 0", above="@pytest.mark.xfail"), "failing", "failed as expected"),
    "xpassed": (marked("keeps", above="@pytest.mark.xfail"), "inconclusive", "marked xfail"),
    "retried": (
        marked("keeps", "assert not first_time()", above=FIRST_TIME + "    @pytest.mark.flaky(reruns=1)"),
        "flaky",
        "passed only on a retry",
    ),
    "failed in teardown": (
        marked("keeps", above=FAILING_TEARDOWN, parameters="resource"),
        "failing",
        "failed in teardown: OSError: cannot close",
    ),
    "one case skipped": (
        marked("keeps", above=ONE_CASE_SKIPPED, parameters="size"),
        "skipped",
        "test_keeps[2]",
    ),
    "subtest skipped": (marked("keeps", SKIPPED_SUBTEST, parameters="subtests"), "skipped", "too slow"),
    "unittest subtest failed": (UNITTEST, "failing", "2 != 1"),
    "module skipped": (marked("keeps", above="pytest.importorskip('absent')"), "skipped", "absent"),
}
both_ways = pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["serial", "xdist"])


@pytest.mark.parametrize(
    "workers", [(), pytest.param(("-n2",), marks=pytest.mark.long)], ids=["serial", "xdist"]
)
@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=needs_subtests if way == "subtest skipped" else ()) for way in LOSSES]
)
def test_a_lost_cell_is_red_and_says_why(green, way, workers):
    source, status, why = LOSSES[way]
    green.write("tests/test_keeps.py", source)
    run = green.pytest("--invariants", *workers)
    assert run.status == 1
    section = run.text.partition("= storage invariants =")[2]
    assert f"invariants.yaml:5: error: keeps[store] is {status} at unit (was covered)" in section
    assert why in section.partition("why: ")[2]
    assert "next: " in section
    assert (green.status("keeps"), green.status("orders")) == (status, "covered")


@both_ways
def test_a_misspelt_id_is_bad_input(green, workers):
    before = green.generated()
    green.write("tests/test_keeps.py", marked("keps"))
    run = green.pytest("--invariants", *workers)
    assert run.status == 4
    assert (
        "tests/test_keeps.py:4: invariants.yaml declares no invariant 'keps'. Did you mean 'keeps'?"
        in run.text
    )
    assert "Traceback" not in run.text
    assert green.generated() == before


@both_ways
def test_removing_an_invariant_with_its_test_is_red(green, workers):
    green.remove("tests/test_orders.py")
    green.write("invariants.yaml", REGISTRY.partition("  orders:")[0])
    run = green.pytest("--invariants", *workers)
    assert run.status == 1
    assert "orders[store] was enforced and is no longer declared" in run.text


@both_ways
def test_turning_enforcement_off_is_red(green, workers):
    green.write("invariants.yaml", REGISTRY + "    enforced: false\n")
    run = green.pytest("--invariants", *workers)
    assert run.status == 1
    assert "orders[store] was enforced and is now advisory" in run.text


def test_a_crashed_worker_fails_its_cell(green):
    green.write("tests/test_keeps.py", marked("keeps", "os._exit(1)"))
    assert green.pytest("--invariants", "-n2").status == 1
    assert (green.status("keeps"), green.status("orders")) == ("failing", "covered")


@pytest.mark.parametrize("claims", [True, False])
def test_a_worker_that_dies_of_a_report_it_cannot_send_is_never_green(green, claims):
    source = marked("keeps", "record_property('method', http.HTTPStatus.OK)", parameters="record_property")
    green.write("tests/test_a.py", "import http\n" + (source if claims else source.replace("@pytest", "# ")))
    before = green.generated()
    run = green.pytest("--invariants", "-n2")
    # Whether pytest itself notices, and exits 3, depends on which worker finishes first.
    assert run.status in ((1, 3) if claims else (3,))
    assert green.generated() == before


def test_a_crash_that_is_retried_is_flaky(green):
    # pytest-rerunfailures tells the controller of the retries and does not wait for an answer. A worker that
    # dies before that message is read gets no retry. Asking for the number waits until it has been read.
    body = """
        assert request.config.failures_db.get_test_reruns(request.node.nodeid) == 1
        if first_time():
            os._exit(1)
    """
    green.write("tests/test_keeps.py", marked("keeps", body, above=FIRST_TIME, parameters="request"))
    assert green.pytest("--invariants", "-n2", "--reruns=1").status == 1
    assert green.status("keeps") == "flaky"


def test_a_run_whose_every_worker_died_writes_nothing(green):
    before = green.generated()
    green.write("tests/test_keeps.py", marked("keeps", "os._exit(1)"))
    assert green.pytest("--invariants", "-n1", "--max-worker-restart=0").status == 1
    assert green.generated() == before


def test_a_retry_after_a_failed_teardown_is_never_covered(green):
    fixture = (
        FIRST_TIME
        + "    @pytest.fixture\n    def resource():\n        yield\n        assert not first_time()"
    )
    green.write("tests/test_keeps.py", marked("keeps", above=fixture, parameters="resource"))
    assert green.pytest("--invariants", "--reruns=1").status == 1
    assert green.status("keeps") == "flaky"


@pytest.mark.parametrize("second_time", ["assert 0", "pytest.skip()"])
def test_a_retry_that_does_not_pass_is_failing(green, second_time):
    body = f"assert not first_time()\n{second_time}"
    green.write("tests/test_keeps.py", marked("keeps", body, above=FIRST_TIME))
    assert green.pytest("--invariants", "--reruns=1").status == 1
    assert green.status("keeps") == "failing"


def test_a_retry_that_its_plugin_never_reports_is_flaky(green):
    green.write(
        "conftest.py",
        """
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item, nextitem):
            reports = runtestprotocol(item, nextitem=nextitem, log=False)
            if any(report.failed for report in reports):
                reports = runtestprotocol(item, nextitem=nextitem, log=False)
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
            return True
        """,
    )
    green.write("tests/test_keeps.py", marked("keeps", "assert not first_time()", above=FIRST_TIME))
    assert green.pytest("--invariants").status == 1
    assert green.status("keeps") == "flaky"


def test_a_failure_on_one_of_several_workers_that_each_run_everything(green):
    green.write("tests/test_keeps.py", marked("keeps", "assert worker_id == 'gw1'", parameters="worker_id"))
    assert green.pytest("--invariants", "-n2", "--dist=each").status == 1
    assert (green.status("keeps"), green.status("orders")) == ("failing", "covered")


SKIP = "import pytest\npytest.skip('no disk', allow_module_level=True)\n"


@pytest.mark.parametrize(
    "source",
    [
        "pytestmark = pytest.mark.invariant('keeps', subject='store')",
        "ID = 'keeps'\npytestmark = pytest.mark.invariant(ID)",
        "proves = pytest.mark.invariant\n@proves('keeps')\ndef test_more(): pass",
        "CASES = [pytest.param(s, marks=pytest.mark.invariant('keeps', subject=s)) for s in subjects()]",
        "from ours import proves\n@proves('keeps')\ndef test_more(): pass",
        "MARKS = [pytest.mark.invariant(name) for name in ['keeps']]",
    ],
)
def test_a_skipped_module_counts_although_another_test_covers_the_cell(green, source):
    green.write("tests/test_more.py", SKIP + source)
    assert green.pytest("--invariants").status == 1
    assert (green.status("keeps"), green.status("orders")) == ("skipped", "covered")


def test_a_skipped_module_that_only_mentions_the_word_does_not_count(green):
    green.write("tests/test_more.py", SKIP + "def test_other():\n    assert 'keeps'  # invariant('keeps')")
    assert green.pytest("--invariants").status == 0


def test_a_skipped_module_counts_for_a_pattern_that_names_its_test(green):
    green.write("invariants.yaml", REGISTRY + "    proven_by: {store: '*.test_orders*'}\n")
    green.write("tests/test_more.py", SKIP + "def test_orders_under_load(): pass")
    assert green.pytest("--invariants").status == 1
    assert green.status("orders") == "skipped"


def test_a_skipped_folder_counts(green):
    green.write("tests/slow/conftest.py", SKIP)
    green.write("tests/slow/test_more.py", marked("keeps"))
    assert green.pytest("--invariants").status == 1
    assert green.status("keeps") == "skipped"


def test_a_misspelt_id_in_a_skipped_module_is_bad_input(green):
    green.write("tests/test_more.py", SKIP + "pytestmark = pytest.mark.invariant('keps')")
    run = green.pytest("--invariants")
    assert run.status == 4
    assert "tests/test_more.py:3: invariants.yaml declares no invariant 'keps'" in run.text


@pytest.mark.parametrize(("flags", "status"), [((), 2), (("--continue-on-collection-errors",), 1)])
def test_a_module_that_cannot_be_imported_fails_its_cell_and_nothing_is_written(green, flags, status):
    before = green.generated()
    green.write("tests/test_keeps.py", marked("keeps", above="import absent"))
    run = green.pytest("--invariants", *flags)
    assert run.status == status
    assert "keeps[store] is failing" in run.text
    assert "could not be collected: ModuleNotFoundError" in run.text
    assert green.generated() == before


def test_no_tests_at_all_is_red_rather_than_pytests_five(green):
    green.remove("tests/test_keeps.py")
    green.remove("tests/test_orders.py")
    assert green.pytest("--invariants").status == 1


@pytest.mark.parametrize("flag", ["--no-summary", "-qq"])
def test_a_quiet_run_still_says_why_it_is_red(green, flag):
    green.remove("tests/test_keeps.py")
    run = green.pytest("--invariants", flag)
    assert run.status == 1
    assert run.text.count("keeps[store] is missing") == 1


@needs_subtests
def test_a_subtest_that_passes_on_a_retry_is_flaky(green):
    body = "with subtests.test('large'):\n    assert not first_time()"
    green.write("tests/test_keeps.py", marked("keeps", body, above=FIRST_TIME, parameters="subtests"))
    assert green.pytest("--invariants", "--reruns=1").status == 1
    assert green.status("keeps") == "flaky"


def test_a_failure_that_a_later_hook_makes_of_a_pass_counts(green):
    green.write(
        "conftest.py",
        """
        import pytest

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(item, call):
            report = yield
            if call.when == "call" and item.name == "test_keeps":
                report.outcome, report.longrepr = "failed", "a soft assertion"
            return report
        """,
    )
    assert (green.pytest("--invariants").status, green.status("keeps")) == (1, "failing")


def test_a_claim_on_a_subject_with_no_cells_is_ignored_and_taking_its_cells_is_a_weakening(green):
    green.replace("invariants.yaml", "  store: {}", "  store: {}\n  fake: {cells: false}")
    marker = '@pytest.mark.invariant("keeps", subject="fake")'
    green.write("tests/test_fake.py", f"import pytest\n{marker}\ndef test_fake(): ...\n")
    green.write(
        "tests/test_gone.py", f"import pytest\npytest.importorskip('gone')\n{marker}\ndef test_gone(): ...\n"
    )
    assert green.pytest("--invariants-check").status == 0
    green.replace("invariants.yaml", "store: {}\n  fake: {cells: false}", "store: {cells: false}\n  fake: {}")
    run = green.command("page")
    assert (run.status, "keeps[store] was enforced and is no longer declared" in run.text) == (1, True)
