"""A partial run is judged cell by cell: never falsely red, and never a reason to write."""

import pytest

from .project import REGISTRY, marked

PARTIAL = [
    ("-k", "keeps"),
    ("-k", "keeps", "-n2"),
    ("-k", "keeps", "-n2", "--dist=loadgroup"),
    ("tests/test_keeps.py",),
    ("tests/test_keeps.py", "-n2"),
    ("tests/test_keeps.py::test_keeps",),
    ("--deselect", "tests/test_orders.py"),
    ("--ignore", "tests/test_orders.py"),
    ("--ignore-glob", "*orders.py"),
    ("--lf",),
    ("--collect-only",),
    ("--setup-only",),
]


@pytest.fixture
def outdated(green):
    """A whole run would rewrite the page."""
    green.replace("invariants.yaml", "in order", "in their order")
    return green


@pytest.mark.parametrize("arguments", PARTIAL, ids=" ".join)
def test_a_partial_run_is_green_and_writes_nothing(outdated, arguments):
    before = outdated.generated()
    run = outdated.pytest("--invariants", *arguments)
    assert run.status == 0
    assert "Nothing was written: this is a partial run." in run.text
    assert outdated.generated() == before


@pytest.mark.parametrize(
    "arguments",
    [("tests",), ("tests/test_keeps.py", "tests/test_orders.py"), ("-k", "test_"), ("-n2", "tests")],
)
def test_arguments_that_span_the_suite_make_a_whole_run(outdated, arguments):
    assert outdated.pytest("--invariants", *arguments).status == 0
    assert "in their order" in outdated.read("docs/coverage/README.md")


def test_a_grouped_test_keeps_its_name(green):
    green.write("invariants.yaml", REGISTRY + "    proven_by: {store: '*.test_orders'}\n")
    green.write("tests/test_orders.py", marked("orders", above="@pytest.mark.xdist_group('disk')"))
    assert green.pytest("--invariants-check", "-n2", "--dist=loadgroup").status == 0


def test_last_failed_reruns_a_fixed_test_without_losing_the_others(green):
    green.write("tests/test_keeps.py", marked("keeps", "assert 0"))
    assert green.pytest("--invariants").status == 1
    green.write("tests/test_keeps.py", marked("keeps"))
    run = green.pytest("--invariants", "--lf")
    assert run.status == 0
    assert "1 not run, 1 proven" in run.text
    assert green.status("keeps") == "failing"


def test_running_from_a_subfolder_is_partial(outdated, monkeypatch):
    before = outdated.generated()
    monkeypatch.chdir(outdated.write("tests/deep/test_more.py", marked("keeps")).parent)
    assert outdated.pytest("--invariants").status == 0
    assert outdated.generated() == before


def test_a_subfolder_is_partial_without_a_configuration_file_too(outdated, monkeypatch):
    outdated.remove("pytest.ini")
    test_running_from_a_subfolder_is_partial(outdated, monkeypatch)


def test_one_test_of_the_only_file_is_partial(green):
    green.remove("tests/test_orders.py")
    green.write("tests/test_keeps.py", marked("keeps") + marked("orders"))
    run = green.pytest("--invariants", "tests/test_keeps.py::test_keeps")
    assert (run.status, green.status("orders")) == (0, "covered")
    assert "1 not run" in run.text


@pytest.mark.parametrize("selection", [("-k", "keeps"), ("-m", "invariant")])
def test_a_deleted_test_is_red_even_under_a_selection(green, selection):
    green.remove("tests/test_orders.py")
    run = green.pytest("--invariants", *selection)
    assert run.status == 1
    assert "orders[store] is missing" in run.text


def test_a_bad_result_counts_although_another_test_of_the_cell_is_deselected(green):
    before = green.generated()
    green.write("tests/test_more.py", marked("keeps", "pytest.skip()", name="more"))
    run = green.pytest("--invariants", "-k", "more")
    assert run.status == 1
    assert "keeps[store] is skipped" in run.text
    assert green.generated() == before


