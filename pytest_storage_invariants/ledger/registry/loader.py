"""From the text of `invariants.yaml` to a Registry, or to every problem in it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from ...core.assumptions import ASSUMPTIONS
from ...core.check import Check
from ...core.errors import BadInput
from ..text import limits, yaml_tree
from ..text.files import read_text, shown
from ..text.yaml_reader import Field, Reader
from .includes import Include, Part, gather, merge
from .invariants_section import InvariantsSection
from .model import FILE_NAME, Registry, RegistryFile, Subject
from .trees import DISK, Tree

VERSION = 2
FILE_NAMES = (FILE_NAME, "invariants.yml")
TOP_KEYS = ("version", "levels", "output", "issue_url", "include", "subjects", "invariants")
SOURCE_KEYS = ("writable", "reachable", "unconfined", "upgrades_from")
"""The keys of a subject that need a `source`."""
SUBJECT_KEYS = ("kind", "adapter", "source", *SOURCE_KEYS, "assume", "timeout", "external", "cells")
RESERVED_LEVELS = ("gate", "requires")
"""A status entry has these keys beside its levels."""
ADAPTER_PATTERN = r"[^\x00-\x1f]+:[^\s:/\\]+"
PATH_PATTERN = r"[^\x00-\x1f]+"
ISSUE_URL_PATTERN = r"https?://\S*\{\}\S*"


def find_registry(folders: Iterable[Path], *, option: str) -> Path:
    """The registry in the first of these folders that has one. `option` is how a user names another."""
    folders = list(folders)
    for folder in folders:
        for name in FILE_NAMES:
            if (folder / name).exists():
                return folder / name
    where = f"{folders[0]}{' or above it' if len(folders) > 1 else ''}"
    raise BadInput(
        f"There is no {FILE_NAME} in {where}. Create one with `storage-invariants init`, "
        f"or name yours with {option}."
    )


def load_registry(path: Path, built_ins: Mapping[str, Check]) -> Registry:
    text = read_text(path)
    if text is None:
        raise BadInput(f"{shown(path)}: no such file. Create it with `storage-invariants init`.")
    return parse_registry(text, path, built_ins)


def parse_registry(
    text: str, path: Path, built_ins: Mapping[str, Check], *, label: str = "", tree: Tree = DISK
) -> Registry:
    """The registry that `text` would be at `path`, which need not exist. Its includes come from `tree`."""
    path = Path(os.path.abspath(path))
    parse = partial(_parse_file, built_ins)
    return merge(gather(parse(text, RegistryFile(path, label or tree.label(path), ("unit",))), parse, tree))


def _parse_file(built_ins: Mapping[str, Check], text: str, file: RegistryFile) -> Part:
    """`file` comes with the levels that it has unless it declares its own."""
    read = Reader(file.label)
    top = read.mapping(Field("the registry", 1, yaml_tree.parse(text, file.label)), TOP_KEYS)
    read.version(top, VERSION)
    for key in ("subjects", "invariants"):
        if key not in top and "include" not in top:
            read.complain(1, f"the registry has no '{key}:' section. Add one.")
    file = RegistryFile(file.path, file.label, _levels(read, top.get("levels")) or file.levels)
    subjects = {
        name: _subject(read, file, field) for name, field in read.mapping(top.get("subjects")).items()
    }
    includes = [
        Include(read.shaped(item, PATH_PATTERN, "a path or a glob"), item.line)
        for item in (read.some_items(top["include"]) if "include" in top else ())
    ]
    part = Part(
        file=file,
        lines={key: field.line for key, field in top.items()},
        includes=includes,
        output=read.shaped(top.get("output"), PATH_PATTERN, "a folder, such as docs/coverage"),
        issue_url=read.shaped(
            top.get("issue_url"), ISSUE_URL_PATTERN, "a web address with {} for the number"
        ),
        subjects=subjects,
        cells=InvariantsSection(read, built_ins, file, subjects, bool(includes)).cells(top.get("invariants")),
    )
    read.finish()
    return part


def _levels(read: Reader, field: Field | None) -> tuple[str, ...]:
    levels: list[str] = []
    for item in read.some_items(field) if field else ():
        name = read.name(item)
        if len(levels) == limits.LEVELS:
            read.complain(item.line, f"levels is over the limit of {limits.LEVELS}.")
            break
        if name in RESERVED_LEVELS:
            read.complain(item.line, f"the status file keeps the word {name!r} for itself. Rename the level.")
        elif name in levels:
            read.complain(item.line, f"the level {name!r} is listed twice. Keep one.")
        elif name:
            levels.append(name)
    return tuple(levels)


def _subject(read: Reader, file: RegistryFile, field: Field) -> Subject:
    fields = read.mapping(field, SUBJECT_KEYS)
    sources = read.some_items(fields["source"]) if "source" in fields else []
    for key in SOURCE_KEYS:
        if key in fields and not sources:
            message = f"{key} is for the tests of a source, and {field.key} has no source. Remove it."
            read.complain(fields[key].line, message)

    def texts(key: str, shape: str) -> tuple[str, ...]:
        items = read.some_items(fields[key]) if key in fields else []
        return tuple(read.shaped(item, PATH_PATTERN, shape) for item in items)

    assumed = read.some_items(fields["assume"]) if "assume" in fields else []
    assumptions = [read.choice(item, ASSUMPTIONS, "assumption") for item in assumed]
    subject = Subject(
        name=field.key,
        file=file,
        line=field.line,
        kind=read.name(fields.get("kind")),
        adapter=read.shaped(fields.get("adapter"), ADAPTER_PATTERN, "path/file.py:Name or module:Name"),
        timeout=read.quantity(fields.get("timeout"), "duration"),
        external=read.boolean(fields.get("external"), default=False),
        source=tuple(read.shaped(item, PATH_PATTERN, "a path or an importable name") for item in sources),
        has_cells=read.boolean(fields.get("cells"), default=True),
        writable=texts("writable", "a path"),
        reachable=texts("reachable", "HOST, HOST:PORT or a socket's path"),
        unconfined=read.boolean(fields.get("unconfined"), default=False),
        upgrades_from=texts("upgrades_from", "a path"),
        assume=tuple(dict.fromkeys(name for name in assumptions if name)),
    )
    if subject.adapter and subject.source:
        message = f"{field.key} has both an adapter and a source. Keep one, or make two subjects."
        read.complain(field.line, message)
    elif subject.external and subject.is_checkable:
        what = "adapter" if subject.adapter else "source"
        read.complain(field.line, f"{field.key} is external, so its {what} would never be judged. Keep one.")
    elif subject.is_checkable and not subject.has_cells:
        what = "adapter" if subject.adapter else "source"
        read.complain(field.line, f"{field.key} has no cells, so its {what} would never be judged. Keep one.")
    return subject
