"""Listens to one undisturbed run of the tests, and notes where the source changes rows or checkpoints."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

from ...watch import sql
from ...watch.links import Link, Listener
from .stacks import Chain, Stacks

_LONGEST_CACHED = 2000


def kind_of(statement: str, engine: str) -> str:
    """`rows`, `schema` or `checkpoint`, or nothing for any other statement."""
    return (_cached_kind if len(statement) <= _LONGEST_CACHED else _kind)(statement, engine)


def _kind(statement: str, engine: str) -> str:
    if sql.changes_rows(statement, engine):
        return "rows"
    if sql.changes_schema(statement, engine):
        return "schema"
    return "checkpoint" if sql.is_checkpoint(statement, engine) else ""


_cached_kind = functools.lru_cache(maxsize=4096)(_kind)


class Finder(Listener):
    follows_calls = False

    def __init__(self, stacks: Stacks, scratch: str) -> None:
        self._stacks = stacks
        self._scratch = scratch + os.sep
        self._existed: dict[str, bool] = {}
        """Of each database outside the scratch folder: whether it was there when it was first opened."""
        self._spots: dict[tuple[Chain, str], tuple[str, bool]] = {}
        self._changed: set[str] = set()
        self._writers: set[int] = set()
        self._statements = 0
        self.has_seen_a_database = False

    def path_to_open(self, path: str, read_only: bool) -> str:
        if not path.startswith(self._scratch):
            self._existed.setdefault(path, os.path.exists(path))
        return path

    def carry(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return self._stacks.carry(work)

    def opened(self, link: Link) -> None:
        self.has_seen_a_database = True

    def statement(self, link: Link, statement: str) -> None:
        self._statements += 1
        if kind := kind_of(statement, link.engine):
            self._changed |= link.paths
            self._writers.add(link.serial)
            if chain := self._stacks.current().chain:
                self._spots.setdefault((chain, kind), (link.engine, not link.in_memory))

    def is_in_use(self, link: Link) -> bool:
        """False for a SQLite database in memory that holds nothing, as libraries open to ask its version."""
        return link.engine != "sqlite" or not link.in_memory or link.serial in self._writers

    def take(self) -> dict[str, Any]:
        """What the test that has just ended reached. See `runs.Reach` for the fields."""
        source = self._stacks.source
        spots = [
            (
                source.site(*chain[0]),
                source.site(*chain[-1]),
                f"{source.shown(chain[0][0])}:{chain[0][1]}",
                chain,
                kind,
                *rest,
            )
            for (chain, kind), rest in list(self._spots.items())
            if source
        ]
        reach = {
            "spots": spots,
            "statements": self._statements,
            "has_fixed_path": not self._changed.isdisjoint(self._existed),
            "older_database": next((path for path in sorted(self._changed) if self._existed.get(path)), ""),
        }
        self._spots, self._changed, self._statements = {}, set(), 0
        return reach
