"""`storage-invariants explain`: the catalog, or all that is declared of one check."""

from __future__ import annotations

import argparse
import textwrap

from ..adapter.scene.survey import REQUIRED_OPERATIONS
from ..checks.catalog import ADAPTER_CHECKS, CHECKS, SOURCE_CHECKS
from ..core.abilities import lacking_in_program
from ..core.check import Check
from ..core.engines import ENGINE_TITLES, EngineName
from ..core.errors import BadInput
from ..core.settings import Setting
from ..ledger.text.quantities import duration_text
from ..ledger.text.spelling import quoted, suggestion
from .gating import Commands

_WIDTH = 100
_INDENT = 12


def add_parser(commands: Commands) -> None:
    text = "list the built-in checks, or describe one"
    parser = commands.add_parser("explain", help=text, description=text)
    parser.add_argument("id", nargs="?", metavar="ID")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.id is None:
        for check in CHECKS.values():
            notes = [_engines(check.engines), _needs(check), "fits a source" * (check.id in SOURCE_CHECKS)]
            print(f"{check.id}  ({'; '.join(filter(None, notes))})")
            print(textwrap.fill(check.claim, _WIDTH, initial_indent="    ", subsequent_indent="    "))
        print("\nFor one check's scenario, settings, limits and usual fix: storage-invariants explain ID")
        return 0
    check = known_check(options.id)
    print(f"{check.id}\n")
    for title, text in facts(check):
        lead = title.ljust(_INDENT)
        print(textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * _INDENT))
    return 0


def known_check(check_id: str) -> Check:
    if check_id not in CHECKS:
        raise BadInput(f"there is no built-in check {quoted(check_id)}. {suggestion(check_id, CHECKS)}")
    return CHECKS[check_id]


def facts(check: Check) -> list[tuple[str, str]]:
    """What the terminal and the manual both say of a check."""
    stores = _engines(check.engines)
    if check.needs_wal:
        stores = stores.replace("SQLite", "SQLite in WAL mode")
    memory = f"; in memory too on {_engines(check.in_memory)}" if check.in_memory else ", on file"
    operations = ", ".join(f"`{name}`" for name in (*REQUIRED_OPERATIONS, *check.needs))
    facts = [
        ("Claim", f"{check.claim} ({check.class_}{', optional' if check.optional else ''})"),
        ("Engines", stores + memory),
        ("Programs", _programs(check)),
        ("Source", "yes, through your own tests" if check.id in SOURCE_CHECKS else "no: it needs an adapter"),
        ("Operations", operations),
        ("Scenario", check.scenario),
        *(("Setting", _setting(setting)) for setting in check.settings),
        ("Limits", check.limits),
        ("Usual fix", check.fix),
    ]
    of_adapters = () if check.id in ADAPTER_CHECKS else ("Programs", "Operations")
    return [fact for fact in facts if fact[0] not in of_adapters]


def _programs(check: Check) -> str:
    """Whether it fits a store in a program that the adapter starts."""
    obstacles = {engine: check.obstacle(lacking_in_program(engine)) for engine in check.engines}
    fitting = tuple(engine for engine, obstacle in obstacles.items() if not obstacle)
    causes = "; ".join(dict.fromkeys(filter(None, obstacles.values())))
    if not fitting:
        return f"no: {causes}"
    return f"on {_engines(fitting)}; {causes}" if causes else "yes"


def _engines(engines: tuple[EngineName, ...]) -> str:
    return " and ".join(ENGINE_TITLES[engine] for engine in engines)


def _needs(check: Check) -> str:
    needs = f"needs {', '.join(check.needs)}" if check.needs else ""
    return "; ".join(filter(None, [needs, "optional" if check.optional else ""]))


def _setting(setting: Setting) -> str:
    spell = duration_text if setting.kind == "duration" else "{:.12g}".format
    on_duckdb = f", on DuckDB {spell(setting.duckdb_default)}" if setting.duckdb_default else ""
    return f"`{setting.name}` (default {spell(setting.default)}{on_duckdb}): {setting.meaning}"
