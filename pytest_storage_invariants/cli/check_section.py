"""The Markdown that describes a check for a source. `explain` prints it, and the manual has the same text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from .. import checks
from ..core.engines import ENGINE_TITLES, EngineName, StackName
from ..core.fixes import Fix
from ..core.source_check import Experiment, Observation, SourceCheck

WIDTH = 100
STACK_TITLES: dict[StackName, str] = {
    "sqlite3": "sqlite3",
    "autocommit_on": "sqlite3 in autocommit mode",
    "autocommit_off": "sqlite3 with `autocommit=False`",
    "apsw": "apsw",
    "aiosqlite": "aiosqlite",
    "duckdb": "DuckDB",
    "django": "Django",
    "sqlalchemy": "SQLAlchemy",
    "library": "another library",
}


def section(declared: SourceCheck[Any]) -> str:
    description, example = declared.description, declared.example
    engines = " and ".join(ENGINE_TITLES[engine] for engine in engines_of(declared))
    cost = " It costs no extra run of your tests." if isinstance(declared, Observation) else ""
    earlier = ["The earlier release:", _fenced("python", example.code("earlier")), "Today's code:"]
    blocks = [
        f"## `{declared.check.id}`",
        _filled(description.bug),
        *(earlier if example.earlier else []),
        _fenced("python", example.code("bad")),
        "### What is printed",
        _fenced("text", _finding(declared.check.id)),
        "### How it is found",
        _filled(description.method),
        _bullets(description.failures),
        f"The check is for {engines}.{cost}",
        "### The fix",
        _fenced("python", example.code("good")),
        *_fixes(declared),
        "### What it leaves alone",
        _bullets(description.leaves_alone),
        "### Limits",
        _bullets(description.limits),
    ]
    return "\n\n".join(filter(None, blocks))


def engines_of(declared: SourceCheck[Any]) -> list[EngineName]:
    """Return the engines on which the check judges a source."""
    tried = declared.engines if isinstance(declared, Experiment) else declared.check.engines
    return [engine for engine in declared.check.engines if engine in tried]


def _finding(check_id: str) -> str:
    """Return what `probe` prints for the bad example, without the summary that follows the finding."""
    printed = files(checks) / "printed" / f"{check_id}.txt"
    return printed.read_text(encoding="utf-8").partition("\n\n")[0]


def _fixes(declared: SourceCheck[Any]) -> Iterator[str]:
    """Yield each fix, followed by its wording for the stacks that need another."""
    engines = engines_of(declared)
    for case, fix in (declared.description.fixes or {"": Fix(declared.check.fix_for(engines))}).items():
        usual = f"{fix.sqlite3 or fix.usual} {fix.otherwise}".rstrip()
        yield _filled(f"{case}: {usual}" if case else usual)
        stacks_by_wording: dict[str, list[str]] = {}
        for stack, title in STACK_TITLES.items():
            if fix.text(stack) != usual and (stack != "duckdb" or "duckdb" in engines):
                stacks_by_wording.setdefault(getattr(fix, stack) or fix.usual, []).append(title)
        yield _bullets(f"In {' or '.join(titles)}: {text}" for text, titles in stacks_by_wording.items())


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(_filled(item, "- ") for item in items)


def _filled(text: str, lead: str = "") -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )
