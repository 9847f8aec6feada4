"""The entries of `except_at` that a record of sites shows to be mended, gone or moved."""

from __future__ import annotations

from collections.abc import Sequence

from ..committed.functions import has_function
from ..committed.sites import Sites, named
from ..registry.model import Cell


def moved_entries(except_at: Sequence[str], sites: Sites) -> dict[str, list[str]]:
    """Return each entry that excuses faults under other names, with those names."""
    moved: dict[str, list[str]] = {}
    for name, site in named(sites, "known fault").items():
        for alias in site.aliases if name not in except_at else ():
            moved.setdefault(alias, []).append(name)
    return moved


def needless_entries(cell: Cell, sites: Sites) -> dict[str, str]:
    """Return each entry that excuses nothing, with why.

    A function that was not tried may still have its fault. A name that is gone may be that of a site that
    now fails. The entries for both are still needed.
    """
    moved, needless = moved_entries(cell.except_at, sites), {}
    for entry in (entry for entry in cell.except_at if entry not in moved):
        if entry not in sites:
            if not named(sites, "failing") and not has_function(cell, entry):
                needless[entry] = "no longer exists"
        elif sites[entry].status in ("covered", "caller"):
            needless[entry] = "holds"
        elif sites[entry].harm == "advice":
            needless[entry] = "has only advice"
    return needless
