"""A team's code, and how its tests are run."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import BadInput
from ..system.confinement.permissions import Permissions, parse_address


@dataclass(frozen=True)
class Source:
    names: tuple[str, ...]
    """Paths relative to `root`, or importable names. With none, it is the project's own code."""
    root: Path
    pytest_args: tuple[str, ...] = ()
    pytest_folder: Path | None = None
    """Where pytest is started, by default `root`."""
    timeout: float | None = None
    writable: tuple[str, ...] = ()
    """Files and folders that the tests may really change. A path is relative to `root`, and may use `~`."""
    reachable: tuple[str, ...] = ()
    """Running servers that the tests may really reach: `HOST[:PORT]`, or a socket's path from `root`."""
    unconfined: bool = False
    """Where the kernel cannot confine the tests, let them start child processes and reach any server."""
    upgrades_from: tuple[str, ...] = ()
    """Stores that earlier releases filled, and folders of them. A path is relative to `root`."""
    stands_for: tuple[Path, ...] = ()
    """If `root` is in a copy of an earlier commit: the working tree, and that copy."""
    part: tuple[int, int] = (1, 1)
    """(K, N): try only the Kth of N shares of the statements. A share may be empty."""
    cache: bool = False
    """Whether to reuse and keep results, where the tests can depend on nothing that is not followed."""
    shortcuts: bool = field(default_factory=lambda: os.environ.get("STORAGE_INVARIANTS_SHORTCUTS") != "off")

    def permissions(self) -> Permissions:
        """Raises BadInput for a path or an address that cannot be used."""
        servers = tuple(parse_address(name, self.root) for name in self.reachable)
        return Permissions(self._writable_paths(), servers, self.unconfined)

    def _writable_paths(self) -> tuple[str, ...]:
        paths = [(self.root / Path(name).expanduser()).resolve() for name in self.writable]
        for name, path in zip(self.writable, paths, strict=True):
            if not path.exists():
                raise BadInput(f"the writable path {name!r} does not exist. Make it, or name its folder.")
        return tuple(map(str, paths))
