"""The statement that a check is to test, with its fault-free run and what the syntax says of its code."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol

from . import blame
from .blame import Place
from .effects import Overlapped
from .finding import Finding, Mark
from .point import Chain, Line, Point
from .recording import Call, Recording
from .statement import Connection, Statement


class SourceIndex(Hashable, Protocol):
    def place(self, line: Line) -> Place: ...

    def role(self, line: Line) -> str:
        """Return whose file it is: source, test, project or library."""

    def chooses_memory(self, connection: Connection, chain: Chain) -> bool:
        """Return whether the source spells out that a database, used from `chain`, is in memory."""

    def mentions(self, pattern: str) -> bool:
        """Return whether the source, or an SQL file beside it, has a match in any letter case."""

    def may_be_lent(self, statement: Statement, call: Overlapped) -> bool:
        """Return whether the connection that a test gave to a call may be meant for one caller alone."""

    def names_a_database(self, chain: Chain) -> bool:
        """Return whether these files, or any that they import, configure a database for a library to open."""


@dataclass(frozen=True)
class Write:
    statement: Statement
    """As the control ran it."""
    control: Recording
    source: SourceIndex

    @property
    def call(self) -> Call:
        return self.control.calls[self.statement.call]

    @property
    def beside(self) -> list[Statement]:
        """All statements of its call."""
        return self.control.statements_of(self.statement.call)

    @property
    def engine(self) -> str:
        return self.statement.connection.engine

    @property
    def is_own_connection(self) -> bool:
        """Whether the source opened its connection, or configured the library that did."""
        if not (files := self.statement.connection.made_in):
            return self.source.names_a_database(self.statement.chain)
        roles = (self.source.role((file, 0)) for file in files)
        return next((role for role in roles if role != "library"), "") == "source"

    @property
    def commits_itself(self) -> bool:
        return self.control.commits_itself(self.statement)

    @property
    def commit(self) -> Point | None:
        """The COMMIT that stored it, if its own call ran one."""
        found = self.statement.committed_by and self.control.at(self.statement.committed_by)
        return found.point if found and found.call == self.statement.call else None

    @property
    def may_catch(self) -> bool:
        """Whether the source has a handler above it, which may tell one error from another."""
        return any(self.source.place(line).catches for line in self.statement.chain)

    @property
    def is_relayed(self) -> bool:
        """Whether the source only passed on SQL that the test gave it, or called a stand-in that ran it."""
        return self.statement.is_by_test or all(self.source.place(it).relays for it in self.statement.chain)

    @property
    def entry_point(self) -> str:
        return blame.entry_point(self.statement.chain, self.source.place)

    def blaming_the_setting(self, finding: Finding, setting: str) -> Finding | None:
        """Name a setting of its connection as the cause. Return None if the test chose it, not the source."""
        line = self.statement.connection.opened_at
        role = self.source.role(line) if line else "library"
        if line and role == "source":
            cause = f"{setting} in what {self.source.place(line).function} opens"
            return replace(finding, cause=cause, marks=(Mark((line,), f"this connection has {setting}"),))
        is_configured = role == "library" and self.source.names_a_database(self.statement.chain)
        return replace(finding, cause=setting) if is_configured else None
