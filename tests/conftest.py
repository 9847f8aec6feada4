import contextlib
import functools
import signal

import pytest

from pytest_storage_invariants.adapter.run.runner import Runner
from tests.plugin.project import REGISTRY, Project, marked


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(pytester, monkeypatch):
    """An empty project."""
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "CI", "BUILD_NUMBER", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(
        "PYTEST_ADDOPTS", "-p no:anyio -p no:fakefs -p no:hypothesispytest -p no:pytest-testmon"
    )
    # A test may rewrite a module within the second, which a cached .pyc would hide.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Project(pytester)


@pytest.fixture
def green(project):
    """A project whose two cells, `keeps` and `orders`, are covered and committed."""
    project.write("invariants.yaml", REGISTRY)
    project.write("tests/test_keeps.py", marked("keeps"))
    project.write("tests/test_orders.py", marked("orders"))
    assert project.pytest("--invariants").status == 0
    return project


@pytest.fixture(scope="module")
def runner_of():
    """Tests that follow each other on one adapter share its import and its survey, as in a real run."""
    with contextlib.ExitStack() as latest:

        @functools.lru_cache(maxsize=1)
        def runner_of(adapter):
            latest.close()
            return latest.enter_context(contextlib.closing(Runner(adapter)))

        yield runner_of
