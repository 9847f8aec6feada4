"""The stores that the tests of a project fill: today, or as a git commit has the project."""

from __future__ import annotations

import dataclasses
import tempfile
from pathlib import Path

from ..core.errors import BadInput
from ..engine.probe import Source, filled_stores
from ..engine.upgrades.kept import Store
from ..system.process.cutoff import Cutoff
from .commit_tree import git
from .permission_flags import is_socket_path
from .progress import progress, warn


def stores_of(source: Source, ref: str | None, cutoff: Cutoff | None = None) -> list[Store]:
    """A commit is unpacked elsewhere, so the working tree and the index are not touched."""
    with progress() as show, tempfile.TemporaryDirectory(prefix="storage-invariants-") as folder:
        if ref is None:
            return filled_stores(source, show, warn, cutoff)
        top, root = _unpack(source.root, ref, Path(folder))
        # A running server's socket is in the working tree, and not in the copy.
        reachable = tuple(
            str(source.root / Path(server).expanduser()) if is_socket_path(server, source.root) else server
            for server in source.reachable
        )
        earlier = dataclasses.replace(
            source, root=root, reachable=reachable, stands_for=(top, Path(folder).resolve())
        )
        try:
            return filled_stores(earlier, lambda line: show(f"At {ref}: {line}"), warn, cutoff)
        except BadInput as error:
            raise BadInput(
                f"at {ref}, {error}\nInstall what that release needs, or run `storage-invariants keep` "
                "in a checkout and an environment of it. `upgrades_from` also takes a database that it made."
            ) from None


def _unpack(root: Path, ref: str, folder: Path) -> tuple[Path, Path]:
    """Gives the top of the working tree, and the folder that stands for `root`."""
    questions = ("rev-parse", "--is-shallow-repository", "--show-toplevel", "--show-prefix")
    answers = git(root, *questions, failure=f"{ref} cannot be looked up outside a git repository.")
    is_shallow, top, prefix = answers.decode(errors="surrogateescape").split("\n")[:3]
    advice = (
        "This clone is shallow: run `git fetch --unshallow --tags`"
        if is_shallow == "true"
        else "See `git tag`"
    )
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    commit = git(root, *verify, failure=f"git knows no commit {ref!r}. {advice}.").decode().strip()
    # `git archive` would follow `export-ignore`, which often leaves the tests out.
    index = {"GIT_INDEX_FILE": str(folder / ".index")}
    git(Path(top), "read-tree", commit, failure=f"git cannot read {ref}.", variables=index)
    git(
        Path(top),
        "checkout-index",
        "--all",
        f"--prefix={folder}/",
        failure=f"git cannot unpack {ref}.",
        variables=index,
    )
    if not (folder / prefix).is_dir():
        raise BadInput(f"{ref} has no folder {prefix}. Run this from a folder that it has.")
    return Path(top).resolve(), (folder / prefix).resolve()
