"""Writes checks.md from the catalog. A test fails when the page is out of date."""

from pathlib import Path

from pytest_storage_invariants.cli.explain import facts
from pytest_storage_invariants.harness.catalog import CATALOG
from pytest_storage_invariants.harness.engines.database import ENGINE_TITLES
from pytest_storage_invariants.harness.suite.checks import SOURCE_CHECKS

PAGE = Path(__file__).with_name("checks.md")
INTRODUCTION = """\
<!-- Generated from the catalog by `make generated`. -->

# The built-in checks

Each check drives your code through its [adapter](adapters.md). `storage-invariants explain ID` prints the
same text, and settings go under `with:` in the [registry](registry.md). [Adapters](adapters.md#verdicts)
explains the verdicts. An *optional* check is a promise that a sound store may choose not to make: `probe` and
`init` run it only when it is named or with `--all`. A check that *fits a source* can also run with
[no adapter](no-adapter.md), through your own tests; the scenario and settings below are those for an adapter.
"""


def page() -> str:
    lines = [INTRODUCTION, "| Check | Engines | Needs | Fits a source |", "|---|---|---|---|"]
    for check in CATALOG.values():
        engines = ", ".join(ENGINE_TITLES[engine] for engine in check.engines)
        needs = ", ".join(f"`{name}`" for name in check.needs)
        needs += f"{needs and '; '}optional" if check.optional else ""
        source = "yes" if check.id in SOURCE_CHECKS else ""
        lines.append(f"| [`{check.id}`](#{check.id.replace('.', '')}) | {engines} | {needs} | {source} |")
    for check in CATALOG.values():
        (_, claim), *others = facts(check)
        lines += ["", f"## {check.id}", "", claim, "", *(f"- **{title}:** {text}" for title, text in others)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
