"""Runs in which pytest, or a plugin, would say that all is well although a cell is not proven."""

import sys

import pytest

from .project import REGISTRY, marked
from .test_checks import ADAPTER, CHECK

OVERRIDES = {
    "five to zero": "def pytest_sessionfinish(session, exitstatus):\n"
    "    if exitstatus == 5: session.exitstatus = 0",
    "in a wrapper": "@pytest.hookimpl(wrapper=True, tryfirst=True)\n"
    "def pytest_sessionfinish(session):\n    yield\n    session.exitstatus = 0",
    "by pytest.exit": "def pytest_sessionfinish(): pytest.exit('done', returncode=0)",
    "by sys.exit": "def pytest_unconfigure(): raise SystemExit(0)",
    "before the session": "def pytest_sessionstart(): pytest.exit('done', returncode=0)",
    "in place of the run": "def pytest_cmdline_main(): return 0",
}


@pytest.mark.parametrize("how", OVERRIDES)
def test_a_conftest_cannot_turn_a_red_gate_green(green, how):
    green.write("conftest.py", f"import pytest\n{OVERRIDES[how]}")
    assert green.pytest("--invariants-check", "-k", "nothing").status == 1


def test_a_green_gate_leaves_the_status_to_the_conftest(green):
    green.write("conftest.py", OVERRIDES["five to zero"])
    assert green.pytest("--invariants", "-k", "nothing").status == 0
    assert green.pytest("--invariants-check", "--markers").status == 0


def under_testmon(project, *arguments):
    pytest.importorskip("testmon")
    return project.pytester.runpytest_subprocess("-p", "testmon.pytest_testmon", "--testmon", *arguments)


def test_a_second_testmon_run_neither_passes_the_check_nor_rewrites_anything(green):
    before = green.generated()
    assert under_testmon(green, "--invariants-check").ret == 0
    second = under_testmon(green, "--invariants-check")
    assert second.ret == 4
    assert "Turn off the plugin that selects files" in second.stderr.str()
    assert under_testmon(green, "--invariants").ret == 0
    assert green.generated() == before


def test_under_testmon_a_skipped_test_is_not_forgotten(green):
    green.write("tests/test_more.py", marked("keeps", "pytest.skip()", name="more"))
    assert under_testmon(green, "--invariants").ret == 1
    green.write("tests/test_keeps.py", marked("keeps", "assert 2"))
    assert "partial run" in under_testmon(green, "--invariants").stdout.str()
    assert green.status("keeps") == "skipped"


@pytest.mark.parametrize("name", ["slow", "test_more.py"])
def test_a_plugin_leaves_a_file_out_of_the_suite_only_if_the_project_lists_the_plugin(green, name):
    green.pytester.syspathinsert()
    green.write(
        "chooser.py",
        f"def pytest_ignore_collect(collection_path): return collection_path.name == {name!r} or None",
    )
    green.write("tests/slow/test_more.py", marked("keeps", name="more"))
    run = green.pytest("--invariants-check", "-p", "chooser")
    assert run.status == 4
    assert "leaves out tests/slow/test_more.py" in run.text
    green.write("conftest.py", "pytest_plugins = ['chooser']")
    assert green.pytest("--invariants-check").status == 0


CONTRACTS = """
    import pytest

    KEEPS = "keeps"
    keeps = pytest.mark.invariant("keeps")
    CASES = [pytest.param(1, marks=keeps)]

    def proves(name):
        return pytest.mark.invariant(name)

    def open_store(): ...

    @pytest.mark.invariant("keeps")
    class Contract:
        def test_it(self): ...

    class Derived(Contract): ...

    class Methods:
        @keeps
        def test_it(self): ...

    class Unmarked:
        def test_by_name(self): ...

    class TestReady(Contract): ...

    @pytest.mark.invariant("orders")
    class Other:
        def test_it(self): ...
"""
FIXTURES = """
    import pytest

    @pytest.fixture(params=[pytest.param(1, marks=pytest.mark.invariant("keeps"))])
    def engine(request): ...

    @pytest.fixture
    def store(engine): ...
"""


@pytest.fixture
def skipping(green):
    """Runs the gate with a module that skips itself and then has the given source."""
    green.write(
        "invariants.yaml", REGISTRY.replace("rows.", "rows.\n    proven_by: {store: '*.TestDuck.test_by_*'}")
    )
    green.write("tests/test_named.py", "class TestDuck:\n    def test_by_name(self): ...")
    green.write("tests/duck/__init__.py", "")
    green.write("tests/duck/contracts.py", CONTRACTS)
    green.write("tests/duck/conftest.py", FIXTURES)
    green.write("tests/shared/__init__.py", "from duck.contracts import *")

    def run(source):
        green.write("tests/duck/test_duck.py", f"import pytest\npytest.importorskip('absent')\n{source}")
        return green.pytest("--invariants").status, green.status("keeps"), green.status("orders")

    return run


