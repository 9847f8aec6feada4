"""File descriptors on the database."""

from __future__ import annotations

from .. import outside
from ..check import Check, Setting
from ..findings import Violation
from ..scene import Scene
from ..store import Store


@Check(
    id="handles.released",
    claim="The store's descriptors do not pile up with use, and none outlives closing it.",
    class_="safety",
    settings=(
        Setting("calls", "count", 20, "the rounds before the first count, and again before the second", 1),
    ),
    scenario="With garbage collection off, counts the descriptors on the database and its sidecars after "
    "`calls` rounds of `write`, `keys` and any `checkpoint`, and after as many again. The second count must "
    "be no higher. After `close` and one collection it must be zero.",
    limits="A pool that takes more than `calls` rounds to fill needs a higher setting. A connection that "
    "Python frees as soon as it is dropped does not leak; sqlite3's is only freed so up to Python 3.10.",
    fix="Close every connection that you open. `with sqlite3.connect(...)` only ends the transaction: "
    "wrap it in `contextlib.closing`.",
)
def released(scene: Scene) -> str:
    calls = scene.count("calls")
    store = scene.start()
    store.chore("stop collecting garbage")
    store.open()
    first, second = _use(store, calls), _use(store, calls)
    if second > first:
        raise Violation(
            f"the store had {first} descriptors after {calls} rounds, and {second} after {2 * calls}"
        )
    store.call("close")
    store.chore("collect garbage")
    if remaining := _descriptors(store):
        raise Violation(
            f"{remaining} descriptors stayed open after close() and a garbage collection", culprit="close"
        )
    return f"descriptors stayed at {second}, and none outlived close()"


def _use(store: Store, rounds: int) -> int:
    for _ in range(rounds):
        store.write()
        store.keys()
        if store.scene.can("checkpoint"):
            store.start("checkpoint").reply()
    return _descriptors(store)


def _descriptors(store: Store) -> int:
    files = {store.database.file, *store.database.sidecars()}
    return sum(path in files for path in outside.open_files(store.process.pid))