def test_tests_not_reached_are_not_run(green):
    green.write("tests/test_a.py", "def test_first(): assert 0")
    run = green.pytest("--invariants", "-x")
    assert "2 not run" in run.text
    assert green.status("keeps") == "covered"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\naddopts = --ignore=legacy"),
        ("pytest.ini", "[pytest]\naddopts = --ignore-glob *legacy*"),
        ("pytest.ini", "[pytest]\ntestpaths = tes*"),
        ("pytest.ini", "[pytest]\nnorecursedirs = legacy"),
        ("conftest.py", "collect_ignore = ['legacy/test_old.py']"),
        ("conftest.py", "collect_ignore_glob = ['legacy/*.py']"),
        (
            "conftest.py",
            "def pytest_ignore_collect(collection_path): return 'legacy' in collection_path.parts",
        ),
        pytest.param(
            "conftest.py",
            "def pytest_ignore_collect(path): return path.basename == 'legacy'",
            marks=pytest.mark.skipif(pytest.version_tuple >= (9,), reason="pytest 9 refuses this argument"),
        ),
        ("legacy/pyvenv.cfg", ""),
    ],
)
def test_files_that_the_project_excludes_are_not_part_of_the_suite(green, name, text):
    green.write("legacy/test_old.py", "def test_old(): assert 0")
    assert green.pytest("--invariants-check", "tests").status == 4
    green.write(name, text)
    green.write("legacy/bin/activate", "")  # How pytest 8.0 knows a virtual environment.
    assert green.pytest("--invariants-check", "tests").status == 0


@pytest.mark.parametrize(
    "arguments",
    [a for a in PARTIAL if a[0] not in ("-k", "--deselect")] + [("--ignore", "elsewhere"), ("--setup-plan",)],
    ids=" ".join,
)
def test_check_refuses_what_cannot_be_a_whole_run(green, arguments):
    run = green.pytest("--invariants-check", *arguments)
    assert run.status == 4
    assert "ERROR: --invariants-check has to" in run.text


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_check_is_red_when_a_cell_is_deselected_by_the_configuration(green, workers):
    green.write("pytest.ini", "[pytest]\naddopts = -m 'not slow'\nmarkers = slow")
    green.write("tests/test_more.py", marked("keeps", above="@pytest.mark.slow", name="more"))
    run = green.pytest("--invariants-check", *workers)
    assert run.status == 1
    assert "keeps[store] did not run in full at unit" in run.text
    assert "tests/test_more.py::test_more: not run" in run.text


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("tests/test_keeps.py", marked("keeps", "pytest.exit('done', returncode=0)")),
        ("conftest.py", "import pytest\ndef pytest_collection(): pytest.exit('done', returncode=0)"),
        ("conftest.py", "def pytest_collection_modifyitems(items): items.pop()"),
    ],
)
def test_check_is_red_when_pytest_exits_zero_with_tests_unrun(green, name, source):
    green.write(name, source)
    assert green.pytest().status == 0
    assert green.pytest("--invariants-check").status == 1


def test_an_interrupt_keeps_its_exit_status_and_writes_nothing(outdated):
    before = outdated.generated()
    outdated.write("tests/test_z.py", "import pytest\ndef test_last(): pytest.exit('stop')")
    assert outdated.pytest("--invariants").status == 2
    assert outdated.generated() == before


def test_pytests_own_usage_error_is_left_alone(green):
    run = green.pytest("--invariants", "tests/test_absent.py")
    assert run.status == 4
    assert "storage invariants" not in run.text


def test_the_claiming_tests_alone_refresh_the_files_that_the_whole_suite_would_write(green):
    green.replace(
        "invariants.yaml",
        "  orders:",
        "  flushes: {claim: It flushes., proven_by: {store: '*.test_flush'}}\n  orders:",
    )
    green.write("tests/test_rest.py", "def test_flush(): pass\ndef test_slow(): open('ran', 'w').close()")
    assert "Nothing was written" in green.pytest("--invariants", "-m", "invariant").text
    assert "test_flush: not run" in green.pytest("--invariants-check", "-m", "invariant").text
    run = green.pytest("--invariants", "-k", "invariant or test_flush")
    assert (run.status, green.status("flushes")) == (0, "covered")
    assert not (green.path / "ran").exists()
    assert green.pytest("--invariants-check").status == 0
