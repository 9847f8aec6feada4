"""Chooses the statements to try, and the tests to try them with, from what the watched run reached."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..core import blame
from ..core.steps import Line
from ..runners.pytest.messages import Reach, Spot, Test
from ..system.confinement.refusals import Refusal
from .source_index import Outline

_MOST_TESTS = 3
_ENOUGH_STATEMENTS = 200


class Way(NamedTuple):
    """A test that reaches a target. The better one sorts first."""

    cost: tuple[bool | int, ...]
    test: Test
    spot: Spot
    has_threads: bool
    has_fixed_port: bool
    has_passed: bool
    refusals: tuple[Refusal, ...]


@dataclass(eq=False)
class Target:
    """A statement under one set of handlers, from one entry point."""

    ways: list[Way] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    """Those of every chain that it stands for."""

    @property
    def spot(self) -> Spot:
        return self.ways[0].spot


class Survey:
    """Its size follows the source, and not the number of tests."""

    def __init__(self, outline: Outline) -> None:
        self.has_database = self.has_fixed_port = False
        self.refusals: set[Refusal] = set()
        self.outside: dict[Line, tuple[str, str]] = {}
        """The summary and the test of each write by the project's code outside the source."""
        self.fillers: dict[frozenset[str], tuple[bool, bool, int, Test]] = {}
        """For each set of tables, the best test that changes their rows, after how it ranks."""
        self._outline = outline
        self._targets: dict[tuple[object, ...], Target] = {}

    @property
    def targets(self) -> list[Target]:
        return [self._targets[key] for key in sorted(self._targets)]

    def add(self, reach: Reach) -> None:
        self.has_database |= reach.has_database
        self.has_fixed_port |= reach.has_fixed_port
        refusals = (reach.refused,) if reach.refused else ()
        self.refusals.update(refusals)
        if reach.tables:
            rank = (not reach.passed, reach.is_slow, -min(reach.statements, _ENOUGH_STATEMENTS), reach.test)
            tables = frozenset(reach.tables)
            self.fillers[tables] = min(self.fillers.get(tables, rank), rank)
        for line, summary in reach.outside.items():
            self.outside[line] = min(self.outside.get(line, found := (summary, reach.test.id)), found)
        for spot in reach.spots:
            target = self._targets.setdefault(self._likeness(spot), Target())
            target.functions.update(self._outline.place(line).function for line in spot.chain)
            cost = (
                not reach.passed,
                reach.has_threads,
                not spot.is_on_file,
                spot.phase != "call",
                reach.is_slow,
            )
            facts = (reach.has_threads, reach.has_fixed_port, reach.passed, refusals)
            way = Way((*cost, reach.statements), reach.test, spot, *facts)
            by_test = {each.test: each for each in sorted([*target.ways, way], reverse=True)}
            ways = sorted(by_test.values())
            on_file = [each for each in ways if each.spot.is_on_file][:1]
            target.ways = sorted({*ways[:_MOST_TESTS], *on_file})

    def _likeness(self, spot: Spot) -> tuple[object, ...]:
        """A frame that only passes an error on cannot change what becomes of it."""
        place = self._outline.place
        kept, is_caught = {spot.chain[0], blame.without_helpers(spot.chain, place)[0]}, False
        for line in spot.chain:
            if is_caught or place(line).is_guarded:
                kept.add(line)
            is_caught |= place(line).catches
        return blame.entry_point(spot.chain, place), tuple(sorted(kept)), spot.kind, spot.engine
