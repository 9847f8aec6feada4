"""From a subject of the registry to what the harness is told of it, and to the runner of its checks."""

from __future__ import annotations

import sys

import pytest

from ..adapter.run.runner import Adapter, Runner
from ..ledger.registry.model import Subject

_PLUGIN = "storage_invariants_runners"
_MOST_KEPT = 4


def adapter_of(subject: Subject) -> Adapter:
    return Adapter(subject.adapter, subject.file.folder, subject.timeout, tuple(sys.path), subject.assume)


class Runners:
    """Keeps the latest subjects imported and surveyed while one built-in check follows another."""

    def __init__(self) -> None:
        self._kept: dict[Adapter, Runner] = {}

    def of(self, subject: Subject) -> Runner:
        adapter = adapter_of(subject)
        if adapter not in self._kept:
            if len(self._kept) == _MOST_KEPT:
                self._kept.pop(next(iter(self._kept))).close()
            self._kept[adapter] = Runner(adapter)
        return self._kept[adapter]

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        # One of the team's tests may change the environment, or count this process's children.
        if type(nextitem) is not type(item):
            self._close()

    def pytest_sessionfinish(self) -> None:
        self._close()

    def _close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()


def runners_of(config: pytest.Config) -> Runners:
    if not (runners := config.pluginmanager.get_plugin(_PLUGIN)):
        config.pluginmanager.register(runners := Runners(), _PLUGIN)
    return runners
