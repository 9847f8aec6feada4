"""The `sites:` section of the status file. Under each site, the checks that found the same share a line."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...core.diagnostics import HARMS
from ..registry.model import CellKey
from ..text.yaml_reader import Field, Reader
from .scalars import name_list, plain_name, quoted_text, text_list
from .sites import SITE_STATUSES, Site, Sites, stricter

_ALIASES = "known as"
_RELEASE = "release"


def render_sites(cells: Iterable[tuple[CellKey, Sites]]) -> str:
    """`cells` are in the order of the file."""
    subjects: dict[str, dict[str, dict[Site, list[str]]]] = {}
    for key, sites in cells:
        for name, site in sites.items():
            subjects.setdefault(key.subject, {}).setdefault(name, {}).setdefault(site, []).append(
                key.invariant
            )
    lines = []
    for subject, by_name in subjects.items():
        lines.append(f"  {plain_name(subject)}:\n")
        for name in sorted(by_name):
            lines.append(f"    {quoted_text(name)}:\n")
            lines += [f"      - {_line(site, checks)}\n" for site, checks in by_name[name].items()]
    return "".join(["\nsites:\n", *lines]) if lines else ""


def _line(site: Site, checks: list[str]) -> str:
    parts = [f"status: {site.status}", f"checks: {name_list(checks)}"]
    if site.harm:
        parts.append(f"harm: {site.harm}")
    if site.statements:
        parts.append(f"statements: {text_list(site.statements)}")
    if site.aliases:
        parts.append(f"{_ALIASES}: {text_list(site.aliases)}")
    if site.is_from_older_release:
        parts.append(f"{_RELEASE}: older")
    if site.fix:
        parts.append(f"fix: {quoted_text(site.fix)}")
    return "{" + ", ".join(parts) + "}"


def read_sites(read: Reader, section: Field | None) -> Mapping[CellKey, Sites]:
    cells: dict[CellKey, dict[str, Site]] = {}
    for subject, by_name in read.mapping(section).items():
        for name, lines in read.any_mapping(by_name).items():
            for line in read.items(lines):
                fields = read.mapping(
                    line, ("status", "checks", "statements", _ALIASES, _RELEASE, "harm", "fix")
                )
                if not fields.keys() >= {"status", "checks"}:
                    read.complain(line.line, "a site's line needs a status and its checks.")
                site = Site(
                    read.choice(fields.get("status"), SITE_STATUSES, "status") or "untried",
                    tuple(map(read.text, read.items(fields.get("statements")))),
                    tuple(map(read.text, read.items(fields.get(_ALIASES)))),
                    bool(read.choice(fields.get(_RELEASE), ("older",), _RELEASE)),
                    read.choice(fields.get("harm"), HARMS, "harm") or "",
                    read.text(fields.get("fix")),
                )
                for check in map(read.name, read.items(fields.get("checks"))):
                    sites = cells.setdefault(CellKey(check, subject), {})
                    # A merge can leave a line from each side.
                    sites[name] = stricter(sites.get(name, site), site)
    return cells
