"""Chooses the statements to try, and the tests to try them with, from the recordings of the watched run."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..checks.catalog import EXPERIMENTS
from ..core import blame
from ..core.point import Chain, Line, shared_callers
from ..core.recording import Recording, Test
from ..core.refusal import Refusal, likeliest
from ..core.statement import Statement
from .source_index import SourceIndex

_MOST_TESTS = 3
_ENOUGH_STATEMENTS = 200
_LONG_SLEEP = 2.0
_LONG_MIGRATION = 10
"""In changes of the schema."""
_SLOW_SECONDS = 30.0
"""Far above an ordinary test on a busy machine, as the choice of a test decides which sites are listed."""


@dataclass(frozen=True, order=True)
class Sighting:
    """A test that reaches a candidate. The better test sorts first."""

    cost: tuple[bool | int, ...]
    test: Test
    statement: Statement = field(compare=False)
    test_passed: bool = field(compare=False)
    has_threads: bool = field(compare=False)
    has_fixed_port: bool = field(compare=False)
    refusal: Refusal | None = field(compare=False)
    """If the test failed, what confinement refused it."""
    tables: int = field(default=0, compare=False)
    """In how many tables the test changes rows."""
    seconds: float = field(compare=False, default=0.0)


@dataclass(eq=False)
class Candidate:
    """A statement to try: once for each entry point, and again under other handlers or flags."""

    sightings: list[Sighting] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    """The functions of every chain that it stands for."""

    @property
    def statement(self) -> Statement:
        return self.sightings[0].statement

    def add(self, sighting: Sighting) -> None:
        """Keep the best few tests, the best on a file, the best with a list, and the fullest that opens."""
        by_test = {it.test: it for it in sorted([*self.sightings, sighting], reverse=True)}
        ranked = sorted(by_test.values())
        on_file = [it for it in ranked if it.statement.connection.is_on_file]
        with_list = [it for it in ranked if "takes a list" in it.statement.traits]
        openers = [it for it in ranked if "opens" in it.statement.traits and it.test_passed]
        fullest = sorted(openers, key=lambda it: -it.tables)
        self.sightings = sorted({*ranked[:_MOST_TESTS], *on_file[:1], *with_list[:1], *fullest[:1]})


class Survey:
    """All that is kept of the watched run. Its size follows the source, and not the number of tests."""

    def __init__(self, index: SourceIndex) -> None:
        self.has_database = self.has_fixed_port = False
        self.unseen_drivers: set[str] = set()
        self.refusals: set[Refusal] = set()
        self.outside: dict[Line, tuple[str, str]] = {}
        """The summary and the test of each write by the project's code outside the source."""
        self.fillers: dict[frozenset[str], tuple[bool, bool, int, Test]] = {}
        """For each set of tables, the best test that changes their rows, after how it ranks."""
        self._index = index
        self._candidates: dict[tuple[object, ...], Candidate] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for _, candidate in sorted(self._candidates.copy().items())]

    def add(self, test: Test, recording: Recording) -> None:
        passed = recording.test_passed
        is_slow = recording.slept > _LONG_SLEEP or recording.seconds > _SLOW_SECONDS
        self.has_database |= recording.has_database
        self.unseen_drivers |= recording.unseen_drivers
        self.has_fixed_port |= recording.has_fixed_port
        if refusal := likeliest(recording.refusals):
            self.refusals.add(refusal)
        if tables := frozenset(recording.tables):
            rank = (not passed, is_slow, -min(recording.size, _ENOUGH_STATEMENTS), test)
            self.fillers[tables] = min(self.fillers.get(tables, rank), rank)
        for line, summary in recording.outside.items():
            self.outside[line] = min(self.outside.get(line, found := (summary, test.id)), found)
        statements = [*recording.statements, *filter(self._table_under_a_handler, recording.further)]
        for statement in statements:
            statement.is_shared = self._index.sharing.is_shared(statement)
        inside = _inside_migrations(recording.statements)
        for statement in filter(self._fits_a_check, statements):
            key = self._key(statement, by_entry_point=statement.chain not in inside)
            candidate = self._candidates.setdefault(key, Candidate())
            candidate.functions.update(self._index.place(line).function for line in statement.chain)
            is_in_memory, is_in_fixture = not statement.connection.is_on_file, statement.point.phase != "call"
            cost = (not passed, recording.has_threads, is_in_memory, is_in_fixture, is_slow, recording.size)
            candidate.add(
                Sighting(
                    cost,
                    test,
                    statement,
                    passed,
                    recording.has_threads,
                    recording.has_fixed_port,
                    refusal,
                    len(tables),
                    recording.seconds,
                )
            )

    def _table_under_a_handler(self, statement: Statement) -> str:
        """A line in a loop may write to several tables, and its handler may excuse only some of them."""
        place = self._index.place
        is_caught = (
            statement.point.kind == "rows" and place(blame.without_helpers(statement.chain, place)[0]).catches
        )
        return statement.table if is_caught else ""

    def _fits_a_check(self, statement: Statement) -> bool:
        return any(check.fits(statement, self._index.place) for check in EXPERIMENTS.values())

    def _key(self, statement: Statement, by_entry_point: bool) -> tuple[object, ...]:
        """Leave out each frame that only passes an error on, since it cannot change what becomes of it."""
        place, chain = self._index.place, statement.chain
        kept, is_caught = {chain[0], blame.without_helpers(chain, place)[0]}, False
        for line in chain:
            if is_caught or place(line).is_guarded:
                kept.add(line)
            is_caught |= place(line).catches
        return (
            blame.entry_point(chain, place) if by_entry_point else "",
            tuple(sorted(kept)),
            statement.point.kind,
            statement.connection.engine,
            statement.flags,
            self._table_under_a_handler(statement),
        )


def _inside_migrations(statements: Sequence[Statement]) -> set[Chain]:
    """Return the chains in the middle of each long migration that one line calls.

    An application may migrate from every entry point. Only the first and the last steps touch its other work.
    """
    inside: set[Chain] = set()
    for _, group in itertools.groupby(statements, lambda statement: statement.chain[-1]):
        called = list(group)
        steps = [index for index, statement in enumerate(called) if statement.point.kind == "schema"]
        if len(steps) >= _LONG_MIGRATION:
            callers = shared_callers(called[steps[0]].chain, called[steps[-1]].chain)
            middle = (statement.chain for statement in called[steps[2] : steps[-1]])
            inside.update(chain for chain in middle if chain[-len(callers) :] == callers)
    return inside
