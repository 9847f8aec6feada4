"""A store's directory as it once was, which can be put back again and again."""

from __future__ import annotations

import shutil

from .scene import Scene
from .store import Store


class Saved:
    def __init__(self, scene: Scene, ended: Store) -> None:
        self._scene = scene
        self._store = ended
        self._copy = shutil.copytree(ended.directory, scene.new_directory() / "store", symlinks=True)

    def start(self) -> Store:
        """Begin a round with an unopened store. Its path is the same, as an application may record it."""
        self._scene.clear()
        shutil.rmtree(self._store.directory)
        shutil.copytree(self._copy, self._store.directory, symlinks=True)
        return self._scene.start(of=self._store)
