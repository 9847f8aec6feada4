"""From a pytest item to the cells of the registry that it claims."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..ledger.gate.invocation import Invocation
from ..ledger.registry.loader import find_registry, load_registry
from ..ledger.registry.model import FILE_NAME, Claim, Registry, Subject
from ..ledger.text.files import shown

MARKER = "invariant"

_REGISTRY = pytest.StashKey[Registry]()
_PARAMETERS = ("id", "subject", "level")
_TEXT_OR_NONE = (str, type(None))


def registry_of(config: pytest.Config) -> Registry:
    """This run's registry, loaded on first use. Raises BadInput."""
    if _REGISTRY not in config.stash:
        config.stash[_REGISTRY] = load_registry(_registry_path(config), BUILT_INS)
    return config.stash[_REGISTRY]


def invocation_of(config: pytest.Config) -> Invocation:
    registry = registry_of(config).path if config.getoption("invariants_file") else None
    return Invocation(config.rootpath, registry, config.inipath if config.getoption("inifilename") else None)


def _registry_path(config: pytest.Config) -> Path:
    start = config.invocation_params.dir
    if given := config.getoption("invariants_file"):
        return start / str(given)
    # The page's commands are run from the registry's folder.
    if config.getoption("invariants_site") and (start / FILE_NAME).exists():
        return start / FILE_NAME
    if configured := config.getini("invariants_file"):
        return (config.inipath.parent if config.inipath else config.rootpath) / str(configured)
    # Without a configuration file, the rootdir is a guess that moves with the arguments.
    others = [] if config.inipath else [start, *start.parents]
    return find_registry([config.rootpath, *others], option="--invariants-file")


def claimed_subjects(item: pytest.Item) -> list[Subject]:
    """The subjects that an item's markers name, closest marker first. Needs no flag. Raises BadInput."""
    registry = registry_of(item.config)
    names = dict.fromkeys(claim.cell.subject for claim in marked_claims(item, registry))
    return [registry.subjects[name] for name in names]


def marked_claims(item: pytest.Item, registry: Registry) -> list[Claim]:
    claims = []
    node: Any = item
    try:
        # This is `item.iter_markers(MARKER)`, without the cost of its three generators.
        while node is not None:
            for mark in node.own_markers:
                if getattr(mark, "name", None) == MARKER and (claim := _claim(mark, registry)):
                    claims.append(claim)
            node = node.parent
    except BadInput as error:
        line = item.location[1]
        raise BadInput(f"{shown(item.path)}{'' if line is None else f':{line + 1}'}: {error}") from None
    return claims


def _claim(mark: pytest.Mark, registry: Registry) -> Claim | None:
    args, kwargs = mark.args, mark.kwargs
    # A suite may have thousands of markers, and nearly all give an id and at most a subject.
    if len(args) == 1 and isinstance(args[0], str):
        if not kwargs:
            return registry.claim(args[0])
        if len(kwargs) == 1 and isinstance(kwargs.get("subject"), str):
            return None if registry.ignores(kwargs["subject"]) else registry.claim(args[0], kwargs["subject"])
    arguments = marker_arguments(args, kwargs)
    if arguments is None or not all(isinstance(value, _TEXT_OR_NONE) for value in arguments.values()):
        raise BadInput(
            'write the marker as invariant("ID", subject="NAME", level="NAME"), with text for each. '
            "To claim several cells, repeat it."
        )
    if registry.ignores(arguments.get("subject")):
        return None
    return registry.claim(arguments["id"], arguments.get("subject"), arguments.get("level"))


def marker_arguments(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any] | None:
    """A marker's arguments by name, or None when they do not fit it."""
    arguments = dict(zip(_PARAMETERS, args, strict=False), **kwargs)
    fits = len(arguments) == len(args) + len(kwargs) and not kwargs.keys() - _PARAMETERS
    return arguments if fits and arguments.get("id") is not None else None


def claims_by_name(name: str, marked: list[Claim], registry: Registry) -> list[Claim]:
    """What `proven_by` adds. Where a marker claims the same cell, the marker's level stands."""
    cells = registry.cells_by_pattern.matching(name)
    return [Claim(c.key, c.home_level) for c in cells if all(claim.cell != c.key for claim in marked)]


def junit_name(nodeid: str) -> str:
    """`classname.name` as pytest writes it in JUnit XML, so that one pattern serves both ways."""
    address, bracket, parameters = nodeid.partition("[")
    path, colons, names = address.partition("::")
    module = path.removesuffix(".py").replace("/", ".")
    return module + (colons + names).replace("::", ".") + bracket + parameters
