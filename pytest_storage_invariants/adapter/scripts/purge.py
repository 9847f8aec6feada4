"""The space that a store gives back once its keys are gone."""

from __future__ import annotations

import random
from pathlib import Path

from ...core.wording import some_of
from ...system.engines.database import databases_under
from ..scene import tearing
from ..scene.check import BOTH, Check
from ..scene.scene import Scene
from ..scene.settings import Setting
from ..session.store import Store

_FILL = Setting("fill", "size", 2**17, "the length of all keys together", 2**15, duckdb_default=2**23)
_KEY_LENGTH = 1500
_BATCH = 50
_LEAST_GROWTH = {"sqlite": 2**15, "duckdb": 2**21}
"""Eight pages or blocks. Fewer could be the engine's own rounding."""


@Check(
    id="storage.shrinks_after_purge",
    claim="Once every key is purged, the files give back most of what they grew by.",
    class_="liveness",
    needs=("purge",),
    reopens=BOTH,
    whole_store=True,
    optional=True,
    requires=(),
    settings=(_FILL,),
    scenario="Measures a closed store's databases and logs when it is new, after `fill` bytes of long keys, "
    "and after `purge`. The keys must be gone, and so must more than half of the growth.",
    limits="It is optional: both engines use freed pages again, which is enough for a store of steady size. "
    "Other files are not measured.",
    fix="On SQLite, run VACUUM after a large delete, or create the database with `auto_vacuum` and, if that "
    "is INCREMENTAL, fetch every row of `PRAGMA incremental_vacuum`. On DuckDB, COPY FROM DATABASE to a new "
    "file, and put that in the old one's place.",
)
def shrinks_after_purge(scene: Scene) -> str:
    store, key_length = tearing.store_for_long_keys(scene, scene.target, _KEY_LENGTH)
    store, new = _measured(scene, store)
    # Padding that repeats would be compressed.
    noise, plain = random.Random(0), len(next(store.new_keys))
    padding = max(key_length - plain, 0) // 2
    count = scene.count(_FILL) // (plain + 2 * padding)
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
