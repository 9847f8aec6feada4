"""The stores that `init` keeps of a new source, so that the gate sees a change that has no migration."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import BadInput
from ..engine.upgrades.kept import Store, store_in, text_of
from .progress import warn


class FirstStores:
    """The files go in a folder that does not exist yet, since the gate reads all that is in it."""

    def __init__(self, root: Path, subject: str) -> None:
        names = itertools.chain(
            ["stores", f"stores-{subject}"], (f"stores-{subject}-{number}" for number in itertools.count(2))
        )
        self._root = root
        self.folder = next(name for name in names if not os.path.lexists(root / name))
        self.files: dict[Path, str] = {}

    def keep(self, filled: Sequence[Store]) -> list[Store]:
        """Note the file for each store, and return the stores as the gate will read them."""
        kept = []
        for store in filled:
            name = f"{self.folder}/initial/{store.name}.sql"
            try:
                text = self.files[self._root / name] = text_of(store)
            except BadInput as error:
                warn(str(error))
            else:
                kept.append(store_in(text, name))
        return kept
