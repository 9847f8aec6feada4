"""How a check's file declares its logic for a source. The catalog finds these objects."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from .blame import Places
from .check import Check
from .effects import StoreHistory
from .engines import BOTH, EngineName
from .finding import Finding
from .fixes import Fix
from .point import Kind
from .run import Run
from .snapshot import Snapshot
from .statement import Statement
from .write import Write

Form = Literal["bad", "good", "earlier"]

_CONNECT = {
    "sqlite": 'db = sqlite3.connect(path)\n    db.executescript("PRAGMA journal_mode = WAL; {}")',
    "duckdb": 'db = duckdb.connect(str(path))\n    db.execute("{}")',
}


@dataclass(frozen=True, kw_only=True)
class Example:
    """Code that fails a check, and the same code mended. The project's tests run both."""

    bad: str
    good: str
    test: str
    """The body of a test, which has `app`, `path`, and `db` from `app.connect(path)`."""
    schema: str = "CREATE TABLE IF NOT EXISTS notes (text)"
    """For the `connect` that is added to code that has none."""
    engine: EngineName = "sqlite"
    earlier: str = ""
    """The release whose stores both forms open."""

    def code(self, form: Form) -> str:
        return textwrap.dedent(getattr(self, form)).strip()

    def files(self, form: Form) -> dict[str, str]:
        """Return a whole project, by the names of its files."""
        code = self.code(form)
        if "def connect" not in code:
            code += (
                f"\n\n\ndef connect(path):\n    {_CONNECT[self.engine].format(self.schema)}\n    return db"
            )
        modules = [
            name
            for name in ("duckdb", "logging", "os", "shutil", "sqlite3", "threading", "time")
            if f"{name}." in code
        ]
        body = textwrap.indent(f'path = tmp_path / "app.db"\ndb = app.connect(path)\n{self.test}', "    ")
        return {
            "app.py": f"import {', '.join(modules)}\n\n\n{code}\n",
            "test_app.py": f"import app\n\n\ndef test_it(tmp_path):\n{body}\n",
        }


@dataclass(frozen=True, kw_only=True)
class Description:
    """What the manual and `explain` say of a check for a source, in Markdown with no links."""

    summary: str
    """The bug in one line, for the list of checks."""
    bug: str
    """Why the bug happens, and what a user suffers."""
    method: str
    """What the check does, and when a site fails."""
    failures: Sequence[str] = ()
    """A list that completes `method`."""
    fixes: Mapping[str, Fix] = field(default_factory=dict)
    """Each fix under the case that it is for, which is empty for an only fix. By default, the check's own."""
    leaves_alone: Sequence[str]
    """Correct code that looks like the bug."""
    limits: Sequence[str]


class Upgrade(NamedTuple):
    """An earlier store, and the database of a test that it is to replace."""

    earlier: Snapshot
    database: int
    """Which of those that the test opens."""
    new: StoreHistory
    """What today's code makes of that database in the test."""
    own: Snapshot
    """Today's store at its fullest."""


_Logic = TypeVar("_Logic")


@dataclass(kw_only=True)
class SourceCheck(Generic[_Logic]):
    """Decorates the function that is a check's logic."""

    check: Check
    description: Description
    example: Example
    faults: tuple[str, ...] = ()
    """The kinds of fault that it injects."""
    cost: int = 1
    """Checks that cost less are tried first."""
    logic: _Logic = field(init=False)

    def __call__(self, logic: _Logic) -> SourceCheck[_Logic]:
        self.logic = logic
        return self


@dataclass(kw_only=True)
class Observation(SourceCheck[Callable[[Write], Finding | None]]):
    """It is given each statement of the watched run that is of its kinds, and costs no other run.

    A statement for which it returns None is not one of its sites.
    """

    on: tuple[Kind, ...] = ("rows",)
    cost: int = -1
    is_excused_by: Callable[[Statement, Statement], bool] | None = None
    """Whether a statement that did not hold is excused by a second one, which held in any test."""


def has_the_same_callers(statement: Statement, other: Statement) -> bool:
    """Return whether `other` is the same change through the same callers, and perhaps more above them."""
    return statement.summary == other.summary and other.chain[: len(statement.chain)] == statement.chain


@dataclass(kw_only=True)
class Experiment(SourceCheck[Callable[[Write, Run], Iterable[Finding]]]):
    """It is given each statement that it fits, and runs that statement's test again under plans."""

    on: tuple[Kind, ...] = ("rows",)
    engines: tuple[EngineName, ...] = BOTH
    finds_lost_data: bool = False
    """It often does, so under a budget it is among the first."""
    needs_teardown: bool = False
    """A failure is certain only once the fixtures have been torn down, as that may still raise the error."""
    only_if: Callable[[Statement, Places], bool] | None = None
    """Narrows it to some statements of the watched run. The others cost no run, and are not its sites."""

    def fits(self, statement: Statement, place: Places) -> bool:
        is_of_its_kind = statement.point.kind in self.on and statement.connection.engine in self.engines
        return is_of_its_kind and (self.only_if is None or self.only_if(statement, place))


class StoreExperiment(SourceCheck[Callable[[Upgrade, Run], Iterable[Finding]]]):
    """It is given each earlier store."""
