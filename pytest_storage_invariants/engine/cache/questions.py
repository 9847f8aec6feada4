"""Notes what a check asks of the source's text. The answers may rest on code that no run called."""

from __future__ import annotations

from typing import NamedTuple

from ...core.blame import Place
from ...core.effects import Overlapped
from ...core.point import Chain, Line
from ...core.statement import Connection, Statement
from ...core.write import SourceIndex


class Question(NamedTuple):
    method: str
    arguments: tuple[object, ...]
    answer: bool

    def has_same_answer(self, index: SourceIndex) -> bool:
        return bool(getattr(index, self.method)(*self.arguments) == self.answer)


class NotingIndex:
    """A `SourceIndex`. Places and roles are of code that ran, so they need no note."""

    def __init__(self, index: SourceIndex) -> None:
        self._index = index
        self.questions: list[Question] = []

    def place(self, line: Line) -> Place:
        return self._index.place(line)

    def role(self, line: Line) -> str:
        return self._index.role(line)

    def chooses_memory(self, connection: Connection, chain: Chain) -> bool:
        return self._ask("chooses_memory", connection, chain)

    def mentions(self, pattern: str) -> bool:
        return self._ask("mentions", pattern)

    def may_be_lent(self, statement: Statement, call: Overlapped) -> bool:
        return self._ask("may_be_lent", statement, call)

    def names_a_database(self, chain: Chain) -> bool:
        return self._ask("names_a_database", chain)

    def _ask(self, method: str, *arguments: object) -> bool:
        answer: bool = getattr(self._index, method)(*arguments)
        self.questions.append(Question(method, arguments, answer))
        return answer
