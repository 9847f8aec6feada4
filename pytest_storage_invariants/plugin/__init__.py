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
    "--invariants": "Add the built-in checks to the run, and apply the gate. A whole run writes the "
    "status file and the page.",
    "--invariants-check": "For CI. Apply the gate and write nothing. Also fail if an enforced cell did not "
    "run or, when nothing else is wrong, if the status file or the page is stale.",
    "--invariants-accept": "As --invariants, and accept weakened cells.",
    "--invariants-shard": "Record every claim and verdict in the --junitxml file, for "
    "`storage-invariants report`. Apply no gate, and write no status file or page.",
}
_REPEATABLE = {
    "--invariants-level": (
        "NAME",
        "Judge only this level. The others keep their committed status, and their checks are deselected. "
        "Repeatable. Implies --invariants.",
    ),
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
    text = (
        "Try only this site of a source, and fail if it has a fault, known or not. Apply no gate, and write "
        "nothing. Name the check too, as in 'invariants.yaml::ID[SUBJECT]'."
    )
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
