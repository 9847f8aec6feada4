"""`storage-invariants diff`: what the working tree does to the cells, since its merge base with a ref."""

from __future__ import annotations

import argparse
import os
import subprocess
from pathlib import Path

from ..built_ins import BUILT_INS
from ..errors import BadInput
from ..ledger.changes import Snapshot, compare
from ..ledger.committed import STATUS_NAME, read_committed, read_status
from ..ledger.evidence import first_line
from ..ledger.files import decode
from ..ledger.registry import Registry
from ..ledger.registry_loader import parse_registry
from ..ledger.render.diff import render_diff
from .gating import Commands, add_file_option, chosen_registry


def add_parser(commands: Commands) -> None:
    text = "print, as Markdown, the cells gained, lost and weakened since the merge base with REF"
    parser = commands.add_parser("diff", help=text, description=text)
    parser.add_argument("ref", metavar="REF", help="a git branch, tag or commit, such as origin/main")
    add_file_option(parser)
    parser.add_argument("--accept", action="store_true", help="exit 0 despite a loss or a weakening")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    registry = chosen_registry(options)
    after = Snapshot.of(registry, read_committed(registry).entries)
    changes = compare(_Base(registry, options.ref).snapshot(), after)
    print(render_diff(changes, options.ref, accepted=options.accept), end="")
    return 1 if any(change.needs_accepting for change in changes) and not options.accept else 0


class _Base:
    """The merge base of HEAD and a ref."""

    def __init__(self, registry: Registry, ref: str) -> None:
        self._registry = registry
        self._git("rev-parse", "--show-toplevel", failure=f"{registry.label} is not in a git checkout.")
        unknown = f"git cannot resolve {ref!r} to a commit. Check its spelling, or fetch it."
        commit = self._git(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", failure=unknown
        )
        unrelated = f"HEAD and {ref!r} have no merge base. If the clone is shallow, fetch more history."
        self._commit = (
            self._git("merge-base", "HEAD", commit.decode().strip(), failure=unrelated).decode().strip()
        )

    def snapshot(self) -> Snapshot:
        path, base = self._registry.path, None
        if (text := self._read(path)) is not None:
            base = parse_registry(text, path, BUILT_INS, label=self._label(path))
        path = (base or self._registry).output / STATUS_NAME
        text = self._read(path)
        return Snapshot.of(
            base, {} if text is None else read_status(text, self._label(path), repair=True).entries
        )

    def _read(self, path: Path) -> str | None:
        """A file as the base has it. Only its absence gives None: any other failure would hide a loss."""
        name, failure = self._name(path), f"{self._label(path)}: git cannot read this file."
        if not self._git("ls-tree", self._commit, "--", name, failure=failure):
            return None
        return decode(
            self._git("cat-file", "blob", f"{self._commit}:./{name}", failure=failure), self._label(path)
        )

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._registry.folder)).as_posix()

    def _label(self, path: Path) -> str:
        return f"{self._commit[:10]}:{self._name(path)}"

    def _git(self, *arguments: str, failure: str) -> bytes:
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            done = subprocess.run(command, cwd=self._registry.folder, capture_output=True)
        except OSError as error:
            raise BadInput(f"diff needs git, which cannot be run: {error.strerror}.") from None
        if done.returncode:
            said = first_line(done.stderr.decode(errors="replace"))
            raise BadInput(f"{failure} git says: {said}" if said else failure)
        return done.stdout
