"""Listens to one undisturbed run of the tests, and notes where the source changes rows or checkpoints."""

from __future__ import annotations

import functools
import threading

from ....core import sql
from ....core.steps import Chain, Kind, Phase
from ....system.drivers.links import Link
from ..messages import Reach, Spot, Test
from .databases import Databases, Delegating, kind_of
from .file_use import FileUse

_LONGEST_CACHED = 2000
_ORDINARY_LENGTH = 200
_cached_kind = functools.lru_cache(maxsize=4096)(kind_of)
_cached_table = functools.lru_cache(maxsize=4096)(sql.stable_table)


class Finder(Delegating):
    follows_calls = False

    def __init__(self, databases: Databases, file_use: FileUse) -> None:
        super().__init__(databases)
        self.phase: Phase = "setup"
        self.begin(Test("", 0, "", ""))
        file_use.on_use = self._used

    def begin(self, test: Test) -> Reach:
        self._reach = Reach(test)
        self._seen: set[tuple[Chain, Kind, Phase]] = set()
        return self._reach

    def opened(self, link: Link) -> None:
        super().opened(link)
        self._reach.has_database = True

    def statement(self, link: Link, statement: str) -> None:
        reach = self._reach
        reach.statements += 1 + len(statement) // _ORDINARY_LENGTH
        kind = (_cached_kind if len(statement) <= _LONGEST_CACHED else kind_of)(statement, link.engine)
        if kind in ("other", "lock"):
            return
        if kind != "checkpoint":
            self._databases.changed(link)
        if kind == "rows":
            reach.tables.add(_cached_table(statement[:200], link.engine))
        stack = self._stacks.current()
        if stack.outside and kind == "rows" and stack.outside not in reach.outside:
            reach.outside[stack.outside] = sql.summary(statement, link.engine)
        if self._is_new(stack.chain, kind):
            self._add(link, stack.chain, kind, sql.summary(statement, link.engine))
        if stack.chain and not self._stacks.is_handed_on:
            reach.has_threads |= getattr(threading.current_thread(), "_of_test", False)

    def _used(self, kind: Kind, link: Link, _path: str) -> None:
        if kind != "log copy" and self._is_new(chain := self._stacks.current().chain, kind):
            self._add(link, chain, kind, f"{kind.upper()} the file")

    def _is_new(self, chain: Chain, kind: Kind) -> bool:
        return bool(chain) and (chain, kind, self.phase) not in self._seen

    def _add(self, link: Link, chain: Chain, kind: Kind, summary: str) -> None:
        self._seen.add((chain, kind, self.phase))
        is_on_file = self._databases.of(link).is_on_file
        self._reach.spots.append(Spot(chain, kind, self.phase, link.engine, is_on_file, summary))
