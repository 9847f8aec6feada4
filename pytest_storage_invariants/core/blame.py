"""Finds the site: the function of a source that has to change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .effects import Effect
from .point import Chain, Line
from .statement import Statement


class Place(NamedTuple):
    """A line of the source, with what its syntax says of it."""

    function: str
    """`path:qualified.name`."""
    where: str = ""
    """`path:line`."""
    relays: bool = False
    """It passes on SQL that its function was given."""
    wraps: bool = False
    """It calls a function that it was given, as a decorator does."""
    is_guarded: bool = False
    """It is in a `try` or a `with`, or its function begins or ends transactions."""
    catches: bool = False
    """An error that is raised here may go no further."""
    handler: int = 0
    """The line of the `except` that may catch it."""
    returns: bool = False
    drops_result: bool = False
    """It is a call whose result nothing takes."""
    takes_data: bool = False
    """Its function has an argument beside its object and its database, as `save` has and `flush` has not."""
    commits_later: bool = False
    """Its function calls a `commit` further down."""
    expects_missing: bool = False
    """A handler around it looks for the error of a missing table or column."""
    retries_for_ever: bool = False
    """Its handlers can only raise, or go round an endless loop."""


Places = Callable[[Line], Place]


def without_helpers(chain: Chain, place: Places) -> Chain:
    """Return the chain from the first frame that chose its SQL itself."""
    return next((chain[index:] for index, line in enumerate(chain) if not place(line).relays), chain[-1:])


def entry_point(chain: Chain, place: Places) -> str:
    return next((place(line) for line in reversed(chain) if not place(line).wraps), place(chain[0])).function


def owner(statement: Statement, place: Places) -> tuple[str, str]:
    """The function in which the statement's transaction begins and commits, or else the entry point.

    A helper that does so for its callers is not their site. It is given second, as their common cause.
    """
    chain = statement.chain
    if not (statement.began_at and statement.committed_at):
        return entry_point(chain, place), ""
    return parting(chain, [statement.began_at, statement.committed_at], place)


def parting(chain: Chain, others: Sequence[Chain], place: Places) -> tuple[str, str]:
    """The last function that these chains share, as `owner` gives it."""
    depth = 0
    for lines in zip(chain[::-1], *(each[::-1] for each in others), strict=False):
        if len({place(line).function for line in lines}) > 1:
            break
        depth += 1
        if len(set(lines)) > 1:
            break
    index = len(chain) - max(depth, 1)
    helper = place(chain[index]).function
    while index and place(chain[index]).wraps:
        index -= 1
    index = max(index, len(chain) - len(without_helpers(chain, place)))
    site = place(chain[index]).function
    return site, helper if helper != site else ""


def where(chain: Chain, place: Places) -> str:
    return place(without_helpers(chain, place)[0]).where


def catcher(statement: Statement, effect: Effect, place: Places) -> str:
    """The function that caught the error. If a task or a future kept it, the one that started that work."""
    chain = statement.chain
    if effect.seen_at is None:
        return place(without_helpers(chain, place)[0]).function
    functions, last = [place(line).function for line in chain], place(effect.seen_at).function
    callers = functions[functions.index(last) + 1 :] if last in functions else []
    return last if effect.left_at or not callers else callers[0]
