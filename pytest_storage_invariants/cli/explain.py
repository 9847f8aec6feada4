"""`storage-invariants explain`: the catalog, or all that is declared of one check."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Sequence

from ..adapter.scene.survey import REQUIRED_OPERATIONS
from ..checks.catalog import CHECKS, SOURCE_CHECKS
from ..core.abilities import lacking_in_program
from ..core.check import Check
from ..core.engines import ENGINE_TITLES, EngineName
from ..core.errors import BadInput
from ..core.settings import Setting
from ..ledger.registry.model import Subject
from ..ledger.text.quantities import duration_text
from ..ledger.text.spelling import quoted, suggestion
from .check_section import WIDTH, engines_of, section
from .gating import Commands, chosen_registry

_INDENT = 12


def add_parser(commands: Commands) -> None:
    text = "list the built-in checks, or describe one"
    parser = commands.add_parser("explain", help=text, description=text)
    parser.add_argument("id", nargs="?", metavar="ID", help="the check to describe, such as write.is_atomic")
    text = "say what the check does with an adapter (default: only if the nearest registry has an adapter)"
    parser.add_argument("--adapter", action="store_true", help=text)
    parser.set_defaults(run=run, file=None)


def run(options: argparse.Namespace) -> int:
    subjects = [] if options.adapter else _subjects(options)
    has_adapter = options.adapter or any(subject.adapter for subject in subjects)
    has_source = not has_adapter or any(subject.source for subject in subjects)
    if options.id is None:
        _print_list(has_adapter)
        return 0
    check = known_check(options.id)
    if check.id not in SOURCE_CHECKS:
        parts = [f"{check.id} needs an adapter.", _adapter_side(check)]
    elif not check.fits_adapter:
        note = [f"{check.id} runs only through your tests, and not with an adapter."] if has_adapter else []
        parts = [*note, section(SOURCE_CHECKS[check.id])]
    else:
        parts = [section(SOURCE_CHECKS[check.id])] if has_source else []
        parts += [f"{check.id}, with an adapter:", _adapter_side(check)] if has_adapter else []
    print("\n\n".join(parts))
    return 0


def _subjects(options: argparse.Namespace) -> list[Subject]:
    """Return the nearest registry's subjects. A check can be explained with no registry, or a broken one."""
    try:
        return list(chosen_registry(options).subjects.values())
    except BadInput:
        return []


def _print_list(has_adapter: bool) -> None:
    print("These checks run through your own tests. Each finds the bug that is named under it.\n")
    for check_id, declared in sorted(SOURCE_CHECKS.items()):
        with_adapter = "also with an adapter" if has_adapter and declared.check.fits_adapter else ""
        notes = [_engines(engines_of(declared)), with_adapter, with_adapter and _needs(declared.check)]
        _print_entry(check_id, notes, declared.description.summary)
    print("\nThese checks need an adapter. Each tests the claim that is under it.\n")
    for check in CHECKS.values():
        if check.id not in SOURCE_CHECKS:
            _print_entry(check.id, [_engines(check.engines), _needs(check)], check.claim)
    print("\nTo read about one check: storage-invariants explain ID")


def _print_entry(check_id: str, notes: Sequence[str], text: str) -> None:
    print(f"{check_id}  ({'; '.join(filter(None, notes))})")
    print(textwrap.fill(text, WIDTH, initial_indent="    ", subsequent_indent="    "))


def known_check(check_id: str) -> Check:
    if check_id not in CHECKS:
        raise BadInput(f"there is no built-in check {quoted(check_id)}. {suggestion(check_id, CHECKS)}")
    return CHECKS[check_id]


def _adapter_side(check: Check) -> str:
    stores = _engines(check.engines)
    if check.needs_wal:
        stores = stores.replace("SQLite", "SQLite in WAL mode")
    memory = f"; in memory too on {_engines(check.in_memory)}" if check.in_memory else ", on file"
    operations = ", ".join(f"`{name}`" for name in (*REQUIRED_OPERATIONS, *check.needs))
    facts = [
        ("Claim", f"{check.claim} ({check.class_}{', optional' if check.optional else ''})"),
        ("Engines", stores + memory),
        ("Programs", _programs(check)),
        ("Operations", operations),
        ("Scenario", check.scenario),
        *(("Setting", setting_text(setting)) for setting in check.settings),
        ("Limits", check.limits),
        ("Usual fix", check.fix),
    ]
    return "\n".join(
        textwrap.fill(text, WIDTH, initial_indent=title.ljust(_INDENT), subsequent_indent=" " * _INDENT)
        for title, text in facts
    )


def _programs(check: Check) -> str:
    """Whether it fits a store in a program that the adapter starts."""
    obstacles = {engine: check.obstacle(lacking_in_program(engine)) for engine in check.engines}
    fitting = tuple(engine for engine, obstacle in obstacles.items() if not obstacle)
    causes = "; ".join(dict.fromkeys(filter(None, obstacles.values())))
    if not fitting:
        return f"no: {causes}"
    return f"on {_engines(fitting)}; {causes}" if causes else "yes"


def _engines(engines: Sequence[EngineName]) -> str:
    return " and ".join(ENGINE_TITLES[engine] for engine in engines)


def _needs(check: Check) -> str:
    needs = f"needs {', '.join(check.needs)}" if check.needs else ""
    return "; ".join(filter(None, [needs, "optional" if check.optional else ""]))


def setting_text(setting: Setting) -> str:
    spell = duration_text if setting.kind == "duration" else "{:.12g}".format
    on_duckdb = f", on DuckDB {spell(setting.duckdb_default)}" if setting.duckdb_default else ""
    return f"`{setting.name}` (default {spell(setting.default)}{on_duckdb}): {setting.meaning}"
