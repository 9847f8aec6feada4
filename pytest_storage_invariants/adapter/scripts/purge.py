"""The space that a store gives back once its keys are gone."""

from __future__ import annotations

import random
from pathlib import Path

from ...checks import storage_shrinks_after_purge
from ...checks.storage_shrinks_after_purge import FILL
from ...core.wording import some_of
from ...system.engines.database import databases_under
from ..scene import tearing
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store

_KEY_LENGTH = 1500
_BATCH = 50
_LEAST_GROWTH = {"sqlite": 2**15, "duckdb": 2**21}
"""Eight pages or blocks. Fewer could be the engine's own rounding."""


@script(storage_shrinks_after_purge.CHECK)
def shrinks_after_purge(scene: Scene) -> str:
    store, key_length = tearing.store_for_long_keys(scene, scene.target, _KEY_LENGTH)
    store, new = _measured(scene, store)
    # Padding that repeats would be compressed.
    noise, plain = random.Random(0), len(next(store.new_keys))
    padding = max(key_length - plain, 0) // 2
    count = scene.count(FILL) // (plain + 2 * padding)
    keys = [next(store.new_keys) + noise.randbytes(padding).hex() for _ in range(count)]
    size = _BATCH if scene.can("write_many") else 1
    for start in range(0, count, size):
        scene.progress(f"key {start} of {count}")
        store.call("write_many", keys[start : start + size]) if size > 1 else store.call("write", keys[start])
    store, full = _measured(scene, store)
    grew = f"the files grew from {new // 1024} to {full // 1024} KiB"
    scene.require(full - new >= _LEAST_GROWTH[scene.target.engine], f"{grew}, too little; raise `fill`")
    purge = store.start("purge")
    purge.result()
    store, purged = _measured(scene, store)
    left = sorted(key[:plain] for key in set(keys).intersection(store.keys().result))
    scene.require(not left, f"purge() must remove every key, and left {left and some_of(left)}")
    if 2 * (purged - new) >= full - new:
        scene.fail(f"{grew}, and still took {purged // 1024} KiB after purge() and close()", purge.operation)
    return f"{grew}, and took {purged // 1024} KiB after purge()"


def _measured(scene: Scene, store: Store) -> tuple[Store, int]:
    """Close a store. Gives it reopened, and the bytes that it took while it was closed."""
    store.end()
    size = sum(path.stat().st_size for path in _files(store.directory) if path.is_file())
    return scene.successor(store).open(), size


def _files(directory: Path) -> list[Path]:
    return [path for each in databases_under(directory) for path in (each.file, *each.sidecars())]
