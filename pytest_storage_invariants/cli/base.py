"""The cells as they stood at the merge base, wherever the registry was then."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import Path

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..ledger.committed.changes import Snapshot
from ..ledger.committed.generated import STATUS_NAME, read_status
from ..ledger.committed.migration import migrated_entries
from ..ledger.committed.status_file import Entries
from ..ledger.registry.loader import FILE_NAMES, parse_registry
from ..ledger.registry.model import Registry, RegistryFile
from ..ledger.registry.trees import DISK
from .commit_tree import CommitTree, GitFailed, git


class Base:
    """The merge base of HEAD and a ref."""

    def __init__(self, registry: Registry, ref: str) -> None:
        self.notes: list[str] = []
        """What a reviewer should know about how the base was read."""
        self._registry = registry

        def ask(*arguments: str, failure: str) -> str:
            return os.fsdecode(git(registry.folder, *arguments, failure=failure)).rstrip("\r\n")

        root = ask("rev-parse", "--show-toplevel", failure=f"{registry.label} is not in a git checkout.")
        unknown = f"git cannot resolve {ref!r} to a commit. Check its spelling, or fetch it."
        commit = ask(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", failure=unknown
        )
        unrelated = f"HEAD and {ref!r} have no merge base. If the clone is shallow, fetch more history."
        self._tree = CommitTree(DISK.real(Path(root)), ask("merge-base", "HEAD", commit, failure=unrelated))

    def snapshot(self) -> Snapshot:
        root, *included = self._registry.files
        earlier = self._earlier(root, set())
        snapshot = self._snapshot_of(earlier)
        taken = {self._tree.real(file.path) for file in earlier.files} if earlier else set()
        # A file that is newly included may have been a registry in its own right.
        unexplained = {cell.file for key, cell in self._registry.cells.items() if key not in snapshot.cells}
        for file in included:
            is_new = file in unexplained and self._tree.real(file.path) not in taken
            if is_new and (other := self._earlier(file, taken)):
                taken |= {self._tree.real(each.path) for each in other.files}
                snapshot = snapshot.joined(self._snapshot_of(other))
        if earlier is None:
            rest = "Only its status file is compared." if snapshot.entries else "Every cell counts as new."
            if snapshot.cells:
                rest = "The files that it includes are compared with the registries that they were."
            self.notes.append(f"The merge base has no {root.label}, here or under another name. {rest}")
        return snapshot

    def altered(self, folder: Path, path: str) -> list[str]:
        return list(self._tree.altered(folder / path))

    def _snapshot_of(self, registry: Registry | None) -> Snapshot:
        committed = self._committed(registry or self._registry)
        outside = (
            [file for file in registry.files if not self._tree.has_history(file.path)] if registry else []
        )
        if registry and outside:
            self.notes.append(
                f"{outside[0].label} lies outside this checkout and has no history here, "
                "so its cells are compared by the status file alone."
            )
            return Snapshot(registry.cells, committed)
        return Snapshot.of(registry, committed)

    def _committed(self, registry: Registry) -> Entries:
        path = registry.output / STATUS_NAME
        if not self._tree.has_history(path):
            raise BadInput(
                f"{DISK.label(path)} lies outside the git checkout, so it cannot be compared. "
                f"Set 'output' in {self._registry.label} to a folder inside it."
            )
        # The link that leads to the file may be one that git does not track.
        for each in (path, DISK.real(path)):
            if self._tree.has_history(each) and (text := self._tree.read(each)) is not None:
                return migrated_entries(read_status(text, self._tree.label(each), repair=True))
        return {}

    def _earlier(self, file: RegistryFile, taken: set[Path]) -> Registry | None:
        """What this file was at the base, other than the files that are already accounted for."""
        is_root = file is self._registry.files[0]
        twin = file.path.with_suffix(".yml" if file.path.suffix == ".yaml" else ".yaml")
        if found := self._load(file.path, strict=is_root):
            return found
        candidates = [each for path in (DISK.real(file.path), twin) if (each := self._load(path))]
        own = {key for key, cell in self._registry.cells.items() if is_root or cell.file is file}
        candidates += [
            each
            for each in self._vanished
            if own & each.cells.keys() or (is_root and each.path.name in FILE_NAMES)
        ]
        found = max(
            (each for each in candidates if self._tree.real(each.path) not in taken),
            key=lambda each: (
                _folders_in_common(each.folder, DISK.real(file.folder)),
                len(own & each.cells.keys()),
                len(each.cells),
                len(each.files),
            ),
            default=None,
        )
        if found:
            self.notes.append(f"{file.label} is compared with {found.label}.")
        return found

    @cached_property
    def _vanished(self) -> list[Registry]:
        """The base's registries that have since been moved, renamed or deleted."""
        return [registry for path in self._vanished_paths() if (registry := self._load(path))]

    def _vanished_paths(self) -> Iterator[Path]:
        endings = {".yaml", ".yml", *(file.path.suffix for file in self._registry.files)}
        current = {DISK.real(file.path) for file in self._registry.files}
        for path in self._tree.files():
            if path.suffix in endings:
                real = DISK.real(path)
                if not DISK.is_file(path) or (real != path and real in current):
                    yield path

    def _load(self, path: Path, *, strict: bool = False) -> Registry | None:
        """The registry that was at this path. Unless `strict`, a file that is no registry is passed over."""
        if not self._tree.is_file(path):
            return None
        try:
            return parse_registry(self._tree.read(path) or "", path, BUILT_INS, tree=self._tree)
        except GitFailed:
            raise
        except BadInput:
            if strict:
                raise
            return None


def _folders_in_common(one: Path, other: Path) -> int:
    """How many folder names at the end of two paths are the same."""
    return sum(takewhile(bool, map(eq, reversed(one.parts), reversed(other.parts))))
