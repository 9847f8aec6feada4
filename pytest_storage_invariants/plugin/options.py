"""What the flags ask for."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from ..core.errors import BadInput
from ..ledger.registry.model import Registry
from ..ledger.registry.site_names import canonical
from ..ledger.render.report_files import check_report_paths
from ..ledger.text import limits
from ..ledger.text.spelling import quoted

_DRY_RUNS = {
    "collectonly": "--collect-only",
    "setupplan": "--setup-plan",
    "setuponly": "--setup-only",
    "showfixtures": "--fixtures",
    "show_fixtures_per_test": "--fixtures-per-test",
}


class Options(NamedTuple):
    check: bool
    accept: bool
    shard: bool
    levels: tuple[str, ...]
    reports: tuple[Path, ...]
    dry_run: str
    """The flag that keeps pytest from running tests, if one is given."""
    part: tuple[int, int] | None
    site: str
    """The one site to try, in a run that has no gate."""


def read_options(config: pytest.Config, registry: Registry) -> Options:
    given = config.option
    options = Options(
        check=given.invariants_check,
        accept=given.invariants_accept,
        shard=given.invariants_shard,
        levels=registry.chosen_levels(given.invariants_level),
        reports=tuple(config.invocation_params.dir / path for path in given.invariants_report),
        dry_run=next((flag for name, flag in _DRY_RUNS.items() if getattr(given, name, False)), ""),
        part=_part(given.invariants_part),
        site=canonical(given.invariants_site or ""),
    )
    if options.site and (options.check or options.accept or options.shard or options.reports):
        raise BadInput("--invariants-site has no gate and no report. Leave out the other --invariants flags.")
    if options.part and not options.shard:
        raise BadInput("--invariants-part divides the trials among shards. Add --invariants-shard.")
    if options.check + options.accept + options.shard > 1:
        raise BadInput("Choose one of --invariants-check, --invariants-accept and --invariants-shard.")
    if options.check and options.dry_run:
        raise BadInput(f"--invariants-check has to run the tests. Leave out {options.dry_run}.")
    if options.shard and not getattr(given, "xmlpath", None):
        raise BadInput("--invariants-shard records its evidence in a JUnit file. Add --junitxml=PATH.")
    if options.shard and options.reports:
        raise BadInput("A shard has no gate to report on. Use `storage-invariants report --report PATH`.")
    check_report_paths(options.reports, registry)
    return options


def _part(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch("([0-9]{1,9})/([0-9]{1,9})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2]) <= limits.PARTS):
        raise BadInput(
            f"--invariants-part must be K/N, such as 1/4, with K from 1 to N and N at most {limits.PARTS}, "
            f"not {quoted(text)}."
        )
    return int(match[1]), int(match[2])
