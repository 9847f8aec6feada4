"""The pytest entry point: options and wiring. Without one of its flags it imports nothing more.

With a flag, what only some runs need is imported where it is used. The gate's overhead has a target, which
benchmarks/ledger.py measures, and imports are a fifth of that overhead.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ..adapter.run.scenario import Scenario

_SWITCHES = {
    "--invariants": "Run the built-in checks too, gate, and after a whole run write the page and statuses.",
    "--invariants-check": "The CI form: write nothing; fail also on stale files or a cell that did not run.",
    "--invariants-accept": "As --invariants, and accept weakened cells.",
    "--invariants-shard": "Neither gate nor write; record every claim and verdict in the --junitxml file.",
}
_REPEATABLE = {
    "--invariants-level": ("NAME", "Judge only this level. Repeatable. Implies --invariants."),
    "--invariants-report": (
        "PATH",
        "Write the run report: .md, .html, .json or .sarif. Repeatable. Implies --invariants.",
    ),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("storage_invariants", "storage invariants")
    for flag, text in _SWITCHES.items():
        group.addoption(flag, action="store_true", help=text)
    for flag, (metavar, text) in _REPEATABLE.items():
        group.addoption(flag, action="append", default=[], metavar=metavar, help=text)
    text = "With --invariants-shard: try the Kth of N shares of each source's sites, whatever is selected."
    group.addoption("--invariants-part", metavar="K/N", help=text)
    text = "Try only this site of a source, and fail if it has a fault, known or not. Neither gate nor write."
    group.addoption("--invariants-site", metavar="SITE", help=text)
    text = "The registry. Default: invariants.yaml in the rootdir."
    group.addoption("--invariants-file", metavar="PATH", help=text)
    parser.addini("invariants_file", text)


def _is_flagged(config: pytest.Config) -> bool:
    return any(
        config.getoption(flag)
        for flag in (*_SWITCHES, *_REPEATABLE, "--invariants-part", "--invariants-site")
    ) and not config.getoption("help")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if not _is_flagged(config) or hasattr(config, "workerinput"):
        return (yield)
    from .exit_status import guard

    return (yield from guard(config))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "invariant(id, subject=None, level=None): this test proves a cell of invariants.yaml."
    )
    config.addinivalue_line(
        "markers", "no_storage_probe: the checks on a source neither watch this test nor run it again."
    )
    if _is_flagged(config):
        from .session import start

        start(config)


@pytest.fixture
def storage_scenario(request: pytest.FixtureRequest) -> Iterator[Scenario]:
    """Open the marked subject's adapter, and hold rivals and faults against it."""
    from .scenario import staged_for

    with staged_for(request.node) as scenario:
        yield scenario
