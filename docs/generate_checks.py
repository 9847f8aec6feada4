"""Writes checks.md from the catalog. A test fails when the page is out of date."""

from pathlib import Path

from pytest_storage_invariants.checks.catalog import CHECKS, SOURCE_CHECKS
from pytest_storage_invariants.cli.explain import facts
from pytest_storage_invariants.core.check import Check
from pytest_storage_invariants.core.engines import ENGINE_TITLES

PAGE = Path(__file__).with_name("checks.md")
TEMPLATE = """\
<!-- Generated from the catalog by `make generated`. -->

# The built-in checks

This page has each check's claim and limits. `storage-invariants explain ID` also prints what the check does,
which stores it fits, its settings and the usual fix.

A check is for both SQLite and DuckDB unless it names one. *Needs* names the adapter's
[optional operations](adapters.md#operations). An *optional* check is a promise that a sound store may choose
not to make: `probe` and `init` run it only when it is named, or with `--all`.

## Through your tests

These need [no adapter](how-it-works.md). All but the upgrade check also run with one, and the operations and
limits given here are for that case. With a source, see [what fails a site](how-it-works.md#findings)
and [the limits](how-it-works.md#what-green-means).

{with_source}

## With an adapter

{with_adapter}

## Settings

These go under `with:` in the [registry](registry.md#keys), and apply to adapters.

{settings}
"""


def entry(check: Check) -> str:
    notes = [f"{ENGINE_TITLES[check.engines[0]]} only"] if len(check.engines) == 1 else []
    if check.needs:
        notes.append("needs " + ", ".join(f"`{name}`" for name in check.needs))
    if check.optional:
        notes.append("optional")
    aside = f" ({'; '.join(notes)})" if notes else ""
    return f"- **`{check.id}`**{aside}: {check.claim}\n  - Limits: {check.limits}"


def settings() -> list[str]:
    """Each setting once, with its check if no other has it."""
    owners: dict[str, list[str]] = {}
    for check in CHECKS.values():
        for title, text in facts(check):
            if title == "Setting":
                owners.setdefault(text, []).append(check.id)
    return [f"- {text}" + (f" (`{ids[0]}`)" if len(ids) == 1 else "") for text, ids in sorted(owners.items())]


def page() -> str:
    checks = CHECKS.values()
    return TEMPLATE.format(
        with_source="\n".join(entry(check) for check in checks if check.id in SOURCE_CHECKS),
        with_adapter="\n".join(entry(check) for check in checks if check.id not in SOURCE_CHECKS),
        settings="\n".join(settings()),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
