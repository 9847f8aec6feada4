"""Tells the statements that open a store from those that use it, by the names of the functions above them."""

from __future__ import annotations

import re

from .blame import Places
from .statement import Statement

_OPENS = re.compile(
    r"(post_init|a?enter|(re)?open|connect|init|initiali[sz]e|set_?up|(on_)?start(up)?|boot(strap)?|migrate"
    r"|ensure|seed|lifespan|ready)(_\w+)?|load|prepare"
    r"|((get|make|load|prepare)_)?(db|database|store|storage|conn|connection|engine|app)"
    r"|(create|build)_(app|engine|connection)"
)
_STARTS_AFRESH = re.compile(
    r"(reset|rebuild|recreate|reindex|clear|wipe|drop|import|export|restore)(_\w+)?"
    r"|new|create|(new|create)_(db|database|store)"
)
_ADDS_A_THING = re.compile(r"(?:open|start|connect|init)_(\w+)")


def function_names(statement: Statement, place: Places) -> list[str]:
    """Return the bare name of each function above a statement, the innermost first."""
    return [re.split(r"[:.]", place(line).function)[-1].strip("_").lower() for line in statement.chain]


def is_part_of_opening(statement: Statement, place: Places) -> bool:
    """False for what `reset` runs, and for the row that `open_ticket` adds to `tickets`."""
    names = function_names(statement, place)
    if _STARTS_AFRESH.fullmatch(names[-1]) if names else True:
        return False
    if statement.point.kind == "rows":
        things = [found[1] for found in map(_ADDS_A_THING.fullmatch, names) if found]
        if any(statement.table.endswith(f"{thing}s") for thing in things):
            return False
    return any(map(_OPENS.fullmatch, names))
