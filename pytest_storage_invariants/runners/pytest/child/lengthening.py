"""Makes a call with ever longer lists in place of the test's own, until it meets a limit of the engine."""

from __future__ import annotations

import itertools
import re
from types import FrameType

from ....core import sql
from ....core.effects import LongList
from ....core.plan import LengthenLists
from ....core.point import Chain
from ....core.recording import Call
from ....system.drivers.links import Link, Listener
from ....system.drivers.transaction import CONTROL
from .databases import Databases
from .lists import arguments_of, lengthened, lists_in
from .performer import Performer, Tools
from .replay import Replay

_LONG = 1100
"""Over both engines' limit on the depth of an expression, and SQLite's on the parts of a compound SELECT."""
_LIMITS = {
    "too many SQL variables": "variables",
    "variable number must be between": "variables",
    "Expression tree is too large": "an expression's depth",
    "Max expression depth limit": "an expression's depth",
    "parser stack overflow": "nesting",
    "memory exhausted at or near": "nesting",
    "too many terms in compound SELECT": "the parts of a compound SELECT",
}
_VARIABLE = re.compile(r"\?|(?<![\w:'])[:$@]\w")
_SQLITE_LIMIT_VARIABLE_NUMBER = 9
_MOST_IN_COMMON_BUILDS = 250_000


def _most_variables(link: Link) -> int:
    if link.is_apsw:
        return int(link.connection().limit(_SQLITE_LIMIT_VARIABLE_NUMBER))
    if hasattr(connection := link.connection(), "getlimit"):  # From Python 3.11.
        return int(connection.getlimit(_SQLITE_LIMIT_VARIABLE_NUMBER))
    return _MOST_IN_COMMON_BUILDS


class _Measure(Listener):
    """Listens to one call. Recording each of its statements would take longer than running them."""

    def __init__(self, databases: Databases) -> None:
        self._databases, self._stacks = databases, databases.stacks
        self.reached: set[Chain] = set()
        self.variables = self.most_variables = 0
        """The most that one statement had, and the most that its connection allows."""
        self.chain: Chain = ()
        self.limit = self.error = ""

    def opened(self, link: Link) -> None:
        self._databases.opened(link)

    def statement(self, link: Link, statement: str) -> None:
        if sql.verb(statement[:200], link.engine) in CONTROL:
            return
        self.limit = ""  # The call has gone on after any error, perhaps with pieces of the list.
        self.reached.add(self._stacks.current().chain)
        if link.engine == "sqlite" and (count := len(_VARIABLE.findall(statement))) > self.variables:
            self.variables, self.most_variables = count, _most_variables(link)

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        if error and self.meet(str(error)):
            self.chain = self._stacks.current().chain

    def meet(self, error: str) -> bool:
        """Return whether the error is a limit that the call had not just met."""
        if not self.limit and (words := next((words for words in _LIMITS if words in error), None)):
            self.limit, self.error = _LIMITS[words], error[error.index(words) :].partition(". ")[0]
            return True
        return False


class Lengthening(Performer):
    def __init__(self, action: LengthenLists, tools: Tools) -> None:
        super().__init__(tools)
        self._action, self._links, self._numbers = action, tools.links, itertools.count()

    def entered(self, name: str, frame: FrameType) -> None:
        """The test's own call never runs, so the long one meets the store that was prepared for it."""
        if name != self._action.call:
            return
        if any(lists_in(arguments_of(frame))) and Replay(frame).is_possible:
            self._disturbance.watch(Call())
            with self._disturbance.hurried():
                self._recording.long_list = self._search(frame)
        self._disturbance.give_up()

    def _search(self, frame: FrameType) -> LongList:
        found, measure = self._call(frame, _LONG)
        if found.limit:
            return self._shortest(frame, found)
        if measure.variables < _LONG or measure.error:  # With an error, it has recovered.
            return found
        each = measure.variables // _LONG
        return self._call(frame, (measure.most_variables - measure.variables) // each + _LONG + 1)[0]

    def _shortest(self, frame: FrameType, failure: LongList) -> LongList:
        """Bisect for the fewest items that meet a limit."""
        taken = 0
        while failure.items - taken > 1:
            found, _ = self._call(frame, (taken + failure.items) // 2)
            if found.limit:
                failure = found
            else:
                taken = found.items
        return failure

    def _call(self, frame: FrameType, items: int) -> tuple[LongList, _Measure]:
        given = arguments_of(frame)
        paths = list(lists_in(given))
        replay = Replay(frame, lengthened(given, paths, items, self._numbers))
        measure, recorder = _Measure(self._databases), self._links.listener
        self._links.listener = measure
        try:
            error = replay.call_untraced()
        finally:
            self._links.listener = recorder
        measure.meet(error)
        argument = " and ".join(f"`{path[-1]}`" for path in paths)
        error = measure.error if measure.limit else error
        return LongList(
            argument, items, measure.limit, error, measure.chain, frozenset(measure.reached)
        ), measure
