"""What a check may need of a workload and its observer, and which of that each of them lacks."""

from __future__ import annotations

import enum


class Ability(enum.Enum):
    SEE_USE = enum.auto()
    """See that the application uses the database or is refused by it, and stop or fail it there."""
    SEE_STATEMENTS = enum.auto()
    """See each connection, statement and error of the engine, and make a statement raise."""
    PAUSE_THREADS = enum.auto()
    """Stop one thread between two calls of the driver while another goes on."""
    CONNECT = enum.auto()
    """Open a connection of the harness's own to the live database."""
    FORK = enum.auto()
    INSPECT_PROCESS = enum.auto()
    """Measure the process that holds the store, which outlives `close`, after a garbage collection."""


def lacking_in_program(engine: str, blindness: str = "") -> dict[Ability, str]:
    """For a store in another program, which only the tracer observes: each missing ability, with its cause.

    `blindness` says why even the tracer cannot see the store. The drivers' observer lacks no ability.
    """
    causes = {
        Ability.SEE_USE: blindness,
        Ability.SEE_STATEMENTS: "only its system calls can be seen",
        Ability.PAUSE_THREADS: "its threads cannot be stopped between statements",
        Ability.CONNECT: "DuckDB admits no connection from a second process" if engine == "duckdb" else "",
        Ability.FORK: "it cannot be made to fork",
        Ability.INSPECT_PROCESS: "its runtime's memory grows for long after any warm-up",
    }
    return {ability: cause for ability, cause in causes.items() if cause}
