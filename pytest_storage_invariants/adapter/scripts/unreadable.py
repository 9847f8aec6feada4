"""Opening a store that the engine cannot read."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ...checks import open_spares_unreadable_store
from ...checks.open_spares_unreadable_store import ATTEMPTS
from ...core.endings import Gone, RequestFailed
from ...core.faults import Damage, Kill, Locked
from ...core.history import Operation
from ...system.engines.duckdb import SiblingLost
from ..judge import checkers
from ..judge.checkers import Anomaly
from ..scene import waiting
from ..scene.injecting import DAMAGE_MARK, damaged_file
from ..scene.scene import Scene
from ..scene.script import script
from ..scene.snapshots import copied
from ..session.store import Start, Store
from .backup import kept_in_log


@script(open_spares_unreadable_store.CHECK)
def spares_unreadable_store(scene: Scene) -> str:
    _open_locked(scene)
    for part in ("header", "pages", "schema" if scene.target.engine == "sqlite" else "log"):
        scene.clear()
        _open_damaged(scene, Damage(part))
    return "the old bytes outlived each opening"


def _open_locked(scene: Scene) -> None:
    old = scene.closed(writes=2)
    needles = _keys_in(scene, old, old.database.file) or [old.database.file.read_bytes()]
    store = scene.start(of=old).on(old.database)
    with contextlib.ExitStack() as lock:
        lock.enter_context(scene.inject(Locked(), store))
        culprit = _use(scene, store, lock)
    _judge(scene, store, needles, culprit)


def _open_damaged(scene: Scene, damage: Damage) -> None:
    store = _crashed_store(scene) if damage.part == "log" else scene.closed(writes=2)
    if not damaged_file(damage, store.database).exists():
        scene.unreached.append(f"{damage.kind}, as the store left none")
        return
    scene.require(scene.strike(damage, store).fired, f"the store could not be given {damage.kind}")
    if damage.part == "log" and _engine_accepts(scene, store):
        scene.unreached.append(f"{damage.kind}, as this release of the engine discards one by itself")
        return
    needles = [DAMAGE_MARK.encode(), *_keys_in(scene, store, damaged_file(damage, store.database))]
    store = scene.start(of=store)
    _judge(scene, store, needles, _use(scene, store, contextlib.ExitStack()))


def _crashed_store(scene: Scene) -> Store:
    store = scene.open()
    with contextlib.suppress(SiblingLost), kept_in_log(scene, store):
        scene.strike(Kill("with writes in its log"), store)
    return store


def _engine_accepts(scene: Scene, store: Store) -> bool:
    reader = scene.start(copied(store.directory, scene.new_directory()))
    try:
        reader.duckdb.usage()
    except RequestFailed:
        return False
    return True


def _keys_in(scene: Scene, store: Store, file: Path) -> list[bytes]:
    """The acknowledged keys that can be recognised in a file."""
    data = file.read_bytes()
    keys = checkers.acknowledged(scene.history, store.session.store)
    return [key.encode() for key in keys if key.encode() in data]


def _use(scene: Scene, store: Store, lock: contextlib.ExitStack) -> Operation:
    """Open, list, write and close, up to the first error. Gives the call to look at first."""
    starts: list[Start] = [*store.opening(), lambda: store.start("keys"), store.start_write]
    calls, released = [], False
    with contextlib.suppress(Gone):  # To exit is to refuse.
        for start in starts:
            calls.append(call := start())
            if not (released or waiting.outwait_retries(scene, call, scene.count(ATTEMPTS))):
                scene.unreached.append(f"{call.operation.label} giving up, as it was still retrying")
                lock.close()
                released = True
            if call.finish().outcome == "refused":
                break
        if calls[0].operation.outcome == "ok":
            store.end()
    return calls[0].operation


def _judge(scene: Scene, store: Store, needles: list[bytes], culprit: Operation) -> None:
    missing = set(needles)
    for data in _contents_of_files(store.directory):
        missing = {needle for needle in missing if needle not in data}
    if missing and not _lists_every_key(scene, store):
        gone = f"opening destroyed {scene.target.name}: its old bytes are nowhere under the directory"
        scene.judge([Anomaly(gone, culprit, harm="data")])


def _lists_every_key(scene: Scene, earlier: Store) -> bool:
    store = scene.successor(earlier)  # An opening that raised may have left a connection that holds a lock.
    with contextlib.suppress(Gone):
        if all(start().finish().outcome == "ok" for start in store.opening()):
            listing = store.start("keys").finish()
            return listing.outcome == "ok" and not any(checkers.lost_keys(scene.history, listing))
    return False


def _contents_of_files(directory: Path) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma
    import zipfile

    for path in directory.rglob("*"):
        if path.is_file():
            yield (data := path.read_bytes())
            with contextlib.suppress(OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile):
                for magic, codec in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ", lzma)):
                    if data.startswith(magic):
                        yield codec.decompress(data)
                if data.startswith(b"PK"):
                    with zipfile.ZipFile(path) as archive:
                        yield from map(archive.read, archive.namelist())
