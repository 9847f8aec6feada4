"""Statuses and gates, how they rank, and what it takes for a cell to hold."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Final, Literal, get_args

Status = Literal["failing", "flaky", "inconclusive", "skipped", "missing", "covered"]
Outcome = Literal[Status, "not run"]
Gate = Literal["enforced", "advisory", "tracked", "exempt"]

STATUSES: Final[tuple[Status, ...]] = get_args(Status)
"""Worst first."""
GATES: Final[tuple[Gate, ...]] = get_args(Gate)
"""Strictest first."""
NOT_RUN: Final = "not run"


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index, default="missing")


def strictest(gates: Iterable[Gate]) -> Gate:
    return min(gates, key=GATES.index)


def breaks(status: Outcome, *, required: bool) -> bool:
    """Whether this status, at one level, keeps its cell from holding."""
    if required:
        return status not in ("covered", NOT_RUN)
    return status in ("failing", "flaky")


def holds(statuses: Collection[tuple[str, Status]], required: Collection[str]) -> bool:
    """Whether a cell with these (level, status) pairs is proven."""
    covered = {level for level, status in statuses if status == "covered"}
    return covered.issuperset(required) and not any(breaks(status, required=False) for _, status in statuses)
