"""`storage-invariants prune`: take mended faults out of `except_at`, and rename those that moved."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..ledger.committed.generated import generated_files, read_committed
from ..ledger.committed.status_file import Entries, Entry, reconciled
from ..ledger.committed.weakening import weakened
from ..ledger.gate.needless_entries import moved_entries, needless_entries
from ..ledger.registry.loader import parse_registry
from ..ledger.registry.model import Cell, Registry
from ..ledger.registry.pruning import with_entry_replaced
from ..ledger.registry.trees import Tree
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import as_it_was_saved, one_at_a_time, read_text, shown, write_atomically
from ..ledger.text.spelling import some_of
from .gating import Commands, add_file_option, chosen_registry


class _Change(NamedTuple):
    cell: Cell
    entry: str
    names: Sequence[str]
    """What takes the entry's place."""
    description: str


class _Edited(Tree):
    """The files on the disk, with new text for some."""

    def __init__(self, texts: Mapping[Path, str]) -> None:
        self._texts = texts

    def read(self, path: Path) -> str | None:
        return self._texts[path] if path in self._texts else read_text(path)


def add_parser(commands: Commands) -> None:
    text = "remove mended faults from except_at, and rename those that moved, as the last whole run found"
    parser = commands.add_parser("prune", help=text, description=text)
    add_file_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    with one_at_a_time(chosen_registry(options).folder):
        registry = chosen_registry(options)
        committed = read_committed(registry)
        changes = list(_changes(registry, committed.entries))
        if not changes:
            print("Nothing to prune. After a change to the code, run `pytest --invariants` first.")
            return 0
        texts, pruned = _applied(changes, registry)
        before = committed.entries
        entries = {key: _without_old_names(entry) for key, entry in reconciled(pruned, before).items()}
        if lost := weakened(before, entries, pruned.cells):
            raise BadInput(
                f"{registry.label} weakens {some_of([str(key) for key in lost])}, and prune would hide that. "
                "Undo it, or accept it with `storage-invariants page --accept`. Nothing was written."
            )
        files = {path: as_it_was_saved(path, text) for path, text in texts.items()}
        files |= committed.differing(generated_files(pruned, entries))
        write_atomically(files)
    checks: dict[str, list[str]] = {}
    for change in changes:
        checks.setdefault(change.description, []).append(str(change.cell.key))
    for description, cells in checks.items():
        print(terminal_line(f"{description}: {', '.join(cells)}"))
    print(terminal_line(f"Wrote {', '.join(map(shown, files))}."))
    return 0


def _changes(registry: Registry, committed: Entries) -> Iterator[_Change]:
    for key, cell in registry.cells.items():
        if key not in committed or not (sites := committed[key].sites):
            continue
        for entry, names in moved_entries(cell.except_at, sites).items():
            stays = entry in sites and sites[entry].status == "known fault"
            description = f"{'Split' if stays else 'Renamed'} {entry} to {', '.join(names)}"
            if entry in cell.except_at:
                yield _Change(cell, entry, [entry, *names] if stays else names, description)
        for entry, why in needless_entries(cell, sites).items():
            # No run has judged an entry that was added since the status file was written.
            if entry in committed[key].except_at:
                yield _Change(cell, entry, (), f"Removed {entry}, which {why}")


def _applied(changes: Sequence[_Change], registry: Registry) -> tuple[dict[Path, str], Registry]:
    """Return the new text of each file that changes, and the registry that results."""
    texts: dict[Path, str] = {}
    tree = _Edited(texts)
    meant = {key: {*cell.except_at} for key, cell in registry.cells.items()}
    with suppress(BadInput, yaml.YAMLError):
        for cell, entry, names, _ in changes:
            new = [name for name in names if name == entry or name not in meant[cell.key]]
            text, reason = tree.read(cell.file.path) or "", cell.fault_reasons.get(entry, "")
            texts[cell.file.path] = with_entry_replaced(text, cell.key, entry, new, reason)
            meant[cell.key] = meant[cell.key] - {entry} | {*names}
        pruned = parse_registry(tree.read(registry.path) or "", registry.path, BUILT_INS, tree=tree)
        if meant == {key: {*cell.except_at} for key, cell in pruned.cells.items()}:
            return texts, pruned
    by_hand = (f"{change.cell.place}: {change.cell.key}: {change.description}" for change in changes)
    problem = "except_at cannot be edited safely, as happens when it uses a YAML anchor. Nothing was written."
    raise BadInput("\n".join([f"{registry.label}: {problem} Make these changes by hand:", *by_hand]))


def _without_old_names(entry: Entry) -> Entry:
    sites = {
        name: site._replace(aliases=()) if name in entry.except_at else site
        for name, site in entry.sites.items()
    }
    return replace(entry, sites=sites)
