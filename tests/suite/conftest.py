import pytest


@pytest.fixture(autouse=True, scope="package")
def without_slow_plugins():
    """These tests start pytest hundreds of times, and none of them needs these two plugins."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:pytest-testmon")
        yield
