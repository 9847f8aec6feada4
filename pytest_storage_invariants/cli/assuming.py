"""`--assume`, which `probe` and `init` share."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Iterable

from ..checks.catalog import CHECKS
from ..core.assumptions import ASSUMPTIONS, Assumption
from ..core.errors import BadInput
from ..core.verdict import Verdict
from .explain import known_check


def add_assume_option(parser: argparse.ArgumentParser) -> None:
    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in ASSUMPTIONS.items())
    left_out = ", ".join(check.id for check in CHECKS.values() if check.needs_second_process)
    text = f"state a fact about your deployment ({meanings}), which leaves out {left_out}"
    parser.add_argument("--assume", action="append", default=[], choices=ASSUMPTIONS, help=text)


def ruled_out(check_ids: Iterable[str], assume: Collection[Assumption]) -> dict[str, Verdict]:
    """Return the verdict of each of these checks that an assumption rules out."""
    reasons = {check_id: CHECKS[check_id].misfit_under(assume) for check_id in check_ids}
    return {check_id: Verdict("not_applicable", reason) for check_id, reason in reasons.items() if reason}


def refuse_ruled_out(only: Iterable[str], assume: Collection[Assumption]) -> None:
    for check_id in only:
        if reason := known_check(check_id).misfit_under(assume):
            raise BadInput(f"{check_id} does not fit: {reason}. Leave out the check or the assumption.")
