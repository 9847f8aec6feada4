"""The stores that the tests of a project fill: today, or as a git commit has the project."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import BadInput
from ..engine.probe import Source, filled_stores
from ..engine.upgrades.kept import Store
from .commit_tree import NO_FETCH, git
from .permission_flags import is_socket_path
from .progress import progress, warn

_ONLY_UNPACK = (
    *("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"),
    *("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"),
)
"""Under the user's settings, even an index of our own could run a hook or add a file to `.git`."""


def stores_of(source: Source, ref: str | None) -> list[Store]:
    with progress() as show:
        if ref is None:
            return filled_stores(source, show, warn)
        with copy_at(source, ref) as copy:
            try:
                return filled_stores(copy, lambda line: show(f"At {ref}: {line}"), warn)
            except BadInput as error:
                raise BadInput(
                    f"at {ref}, {error}\nInstall what that release needs, or run `storage-invariants keep` "
                    "in a checkout and an environment of it. `upgrades_from` also takes a database that it "
                    "made."
                ) from None


def commit_of(root: Path, ref: str) -> str:
    failure = f"{ref} cannot be looked up outside a git repository."
    is_shallow = git(root, "rev-parse", "--is-shallow-repository", failure=failure).strip() == b"true"
    advice = "This clone is shallow: run `git fetch --unshallow --tags`" if is_shallow else "See `git tag`"
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return git(root, *verify, failure=f"git knows no commit {ref!r}. {advice}.").decode().strip()


@contextlib.contextmanager
def copy_at(source: Source, ref: str, may_fetch: bool = True) -> Iterator[Source]:
    """Yield the source as a commit has it, unpacked apart from the working tree and the index."""
    commit, failure = commit_of(source.root, ref), f"git cannot unpack {ref}."
    answers = git(source.root, "rev-parse", "--show-toplevel", "--show-prefix", failure=failure)
    top, prefix = os.fsdecode(answers).split("\n")[:2]
    with tempfile.TemporaryDirectory(prefix="storage-invariants-") as name:
        folder = Path(name).resolve()
        variables = {"GIT_INDEX_FILE": str(folder / ".index"), **({} if may_fetch else NO_FETCH)}
        # `git archive` would follow `export-ignore`, which often leaves the tests out.
        for command in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={folder}/")):
            git(Path(top), *_ONLY_UNPACK, *command, failure=failure, variables=variables)
        root = (folder / prefix).resolve()
        if not (root.is_dir() and root.is_relative_to(folder)):
            raise BadInput(f"{ref} has no folder {prefix}. Run this from a folder that it has.")
        # A running server's socket is in the working tree, and not in the copy.
        reachable = tuple(
            str(source.root / Path(server).expanduser()) if is_socket_path(server, source.root) else server
            for server in source.reachable
        )
        yield dataclasses.replace(
            source, root=root, reachable=reachable, stands_for=(Path(top).resolve(), folder)
        )
