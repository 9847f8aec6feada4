"""`include`: finding a registry's other files, and merging them all into one Registry."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...core.errors import BadInput
from ..text import limits
from ..text.spelling import quoted
from .model import FILE_NAME, Cell, CellKey, Invariant, Registry, RegistryFile, Subject
from .trees import Tree, is_glob, matching_files


class Include(NamedTuple):
    pattern: str
    line: int


class Part(NamedTuple):
    """What one file declares."""

    file: RegistryFile
    lines: Mapping[str, int]
    """The line of each top-level key that it has."""
    includes: Sequence[Include]
    output: str
    issue_url: str
    subjects: Mapping[str, Subject]
    cells: Mapping[CellKey, Cell]


def gather(root: Part, parse: Callable[[str, RegistryFile], Part], tree: Tree) -> list[Part]:
    """The root and all that it includes, depth first. A file that is reached twice is taken once."""
    parts: dict[Path, Part] = {}

    def take(part: Part, including: Mapping[Path, str]) -> None:
        own = tree.real(part.file.path)
        parts[own], chain = part, {**including, own: part.file.label}
        for include in part.includes:
            place = f"{part.file.label}:{include.line}"
            for path in _files(tree, part.file, include):
                real = tree.real(path)
                if real in chain:
                    circle = " includes ".join(
                        [*list(chain.values())[list(chain).index(real) :], chain[real]]
                    )
                    raise BadInput(f"{place}: the includes form a cycle: {circle}. Remove one of them.")
                if len(chain) > limits.YAML_DEPTH:
                    raise BadInput(f"{place}: includes are nested over the limit of {limits.YAML_DEPTH}.")
                if real not in parts:
                    file = RegistryFile(path, tree.label(path), part.file.levels)
                    take(parse(tree.read(path) or "", file), chain)

    take(root, {})
    return list(parts.values())


def _files(tree: Tree, file: RegistryFile, include: Include) -> list[Path]:
    pattern = include.pattern
    paths = matching_files(tree, file.folder, pattern)
    if is_glob(pattern):
        paths = [path for path in paths if tree.real(path) != tree.real(file.path)]
    if paths:
        return paths
    if is_glob(pattern):
        problem = "matches no other file. Correct the glob, which is relative to this file."
    elif tree.names_in(file.folder / pattern):
        problem = f"is a folder. Name the file, as in {pattern.rstrip('/')}/{FILE_NAME}."
    else:
        problem = "names no file. Correct the path, which is relative to this file."
    raise BadInput(f"{file.label}:{include.line}: include {quoted(pattern)} {problem}")


def merge(parts: Sequence[Part]) -> Registry:
    root = parts[0]
    cells = [cell for part in parts for cell in part.cells.values()]
    if len(parts) > 1:
        if clashes := list(_clashes(parts)):
            raise BadInput("\n".join(clashes[: limits.PROBLEMS_SHOWN]))
        cells = _with_shared_descriptions(cells)
    declaring = [part for part in parts if part.cells or "levels" in part.lines] or [root]
    levels = tuple(dict.fromkeys(level for part in declaring for level in part.file.levels))
    if len(levels) > limits.LEVELS or len(cells) * len(levels) > limits.CELLS_TIMES_LEVELS:
        raise BadInput(
            f"{root.file.label}:{root.lines['include']}: with its includes, the registry is over the limit "
            f"of {limits.LEVELS} levels or of {limits.CELLS_TIMES_LEVELS:,} cells times levels."
        )
    return Registry(
        files=tuple(part.file for part in parts),
        levels=levels,
        output=root.file.folder / (root.output or "docs/coverage"),
        issue_url=next((part.issue_url for part in parts if part.issue_url), ""),
        subjects={name: subject for part in parts for name, subject in part.subjects.items()},
        invariants={cell.invariant.id: cell.invariant for cell in cells},
        cells={cell.key: cell for cell in cells},
    )


def _clashes(parts: Sequence[Part]) -> Iterator[str]:
    subjects: dict[str, Subject] = {}
    stated: dict[tuple[str, str], tuple[object, str]] = {}
    for part in parts:
        for name, subject in part.subjects.items():
            if (first := subjects.setdefault(name, subject)) is not subject:
                yield (
                    f"{part.file.label}:{subject.line}: the subject {name!r} is also declared at "
                    f"{first.file.label}:{first.line}. Rename one."
                )
        for owner, key, value, line in _shared_values(part):
            place = f"{part.file.label}:{line}"
            agreed, first_place = stated.setdefault((owner, key), (value, place))
            if value != agreed:
                fix = "Make them the same" + (", or rename one invariant." if key == "claim" else ".")
                yield f"{place}: {owner} has another {key} at {first_place}. {fix}"


def _shared_values(part: Part) -> Iterator[tuple[str, str, object, int]]:
    """What the page shows once for all files, as (whose it is, its key, its value, its line)."""
    if part.issue_url:
        yield "the registry", "issue_url", part.issue_url, part.lines["issue_url"]
    for name, invariant in {cell.invariant.id: cell.invariant for cell in part.cells.values()}.items():
        yield name, "claim", (invariant.built_in, invariant.claim.split()), invariant.line
        if invariant.named_family:
            yield name, "family", invariant.named_family, invariant.line
        if invariant.class_ and not invariant.built_in:
            yield name, "class", invariant.class_, invariant.line


def _with_shared_descriptions(cells: Sequence[Cell]) -> list[Cell]:
    """An invariant is one row of the page, so what any file says of that row goes for all its cells."""
    declarations: dict[str, dict[Path, Invariant]] = {}
    for cell in cells:
        declarations.setdefault(cell.invariant.id, {})[cell.file.path] = cell.invariant
    completed = {
        (name, path): replace(
            invariant,
            named_family=max(each.named_family for each in by_file.values()),
            class_=next((each.class_ for each in by_file.values() if each.class_), ""),
            violated_once=tuple(dict.fromkeys(i for each in by_file.values() for i in each.violated_once)),
        )
        for name, by_file in declarations.items()
        if len(by_file) > 1
        for path, invariant in by_file.items()
    }
    return [
        replace(cell, invariant=completed[key])
        if (key := (cell.invariant.id, cell.file.path)) in completed
        else cell
        for cell in cells
    ]