@pytest.mark.parametrize(
    "source",
    [
        "from duck.contracts import Contract\nclass TestDuck(Contract): ...",
        "from .contracts import Derived as Base\nclass TestDuck(Base): ...",
        "from . import contracts\nclass TestDuck(contracts.Methods): ...",
        "import duck.contracts\nclass TestDuck(duck.contracts.Contract): ...",
        "from shared import Contract\nif True:\n    class TestDuck(Contract): ...",
        "from .contracts import TestReady",
        "from .contracts import *",
        "from .contracts import keeps\n@keeps\ndef test_it(): ...",
        "from .contracts import keeps as pytestmark",
        "from .contracts import KEEPS\npytestmark = pytest.mark.invariant(KEEPS)",
        "from .contracts import proves\npytestmark = proves('keeps')",
        "from .contracts import CASES\n@pytest.mark.parametrize('x', CASES)\ndef test_it(x): ...",
        "def test_it(store): ...",
        "from .contracts import Unmarked\nclass TestDuck(Unmarked): ...",
    ],
)
def test_a_skipped_module_counts_for_what_it_takes_from_another(skipping, source):
    assert skipping(source) == (1, "skipped", "covered")


@pytest.mark.parametrize(
    "source",
    [
        "from .contracts import open_store\nSTORE = open_store()\ndef test_it(): ...",
        "from .contracts import Contract\ndef test_it(): assert Contract",
        "from . import contracts\nclass TestOther(contracts.Unmarked): ...",
        "from .test_duck import TestLoop\nfrom absent import Base\nclass TestLoop(TestLoop, Base): ...",
    ],
)
def test_a_skipped_module_does_not_count_for_the_rest_of_a_module_that_it_imports(skipping, source):
    assert skipping(source) == (0, "covered", "covered")


CASE = """
import asyncio, functools, unittest, pytest

def passing_on(test):
    return functools.wraps(test)(lambda *args: test(*args))

def running(test):
    return functools.wraps(test)(lambda *args: asyncio.run(test(*args)))

@pytest.mark.invariant("keeps")
class TestKeeps({base}):
    {above}
    {kind} test_it(self):
        {body}
"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("base", "above", "kind", "body", "status"),
    [
        ("unittest.TestCase", "", "async def", "assert 0", "inconclusive"),
        ("unittest.TestCase", "@passing_on", "async def", "assert 0", "inconclusive"),
        ("unittest.TestCase", "", "def", "assert 0; yield", "inconclusive"),
        ("unittest.TestCase", "", "async def", "assert 0; yield", "inconclusive"),
        pytest.param(
            *("unittest.IsolatedAsyncioTestCase", "@passing_on", "async def", "assert 0", "inconclusive"),
            marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 awaits it"),
        ),
        ("object", "@passing_on", "def", "assert 0; yield", "inconclusive"),
        ("unittest.TestCase", "@running", "async def", "pass", "covered"),
        ("unittest.IsolatedAsyncioTestCase", "", "async def", "pass", "covered"),
        ("unittest.IsolatedAsyncioTestCase", "", "async def", "assert 0", "failing"),
    ],
)
def test_a_test_whose_body_never_ran_proves_nothing(green, base, above, kind, body, status):
    green.write("tests/test_keeps.py", CASE.format(base=base, above=above, kind=kind, body=body))
    run = green.pytest("--invariants")
    assert (run.status, green.status("keeps")) == (int(status != "covered"), status)
    assert ("its body did not run" in run.text) == (status == "inconclusive")


def test_with_asserts_off_only_a_built_in_check_proves_anything(green):
    green.write("adapter.py", ADAPTER)
    green.write("invariants.yaml", REGISTRY.replace("{}", "{adapter: 'adapter.py:Store'}") + f"  {CHECK}:")
    green.write("tests/test_orders.py", marked("orders", "assert 0"))
    run = green.pytester.run(sys.executable, "-O", "-m", "pytest", "--invariants")
    assert "assert statements turned off" in run.stdout.str()
    assert [green.status(name) for name in ("keeps", "orders", CHECK)] == [
        "inconclusive",
        "failing",
        "covered",
    ]
